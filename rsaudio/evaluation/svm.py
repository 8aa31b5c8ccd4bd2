"""Support vector machines, one against one."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, NuSVC

from rsaudio.errors import EvaluationError

Matrix = NDArray[Any]

#: Up to this many clips, LIBSVM on a Gram matrix is the quickest solver. Its time grows with their square.
MOST_FOR_GRAM = 2000
_MOST_NEWTON_STEPS = 50


class _SquaredHinge:
    """A two-class linear SVM solved in the primal by Newton's method, for one cost after another.

    Each solution starts from the last, and the Hessian is updated by the clips that cross the margin alone.
    """

    def __init__(self, features: Matrix, signs: Matrix, weights: Matrix) -> None:
        self._centre, self._margins = features.mean(axis=0), np.sqrt(weights)
        self._rows = np.column_stack([features - self._centre, np.ones(len(signs))])
        self._rows *= (signs * self._margins)[:, None]
        self._solution = np.zeros(self._rows.shape[1])
        self._inside = np.ones(len(signs), bool)
        self._gram = self._rows.T @ self._rows

    def solve(self, cost: float) -> tuple[Matrix, float]:
        """The normal and the offset."""
        penalty = np.append(np.full(len(self._centre), 1 / cost), 1e-9)

        def objective(solution: Matrix, shortfall: Matrix) -> float:
            return float(penalty @ solution**2 + np.square(np.maximum(shortfall, 0)).sum())

        shortfall = self._margins - self._rows @ self._solution
        for _ in range(_MOST_NEWTON_STEPS):
            gradient = penalty * self._solution - np.maximum(shortfall, 0) @ self._rows
            step = scipy.linalg.cho_solve(scipy.linalg.cho_factor(self._gram + np.diag(penalty)), gradient)
            change, before = self._rows @ step, objective(self._solution, shortfall)
            while objective(self._solution - step, shortfall + change) > before:
                step, change = step / 2, change / 2
            self._solution, shortfall = self._solution - step, shortfall + change
            inside = shortfall > 0
            entering, leaving = self._rows[inside & ~self._inside], self._rows[self._inside & ~inside]
            self._gram += entering.T @ entering - leaving.T @ leaving
            self._inside = inside
            if objective(self._solution, shortfall) > (1 - 1e-5) * before:
                break
        return self._solution[:-1], float(self._solution[-1] - self._solution[:-1] @ self._centre)


class _Votes:
    """A linear model for each pair of classes."""

    def __init__(self, classes: int, planes: Sequence[tuple[Matrix, float]]) -> None:
        self._classes = classes
        self._normals, self._offsets = (np.array(part) for part in zip(*planes, strict=True))

    def predict(self, features: Matrix) -> Matrix:
        first, second = np.eye(self._classes)[np.array(np.triu_indices(self._classes, 1))]
        margins = features @ self._normals.T + self._offsets
        # Summed margins break ties, and are too small to outweigh a vote.
        summed = margins @ (first - second)
        return np.asarray(((margins > 0) @ first + (margins <= 0) @ second + np.tanh(summed) / 3).argmax(axis=1))


def _pair_problems(features: Matrix, codes: Matrix, weights: Matrix) -> Iterator[_SquaredHinge]:
    for first, second in combinations(range(codes.max() + 1), 2):
        rows = (codes == first) | (codes == second)
        yield _SquaredHinge(features[rows], np.where(codes[rows] == first, 1.0, -1.0), weights[rows])


def largest_nu(codes: Matrix, weights: Matrix) -> float:
    """nu bounds the share of support vectors from below, which the smaller class of a pair must be able to meet."""
    sizes = np.bincount(codes, weights)
    return float(2 * sizes.min() / (sizes.min() + sizes.max()))


class SVM(ClassifierMixin, BaseEstimator):
    """A C-SVM, or a nu-SVM if `nu` is set, with a "linear", "rbf" or "poly" kernel.

    `gamma` is in units of 1 / (features x their variance). A linear C-SVM on more than
    `MOST_FOR_GRAM` clips takes the squared hinge loss, whose time is linear in the clips.
    """

    def __init__(
        self, kernel: str = "linear", C: float = 1, nu: float | None = None, gamma: float = 1, degree: int = 2
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.nu = nu
        self.gamma = gamma
        self.degree = degree

    def _kernel_options(self, features: Matrix) -> dict[str, Any]:
        if self.kernel == "linear":
            return {}
        return {"gamma": self.gamma / (float(features.var(axis=0).sum()) or 1), "degree": int(self.degree), "coef0": 1}

    def _gram(self, rows: Matrix, training: Matrix, options: Mapping[str, Any]) -> Matrix:
        return np.asarray(pairwise_kernels(rows, training, metric=self.kernel, filter_params=True, **options))

    def _libsvm(self, inputs: Matrix, codes: Matrix, weights: Matrix, **options: Any) -> SVC | NuSVC:
        if self.nu is None:
            return SVC(C=self.C, **options).fit(inputs, codes, weights)
        if not 0 < self.nu < (limit := largest_nu(codes, weights)):
            raise EvaluationError(
                f"nu = {self.nu:g} is infeasible: with these class sizes it lies between 0 and {limit:.4g}"
            )
        try:
            return NuSVC(nu=self.nu, **options).fit(inputs, codes, weights)
        except ValueError:
            raise EvaluationError(
                f"nu = {self.nu:g} has no solution on these clips, whose classes overlap more than it allows"
            ) from None

    def _is_primal(self, features: Matrix) -> bool:
        return self.kernel == "linear" and self.nu is None and not _fits_gram(features)

    def fit(self, features: ArrayLike, labels: ArrayLike, sample_weight: ArrayLike | None = None) -> "SVM":
        values = np.asarray(features)
        self.classes_, codes = np.unique(np.asarray(labels), return_inverse=True)
        weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        self.centre_, self.options_, self.training_ = values.mean(axis=0), self._kernel_options(values), None
        values = values - self.centre_
        if self._is_primal(values):
            self.model_: Any = _Votes(
                len(self.classes_), [problem.solve(self.C) for problem in _pair_problems(values, codes, weights)]
            )
        elif _fits_gram(values):
            self.training_ = values
            self.model_ = self._libsvm(self._gram(values, values, self.options_), codes, weights, kernel="precomputed")
        else:
            self.model_ = self._libsvm(values, codes, weights, kernel=self.kernel, **self.options_)
        return self

    def predict(self, features: ArrayLike) -> Matrix:
        values = np.asarray(features) - self.centre_
        if self.training_ is not None:
            values = self._gram(values, self.training_, self.options_)
        return np.asarray(self.classes_[self.model_.predict(values)])

    def predict_grid(
        self, features: Matrix, labels: Matrix, weights: Matrix, held_out: Matrix, grid: Sequence[Mapping[str, Any]]
    ) -> Iterator[Matrix | EvaluationError]:
        """What `fit` and `predict` give with each set of parameters, sharing the work between them."""
        classes, codes = np.unique(labels, return_inverse=True)
        if self._is_primal(features) and all(point.keys() <= {"C"} for point in grid):
            paths = [
                [problem.solve(point.get("C", self.C)) for point in grid]
                for problem in _pair_problems(features, codes, weights)
            ]
            yield from (classes[_Votes(len(classes), planes).predict(held_out)] for planes in zip(*paths, strict=True))
            return
        centre = features.mean(axis=0)
        training, tested = features - centre, held_out - centre
        kernel, grams = None, []
        for point in grid:
            machine = SVM(**{**self.get_params(), **point})
            try:
                if not _fits_gram(features):
                    yield machine.fit(features, labels, weights).predict(held_out)
                    continue
                if kernel != (kernel := (machine.kernel, machine.gamma, machine.degree)):
                    options = machine._kernel_options(features)
                    grams = [machine._gram(rows, training, options).astype(np.float64) for rows in (training, tested)]
                yield classes[machine._libsvm(grams[0], codes, weights, kernel="precomputed").predict(grams[1])]
            except EvaluationError as error:
                yield error


def _fits_gram(features: Matrix) -> bool:
    return len(features) <= max(MOST_FOR_GRAM, 2 * int(features.shape[1]))
