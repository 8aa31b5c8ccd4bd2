"""`rsaudio.evaluation` on arrays."""

import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from rsaudio.evaluation import evaluate


def blobs(speakers=6, clips=30, classes=3, columns=8, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    labels, voices = np.arange(speakers * clips) % classes, np.arange(speakers * clips) // clips
    centres = rng.normal(size=(classes, columns))[labels] + 0.3 * rng.normal(size=(speakers, columns))[voices]
    return centres + spread * rng.normal(size=centres.shape), labels, voices


def test_each_fold_is_a_plain_scikit_learn_svm():
    features, labels, speakers = blobs()
    result = evaluate(features, labels, speakers)["clean"]
    for speaker, (chosen, _, _) in enumerate(result.tunings):
        test = speakers == speaker
        scaler = MinMaxScaler(clip=True).fit(features[~test])
        model = SVC(kernel="linear", class_weight="balanced", **chosen).fit(
            scaler.transform(features[~test]), labels[~test]
        )
        np.testing.assert_array_equal(
            result.predicted[result.speakers == speaker], model.predict(scaler.transform(features[test]))
        )


def test_slack_undoes_a_shift_and_strict_does_not():
    features, labels, speakers = blobs(spread=0.3)
    strict, slack = (
        evaluate(features, labels, speakers, noisy={"shifted": 3 * features + 30}, condition=name)
        for name in ("strict", "slack")
    )
    assert strict["shifted"].ur < 0.6 < 0.9 < slack["shifted"].ur
    np.testing.assert_array_equal(slack["shifted"].predicted, slack["clean"].predicted)


def test_slack_is_not_speaker_normalisation():
    features, labels, speakers = blobs(spread=0.3)
    apart = features + 20 * np.random.default_rng(1).normal(size=(6, 8))[speakers]
    assert evaluate(apart, labels, speakers, condition="slack")["clean"].ur < 0.6


@pytest.mark.parametrize(("speakers", "folds"), [(2, 2), (25, 25), (26, 10)])
def test_many_speakers_are_dealt_into_ten_folds(speakers, folds):
    result = evaluate(*blobs(speakers=speakers, clips=6))["clean"]
    assert len(result.tunings) == folds
    assert sorted(result.rows) == list(range(6 * speakers))
