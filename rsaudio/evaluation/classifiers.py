"""Classifiers that tune themselves on their training clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC

from rsaudio.evaluation import scores
from rsaudio.evaluation.splits import speaker_folds

Matrix = NDArray[Any]

_INNER_FOLDS = 5


class LinearSVM(ClassifierMixin, BaseEstimator):
    """A class-weighted linear SVM, one against one, with C chosen by UR on held-out training speakers."""

    def __init__(self, costs: Sequence[float] = (0.03125, 0.125, 0.5, 2, 8)) -> None:
        self.costs = costs

    @staticmethod
    def _fit(gram: Matrix, labels: Matrix, cost: float) -> SVC:
        return SVC(C=cost, kernel="precomputed", class_weight="balanced").fit(gram, labels)

    def _tune(self, gram: Matrix, labels: Matrix, speakers: Matrix) -> float:
        confusions = np.zeros((len(self.costs), len(self.classes_), len(self.classes_)))
        for train, test in speaker_folds(speakers, _INNER_FOLDS) if len(set(speakers)) > 1 else ():
            if len(set(labels[train])) > 1:
                inside, across = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
                for matrix, cost in zip(confusions, self.costs, strict=True):
                    matrix += scores.confusion(
                        labels[test], self._fit(inside, labels[train], cost).predict(across), len(matrix)
                    )
        return self.costs[
            int(np.argmax(scores.unweighted_recall(confusions))) if confusions.any() else len(self.costs) // 2
        ]

    def fit(self, features: Matrix, labels: Matrix, speakers: Matrix) -> "LinearSVM":
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.features_ = np.asarray(features, np.float64)
        gram = self.features_ @ self.features_.T
        self.best_params_ = {"C": self._tune(gram, codes, speakers)}
        self.model_ = self._fit(gram, codes, self.best_params_["C"])
        return self

    def predict(self, features: Matrix) -> Matrix:
        return np.asarray(self.classes_[self.model_.predict(features @ self.features_.T)])
