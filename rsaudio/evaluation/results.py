"""The predictions for one test condition, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsaudio.evaluation import scores

Indices = NDArray[np.int64]


class Tuning(NamedTuple):
    """What one fold learnt from its training clips alone."""

    parameters: dict[str, Any]
    #: Each point tried, with its `ur` on held-out training clips.
    search: list[dict[str, Any]]
    #: The chosen point's confusions there.
    held_out: scores.Counts


@dataclass(frozen=True, kw_only=True)
class Result:
    """The arrays have an entry per tested clip. Scores are fractions, pooled over the folds."""

    classes: list[Any]
    #: Indices into the arrays that were evaluated.
    rows: Indices
    folds: Indices
    #: Indices into `classes`.
    truth: Indices
    predicted: Indices
    speakers: NDArray[Any] | None = None
    validity: NDArray[Any] | None = None
    #: From LDA: (clips, classes) log-likelihoods over the model's `strength`, which makes folds comparable.
    decisions: NDArray[Any] | None = None
    tunings: Sequence[Tuning] = ()
    seed: int = 0

    @cached_property
    def confusion(self) -> scores.Counts:
        """Rows are the true classes."""
        return scores.confusion(self.truth, self.predicted, len(self.classes))

    @property
    def weighted_confusion(self) -> scores.Counts:
        """Each clip counts by its validity."""
        return scores.confusion(self.truth, self.predicted, len(self.classes), self.validity)

    @property
    def ur(self) -> float:
        return float(scores.unweighted_recall(self.confusion))

    @property
    def wr(self) -> float:
        return float(scores.weighted_recall(self.confusion))

    @property
    def gr(self) -> float:
        return float(scores.geometric_recall(self.confusion))

    @property
    def up(self) -> float:
        return float(scores.unweighted_precision(self.confusion))

    @property
    def f(self) -> float:
        return float(scores.f_measure(self.confusion))

    @property
    def recalls(self) -> dict[Any, float]:
        """Of each class that was tested."""
        return {
            name: recall
            for name, recall in zip(self.classes, scores.recalls(self.confusion).tolist(), strict=True)
            if recall >= 0
        }

    @cached_property
    def by_unit(self) -> scores.Counts:
        """Each speaker's confusions, or each clip's where speakers are unknown."""
        names, units = np.unique(self.rows if self.speakers is None else self.speakers, return_inverse=True)
        matrices = np.zeros((len(names), len(self.classes), len(self.classes)), np.int32)
        np.add.at(matrices, (units, self.truth, self.predicted), 1)
        return matrices

    @cached_property
    def ur_ci(self) -> tuple[float, float]:
        """The 95% interval of UR, from resampling speakers."""
        return scores.interval(scores.unweighted_recall(scores.resampled(self.by_unit, self.seed)))

    @property
    def per_speaker(self) -> dict[str, dict[str, float]]:
        if self.speakers is None:
            return {}
        return {
            str(name): {
                "clips": int(matrix.sum()),
                "ur": float(scores.unweighted_recall(matrix)),
                "wr": float(scores.weighted_recall(matrix)),
            }
            for name, matrix in zip(np.unique(self.speakers), self.by_unit, strict=True)
        }

    @property
    def search(self) -> list[dict[str, Any]]:
        """The grid points that every fold tried, with their mean UR inside the training folds."""
        tried = [
            {tuple(item for item in point.items() if item[0] != "ur"): point["ur"] for point in each.search}
            for each in self.tunings
        ]
        common = [key for key in tried[0] if all(key in each for each in tried)] if tried else []
        return [{**dict(key), "ur": float(np.mean([each[key] for each in tried]))} for key in common]

    def summary(self) -> dict[str, Any]:
        """The scores as plain Python values."""
        return {
            "ur": self.ur,
            "ur_ci": list(self.ur_ci),
            "wr": self.wr,
            "gr": self.gr,
            "up": self.up,
            "f": self.f,
            "classes": self.classes,
            "recalls": self.recalls,
            "confusion": self.confusion.tolist(),
            "weighted_confusion": self.weighted_confusion.tolist(),
            "per_speaker": self.per_speaker,
            "parameters": [each.parameters for each in self.tunings],
            "search": self.search,
        }
