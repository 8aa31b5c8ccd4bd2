"""A store and a model of format version 1, made from rsaudio's synthetic voices, open in every later release.

Never write the files in `format-1/` again: they stand for what users have on disk.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import relative_error, voice

import rsaudio

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def test_the_store_opens_whole():
    with rsaudio.Store(FOLDER / "store.h5") as store:
        assert store.to_dataframe(None).to_dict("list") == EXPECTED["clips"]
        assert [(each.clip.file, each.reason) for each in store.failures] == [("empty.wav", "it is empty")]
        assert store.feature_names("r90")[0] == "sd_rate-512_scale0.5"
        for noise, snr in ("clean", None), ("white", 5), ("babble", 5):
            assert store.features("r90", noise=noise, snr=snr).sum(axis=1) == pytest.approx(EXPECTED[noise])
        assert np.shape(store.catalogue.babble.tracks) == (3, 8000)


def test_its_rows_are_still_what_this_release_computes_under_those_versions():
    with rsaudio.Store(FOLDER / "store.h5") as store:
        assert relative_error(store.features()[0], rsaudio.extract(voice(0, "anger", 100), 8000)).max() < 0.01


def test_the_model_gives_its_old_answers():
    recognizer = rsaudio.Recognizer.load(FOLDER / "model.npz")
    assert recognizer.training["clips"] == 12
    (prediction,) = recognizer.predict(voice(20, "happiness", 120), 8000)
    assert prediction.probabilities == pytest.approx(EXPECTED["probabilities"], abs=0.02)
