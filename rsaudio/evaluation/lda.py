"""Linear discriminant analysis for far more features than clips."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

Matrix = NDArray[Any]
#: Columns, and the weight of their vote.
Member = tuple[Sequence[int], float]


def _directions(residuals: Matrix, means: Matrix, shrinkage: float) -> Matrix:
    """The shrunk covariance's inverse times each class mean, by the smaller of the two Gram matrices."""
    clips, columns = residuals.shape
    gram = (residuals.T @ residuals if columns <= clips else residuals @ residuals.T) / clips
    ridge = max(shrinkage / (1 - shrinkage) * float(gram.trace()) / columns, 1e-4)
    gram[np.diag_indices_from(gram)] += ridge
    factor = scipy.linalg.cho_factor(gram, overwrite_a=True, check_finite=False)
    if columns <= clips:
        return np.asarray(scipy.linalg.cho_solve(factor, means.T).T / (1 - shrinkage))
    inside = scipy.linalg.cho_solve(factor, residuals @ means.T).T @ residuals / clips
    return np.asarray((means - inside) / ridge / (1 - shrinkage))


class LDA(ClassifierMixin, BaseEstimator):
    """LDA with the covariance shrunk towards a sphere, or the weighted sum of several on groups of columns.

    The sum is still one linear model. It keeps a small group, such as pitch, from being drowned by
    a large one. scikit-learn's LDA gives the same for one group, at the cube of the column count.
    """

    def __init__(self, shrinkage: float = 0.2, members: Sequence[Member] = ()) -> None:
        self.shrinkage = shrinkage
        self.members = members

    def fit(self, features: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None) -> "LDA":
        """`sample_weight` sets the classes' priors."""
        values = np.asarray(features, np.float32)
        self.classes_, codes = np.unique(np.asarray(labels), return_inverse=True)
        centre = values.mean(axis=0)
        means = np.array([values[codes == code].mean(axis=0) for code in range(len(self.classes_))])
        self.coef_ = np.zeros(means.shape)
        for columns, weight in self.members or [(range(values.shape[1]), 1.0)]:
            residuals = values.take(columns, axis=1)
            residuals -= means[:, columns][codes]
            self.coef_[:, columns] += weight * _directions(residuals, (means - centre)[:, columns], self.shrinkage)
        priors = np.bincount(codes, None if sample_weight is None else np.asarray(sample_weight))
        self.intercept_ = np.log(priors / priors.sum()) - (self.coef_ * (means + centre)).sum(axis=1) / 2
        return self

    @property
    def strength(self) -> float:
        """The weights' squared size. Chance inflates it, and the scores' variance, the fewer clips there are."""
        return float(np.square(self.coef_ - self.coef_.mean(axis=0)).sum()) + 1e-12

    def decision_function(self, features: ArrayLike) -> Matrix:
        """(clips, classes), also for two classes."""
        return np.asarray(np.asarray(features) @ self.coef_.T + self.intercept_)

    def predict(self, features: ArrayLike) -> Matrix:
        return np.asarray(self.classes_[self.decision_function(features).argmax(axis=1)])
