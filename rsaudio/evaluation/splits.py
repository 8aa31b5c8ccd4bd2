"""Dealing clips into training and test folds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsaudio.errors import EvaluationError

Indices = NDArray[np.int64]

#: Up to this many speakers, each is left out in turn; more are dealt into `_SPEAKER_FOLDS`.
MOST_SPEAKERS_LEFT_OUT = 25
_SPEAKER_FOLDS = 10


class Fold(NamedTuple):
    train: Indices
    test: Indices


def folds_of(assignment: Indices) -> list[Fold]:
    return [
        Fold(np.flatnonzero(assignment != fold), np.flatnonzero(assignment == fold)) for fold in np.unique(assignment)
    ]


def speaker_folds(speakers: NDArray[Any], count: int | None = None) -> list[Fold]:
    """Folds that share no speaker, and that do not depend on the order of the clips."""
    names, codes = np.unique(speakers, return_inverse=True)
    if len(names) < 2:
        raise EvaluationError(f"a split by speaker needs two speakers or more, and all clips are by {names[0]}")
    count = count or (len(names) if len(names) <= MOST_SPEAKERS_LEFT_OUT else _SPEAKER_FOLDS)
    return folds_of(codes % count)


def without_twins(fold: Fold, identities: NDArray[Any]) -> Fold:
    """The fold, less any training clip that is a test clip under another name."""
    return Fold(fold.train[~np.isin(identities[fold.train], identities[fold.test])], fold.test)
