"""The predictions for one test condition, and their scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio.evaluation import scores

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Result:
    """One entry per tested clip in `rows`, `truth`, `predicted` and `speakers`. Scores are pooled over the folds."""

    classes: list[Any]
    #: Indices into the arrays that were evaluated.
    rows: Indices
    #: Indices into `classes`.
    truth: Indices
    predicted: Indices
    speakers: NDArray[Any] | None
    #: What each fold's classifier chose from its training clips.
    parameters: list[dict[str, Any]]
    seed: int = 0

    @cached_property
    def confusion(self) -> scores.Counts:
        return scores.confusion(self.truth, self.predicted, len(self.classes))

    @property
    def ur(self) -> float:
        return float(scores.unweighted_recall(self.confusion))

    @property
    def wr(self) -> float:
        return float(scores.weighted_recall(self.confusion))

    @property
    def gr(self) -> float:
        return float(scores.geometric_recall(self.confusion))

    @cached_property
    def _by_unit(self) -> tuple[NDArray[Any], scores.Counts]:
        """Each speaker's confusions, or each clip's where speakers are unknown."""
        names, units = np.unique(self.rows if self.speakers is None else self.speakers, return_inverse=True)
        matrices = np.zeros((len(names), len(self.classes), len(self.classes)), np.int32)
        np.add.at(matrices, (units, self.truth, self.predicted), 1)
        return names, matrices

    @cached_property
    def ur_ci(self) -> tuple[float, float]:
        """The 95% interval of UR, from resampling speakers."""
        return scores.interval(scores.unweighted_recall(scores.resampled(self._by_unit[1], self.seed)))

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
            for name, matrix in zip(*self._by_unit, strict=True)
        }

    def summary(self) -> dict[str, Any]:
        """The scores as plain Python values."""
        return {
            "ur": self.ur,
            "ur_ci": list(self.ur_ci),
            "wr": self.wr,
            "gr": self.gr,
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
            "per_speaker": self.per_speaker,
            "parameters": self.parameters,
        }
