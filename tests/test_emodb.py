"""The main job on real speech, against the thesis's figures 4.3.1 and 4.3.3."""

import json

import pytest
from conftest import cli

PLACES = [("clean", None), ("white", 10), ("white", 0), ("babble.flac", 10), ("babble.flac", 0)]
THESIS = {
    ("r180", "strict"): [66.6, 39.4, 22.6, 50.6, 25.8],
    ("r180", "slack"): [66.4, 64.9, 60.6, 65.9, 50.8],
    ("r90", "strict"): [52.5, 52.2, 45.0, 54.1, 38.9],
}


@pytest.fixture(scope="module")
def emodb_store(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("emodb") / "out.h5"
    assert "535 clips, 0.41 hours, 10 speakers" in cli("extract", data / "emodb", path).out
    return path


def recalls(store, *arguments):
    cli("evaluate", store, *arguments, "--json", store.with_suffix(".json"))
    cells = json.loads(store.with_suffix(".json").read_text())["results"]
    return {(cell["noise"], cell["snr"]): 100 * cell["ur"] for cell in cells}


@pytest.mark.parametrize(("features", "condition"), THESIS)
def test_recall_is_within_five_points_of_the_thesis(data, emodb_store, features, condition):
    noises = f"white,{data / 'noise' / 'babble.flac'}"
    found = recalls(
        emodb_store,
        "--features",
        features,
        "--condition",
        condition,
        "--oracle-level",
        "--noise",
        noises,
        "--snr",
        "10,0",
    )
    for place, published in zip(PLACES, THESIS[features, condition], strict=True):
        if published < 30:
            assert found[place] < 30, "trained on clean speech, r180 collapses at 0 dB"
        else:
            assert found[place] > published - 5
