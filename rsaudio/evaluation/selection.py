"""Choosing columns: by their information gain ratio, or by what their names say."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

Matrix = NDArray[Any]

_BINS = 32
_VALUES_AT_ONCE = 1 << 22


def _information(counts: Matrix) -> Matrix:
    """n times the entropy, in bits, of counts along the last axis."""
    total = counts.sum(axis=-1)
    return np.asarray(total * np.log2(np.maximum(total, 1)) - (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1))


def _split_by_mdl(below: Matrix) -> tuple[Matrix, Matrix]:
    """Cut each column's range recursively while a cut pays for itself (Fayyad and Irani 1993).

    `below` is (column, boundary, class): the clips under each boundary. Returns, per column, the
    bits gained about the class, and the bits spent on naming the interval.
    """
    gained, spent = np.zeros(len(below)), np.zeros(len(below))
    columns = np.arange(len(below))
    low, high = np.zeros_like(below[:, 0]), below[:, -1]
    while len(columns):
        # Boundaries outside the interval fall on its ends, where they gain nothing.
        cuts = np.clip(below[columns], low[:, None], high[:, None])
        left_over = _information(cuts - low[:, None]) + _information(high[:, None] - cuts)
        cut = cuts[np.arange(len(cuts)), left_over.argmin(axis=1)]
        parts = np.array([high - low, cut - low, high - cut])
        bits, sizes, classes = _information(parts), np.maximum(parts.sum(axis=-1), 1), (parts > 0).sum(axis=-1)
        gain, entropies = bits[0] - bits[1] - bits[2], classes * bits / sizes
        price = np.log2(np.maximum(sizes[0] - 1, 1)) + classes[0] * np.log2(3) + np.log2(1 - 2 * 3.0 ** -classes[0])
        pays = gain > np.maximum(price - entropies[0] + entropies[1] + entropies[2], 1e-3)
        np.add.at(gained, columns[pays], gain[pays])
        np.add.at(spent, columns[pays], _information(sizes[1:, pays].T))
        columns, low, high = (
            np.tile(columns[pays], 2),
            np.vstack([low[pays], cut[pays]]),
            np.vstack([cut[pays], high[pays]]),
        )
    return gained, spent


def gain_ratio(features: ArrayLike, labels: ArrayLike) -> Matrix:
    """Each column's information gain ratio, with its cuts chosen among 32 quantiles."""
    values, codes = np.asarray(features), np.unique(np.asarray(labels), return_inverse=True)[1]
    members, step = np.eye(codes.max() + 1, dtype=np.float32)[codes], max(_VALUES_AT_ONCE // len(values), 1)
    ratios = []
    for start in range(0, values.shape[1], step):
        columns = np.ascontiguousarray(values[:, start : start + step].T)
        tops = np.sort(columns)[:, np.linspace(0, len(values) - 1, _BINS + 1).astype(int)[1:]]
        gained, spent = _split_by_mdl(np.stack([(columns <= top[:, None]) @ members for top in tops.T], axis=1))
        ratios.append(gained / np.maximum(spent, 1e-9))
    return np.concatenate(ratios)


class GainRatioSelector(SelectorMixin, BaseEstimator):
    """Keeps the `count` columns of the highest information gain ratio."""

    def __init__(self, count: int = 100) -> None:
        self.count = count

    def fit(self, features: ArrayLike, labels: ArrayLike) -> "GainRatioSelector":
        self.scores_ = gain_ratio(features, labels)
        self.ranking_ = np.argsort(-self.scores_, kind="stable")
        self.n_features_in_ = len(self.scores_)
        return self

    def _get_support_mask(self) -> Matrix:
        return np.asarray(self.ranking_.argsort() < self.count)


def subset(
    names: Sequence[str],
    *,
    rates: Collection[float] | None = None,
    scales: Collection[float] | None = None,
    statistics: Collection[str] | None = None,
) -> list[int]:
    """The rate-scale columns with those rates (in both directions), scales and statistics.

    >>> subset(["mean_rate-2_scale1", "sd_rate+2_scale1", "sd_rate+4_scale1"], rates=[2], statistics=["sd"])
    [1]
    """
    parsed = (re.match(r"([a-z]+)_rate[-+]([\d.]+)_scale([\d.]+)", name) for name in names)
    return [
        column
        for column, match in enumerate(parsed)
        if match
        and all(
            wanted is None or value in wanted
            for wanted, value in ((statistics, match[1]), (rates, float(match[2])), (scales, float(match[3])))
        )
    ]
