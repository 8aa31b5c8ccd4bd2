"""Training and testing over folds and test conditions."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray
from sklearn.preprocessing import MinMaxScaler

from rsaudio.errors import EvaluationError
from rsaudio.evaluation.classifiers import LinearSVM
from rsaudio.evaluation.conditions import check_condition
from rsaudio.evaluation.results import Result
from rsaudio.evaluation.splits import speaker_folds, without_twins
from rsaudio.runtime import Runtime


def evaluate(
    features: ArrayLike,
    labels: ArrayLike,
    speakers: ArrayLike,
    *,
    noisy: Mapping[Hashable, ArrayLike] | None = None,
    condition: str = "strict",
    seed: int = 0,
    runtime: Runtime | None = None,
) -> dict[Hashable, Result]:
    """Score a classifier on unseen speakers, on `features` (as "clean") and on each matrix of `noisy`."""
    check_condition(condition)
    runtime = runtime or Runtime()
    tests = {name: np.asarray(matrix) for name, matrix in {"clean": features, **(noisy or {})}.items()}
    classes, truth = np.unique(np.asarray(labels), return_inverse=True)
    voices = np.asarray(speakers)
    identities = np.unique(tests["clean"], axis=0, return_inverse=True)[1]
    folds = [without_twins(fold, identities) for fold in speaker_folds(voices)]
    if any(len(set(truth[fold.train])) < 2 for fold in folds):
        raise EvaluationError("a training fold has fewer than two classes")
    scalers = {name: MinMaxScaler().fit(matrix) for name, matrix in tests.items() if condition == "slack"}

    def run(number: int) -> tuple[dict[Hashable, NDArray[Any]], dict[str, Any]]:
        train, test = folds[number]
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            scaler = MinMaxScaler().fit(tests["clean"][train])
            model = LinearSVM().fit(scaler.transform(tests["clean"][train]), truth[train], voices[train])
            return {
                name: model.predict(scalers.get(name, scaler).transform(matrix[test])) for name, matrix in tests.items()
            }, model.best_params_

    outcomes = [outcome for _, outcome in sorted(runtime.map(run, range(len(folds))))]
    rows = np.concatenate([fold.test for fold in folds])
    parameters = [chosen for _, chosen in outcomes]
    return {
        name: Result(
            classes.tolist(),
            rows,
            truth[rows],
            np.concatenate([predicted[name] for predicted, _ in outcomes]),
            voices[rows],
            parameters,
            seed,
        )
        for name in tests
    }
