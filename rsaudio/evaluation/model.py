"""A recipe, fitted and tuned on training clips alone."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.utils.validation import has_fit_parameter

from rsaudio.errors import EvaluationError
from rsaudio.evaluation import scores
from rsaudio.evaluation.rebalancing import REBALANCERS
from rsaudio.evaluation.recipe import Recipe
from rsaudio.evaluation.selection import GainRatioSelector
from rsaudio.evaluation.splits import Fold, speaker_folds
from rsaudio.evaluation.svm import SVM

Matrix = NDArray[Any]
Point = Mapping[str, Any]
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

_INNER_FOLDS = 5
_ENOUGH_HELD_OUT = 1500  # clips; more would not change which grid point wins
_SIZE = "size"


@dataclass(frozen=True)
class Training:
    features: Matrix
    labels: Matrix
    #: What tuning keeps together: speakers, or else a clip and its noisy copies.
    groups: Matrix
    validity: Matrix

    def __getitem__(self, rows: Matrix) -> "Training":
        return Training(self.features[rows], self.labels[rows], self.groups[rows], self.validity[rows])


class _Reduction:
    """Columns or components in order of merit, of which the first so many are kept."""

    def __init__(self, select: str | None, clips: Training) -> None:
        self.ranking = (
            GainRatioSelector().fit(clips.features, clips.labels).ranking_ if str(select).startswith("igr") else None
        )
        self.pca = (
            PCA(svd_solver="full" if len(clips.labels) < 2000 else "covariance_eigh")
            if str(select).startswith("pca")
            else None
        )
        if self.pca is not None:
            with np.errstate(invalid="ignore"):  # the explained share of no variance at all
                self.pca.fit(clips.features)

    def __call__(self, features: Matrix, size: int | None) -> Matrix:
        if self.pca is not None:
            return np.asarray((features - self.pca.mean_) @ self.pca.components_[:size].T)
        return features if self.ranking is None else features[:, self.ranking[:size]]


def _fit(estimator: Any, features: Matrix, labels: Matrix, weights: Matrix) -> Any:
    return estimator.fit(
        features, labels, **{"sample_weight": weights} if has_fit_parameter(estimator, "sample_weight") else {}
    )


def _without_size(point: Point) -> Point:
    return {name: value for name, value in point.items() if name != _SIZE}


def _finer(grid: Mapping[str, Sequence[Any]], best: Point) -> list[Point]:
    """The points halfway, in ratio, from `best` to its neighbours along each axis."""
    points: list[Point] = []
    for name, values in grid.items():
        if (
            len(values) > 1
            and name != "degree"
            and all(isinstance(value, float | int) and value > 0 for value in values)
            and any(isinstance(value, float) for value in values)
        ):
            at = sorted(values).index(best[name])
            neighbours = [value for value in sorted(values)[max(at - 1, 0) : at + 2] if value != best[name]]
            points += [{**best, name: float(f"{math.sqrt(value * best[name]):.4g}")} for value in neighbours]
    return points


class Model:
    """`parameters` is what tuning chose, `search` all it tried, and `held_out` the winner's inner confusions."""

    def __init__(
        self, recipe: Recipe, clips: Training, classes: int, *, seed: int = 0, validate: bool = False, map_: Map = map
    ) -> None:
        self._recipe, self._classes, self._seed, self._map = recipe, classes, seed, map_
        self.search: list[dict[str, Any]] = []
        self.held_out = np.zeros((classes, classes))
        self.parameters = self._tune(clips, validate)
        self.reduction = _Reduction(recipe.select, clips)
        self.estimator = _fit(
            self._estimator(self.parameters), *self._prepared(clips, self.reduction, self.parameters.get(_SIZE))
        )

    def _estimator(self, point: Point) -> Any:
        return self._recipe.estimator().set_params(**_without_size(point))

    def _prepared(self, clips: Training, reduction: _Reduction, size: int | None) -> tuple[Matrix, Matrix, Matrix]:
        rebalancer = REBALANCERS[self._recipe.rebalance]
        return rebalancer.apply(
            reduction(clips.features, size), clips.labels, clips.validity, self._recipe.synthesise, self._seed
        )

    def _inner_folds(self, clips: Training) -> list[Fold]:
        folds = speaker_folds(clips.groups, _INNER_FOLDS) if len(set(clips.groups)) > 1 else []
        folds = [fold for fold in folds if len(set(clips.labels[fold.train])) > 1]
        return folds[: int(np.searchsorted(np.cumsum([len(fold.test) for fold in folds]), _ENOUGH_HELD_OUT)) + 1]

    def _held_out_predictions(
        self, clips: Training, fold: Fold, reduction: _Reduction, points: Sequence[Point]
    ) -> Iterator[Matrix | EvaluationError]:
        size = points[0].get(_SIZE)
        training, tested = (
            self._prepared(clips[fold.train], reduction, size),
            reduction(clips.features[fold.test], size),
        )
        estimator = self._recipe.estimator()
        if isinstance(estimator, SVM):
            return estimator.predict_grid(*training, tested, list(map(_without_size, points)))
        return (_fit(self._estimator(point), *training).predict(tested) for point in points)

    def _tune(self, clips: Training, validate: bool) -> dict[str, Any]:
        grid, (method, _, size) = self._recipe.grid, (self._recipe.select or "").partition(":")
        best: dict[str, Any] = {name: values[len(values) // 2] for name, values in grid.items()} | (
            {_SIZE: int(size)} if size else {}
        )
        folds = self._inner_folds(clips) if grid or validate or (method and not size) else []
        if not folds:
            return best
        reductions = list(
            self._map(
                lambda fold: _Reduction(self._recipe.select, clips[fold.train]) if method else _Reduction(None, clips),
                folds,
            )
        )
        tried: list[tuple[float, Point, Matrix]] = []
        errors = []

        def attempt(batches: Sequence[Sequence[Point]]) -> dict[str, Any]:
            """Score each batch of points, which share a size, on each fold. Returns the best point so far."""
            tasks = list(product(filter(None, batches), range(len(folds))))
            outcomes = self._map(
                lambda task: list(self._held_out_predictions(clips, folds[task[1]], reductions[task[1]], task[0])),
                tasks,
            )
            by_fold = list(outcomes)
            truth = np.concatenate([clips.labels[fold.test] for fold in folds])
            for first in range(0, len(tasks), len(folds)):
                for point, *predicted in zip(tasks[first][0], *by_fold[first : first + len(folds)], strict=True):
                    errors.extend(failed := [each for each in predicted if isinstance(each, EvaluationError)])
                    if not failed:
                        matrix = scores.confusion(truth, np.concatenate(predicted), self._classes)
                        tried.append((float(scores.unweighted_recall(matrix)), point, matrix))
            return dict(max(tried, key=lambda each: each[0])[1]) if tried else best

        if method and not size:
            most = clips.features.shape[1] if method == "igr" else min(clips.features.shape)
            best = attempt(
                [[{**best, _SIZE: math.ceil(most / 2**halvings)}] for halvings in range(min(7, most.bit_length()))]
            )
        coarse = [{**best, **dict(zip(grid, values, strict=True))} for values in product(*grid.values())]
        # One batch per value of the outer axis, which for an SVM is one kernel.
        step = len(coarse) // len(next(iter(grid.values()))) if len(grid) > 1 else len(coarse)
        best = attempt([coarse[first : first + step] for first in range(0, len(coarse), step)])
        if not tried:
            raise errors[0]
        best = attempt([_finer(grid, best)])
        self.search = [{**point, "ur": ur} for ur, point, _ in tried]
        self.held_out = max(tried, key=lambda each: each[0])[2]
        return best

    def predict(self, features: Matrix) -> Matrix:
        return np.asarray(self.estimator.predict(self.reduction(features, self.parameters.get(_SIZE))))
