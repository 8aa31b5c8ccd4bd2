"""Dealing clips into training and test folds."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rsaudio.errors import EvaluationError, UsageError
from rsaudio.partitions import TRAINING, tested
from rsaudio.wording import some

Indices = NDArray[np.int64]

SPLITS = ("speaker", "kfold", "loo", "partition")
#: Up to this many speakers, each is left out in turn; more are dealt into `DEFAULT_FOLDS`.
MOST_SPEAKERS_LEFT_OUT = 25
DEFAULT_FOLDS = 10
MOST_CLIPS_LEFT_OUT = 5000


class Fold(NamedTuple):
    train: Indices
    test: Indices


def _folds_of(assignment: Indices) -> list[Fold]:
    return [
        Fold(np.flatnonzero(assignment != fold), np.flatnonzero(assignment == fold)) for fold in np.unique(assignment)
    ]


def speaker_folds(speakers: ArrayLike, count: int | None = None, pools: ArrayLike | None = None) -> list[Fold]:
    """Folds that share no speaker, whatever the order of the clips. No fold tests more than one of the `pools`."""
    names, first, codes = np.unique(np.asarray(speakers), return_index=True, return_inverse=True)
    if len(names) < 2:
        raise EvaluationError(
            f"a split by speaker needs two speakers or more, and all clips are by {names[0]}; `--split kfold` shares "
            "speakers"
        )
    count = count or (len(names) if len(names) <= MOST_SPEAKERS_LEFT_OUT else DEFAULT_FOLDS)
    if count >= len(names):
        return _folds_of(codes)
    pool_of = np.zeros(len(names), int) if pools is None else np.asarray(pools)[first]
    members = [np.flatnonzero(pool_of == pool) for pool in np.unique(pool_of)]
    shares = np.ones(len(members), int)
    while shares.sum() < count:
        shares[np.argmax([len(each) for each in members] / shares)] += 1
    fold_of = np.zeros(len(names), np.int64)
    for each, share, offset in zip(members, shares, shares.cumsum() - shares, strict=True):
        fold_of[each] = offset + np.arange(len(each)) % share
    return _folds_of(fold_of[codes])


def stratified_folds(labels: ArrayLike, count: int = DEFAULT_FOLDS, repeats: int = 1, seed: int = 0) -> list[Fold]:
    """Random folds with the classes in their overall shares. Unlike scikit-learn's, a class may be tiny."""
    rng, codes = np.random.default_rng(seed), np.unique(np.asarray(labels), return_inverse=True)[1]
    if count > len(codes):
        raise EvaluationError(f"{len(codes)} clips do not make {count} folds")
    turns = (np.lexsort((rng.random(len(codes)), codes)).argsort() for _ in range(repeats))
    return [fold for turn in turns for fold in _folds_of(turn % count)]


def partition_fold(partitions: ArrayLike) -> Fold:
    """Train on `train`; test on `test`, or on the development partition where there is none."""
    names = [name.lower() for name in np.asarray(partitions, str).tolist()]
    fold = Fold(np.flatnonzero([name in TRAINING for name in names]), np.flatnonzero(tested(names)))
    if not len(fold.train) or not len(fold.test):
        found = some(sorted(set(names) - {""})) or "none"
        raise EvaluationError(
            f"a split by partition needs the partitions `train` and `test`, and the clips have {found}"
        )
    return fold


def make_folds(
    split: str,
    labels: ArrayLike,
    speakers: ArrayLike | None = None,
    partitions: ArrayLike | None = None,
    *,
    folds: int | None = None,
    repeats: int = 1,
    pools: ArrayLike | None = None,
    seed: int = 0,
) -> list[Fold]:
    """The folds of one of `SPLITS`."""
    if split not in SPLITS:
        raise UsageError(f"unknown split {split!r}: choose from {', '.join(SPLITS)}")
    if repeats < 1 or (repeats > 1 and split != "kfold"):
        raise UsageError("repeats are 1 or more, and only the kfold split has more than one")
    if folds is not None and (folds < 2 or split not in ("speaker", "kfold")):
        raise UsageError("folds are 2 or more, and only the speaker and kfold splits take a number of them")
    if split == "speaker":
        if speakers is None:
            raise EvaluationError(
                "the clips have no speaker ids, so they cannot be split by speaker. Extract with --labels or --pattern "
                "to give them some, or choose --split partition, kfold or loo; the last two share speakers, and flatter"
            )
        return speaker_folds(speakers, folds, pools)
    if split == "kfold":
        return stratified_folds(labels, folds or DEFAULT_FOLDS, repeats, seed)
    if split == "loo":
        if np.size(labels) > MOST_CLIPS_LEFT_OUT:
            raise UsageError(
                f"leaving each clip out takes a fit per clip, and the limit is {MOST_CLIPS_LEFT_OUT} clips; choose "
                "kfold"
            )
        return _folds_of(np.arange(np.size(labels)))
    return [partition_fold([] if partitions is None else partitions)]


def without_twins(fold: Fold, identities: NDArray[Any]) -> Fold:
    """The fold, less any training clip that is a test clip under another name."""
    return Fold(fold.train[~np.isin(identities[fold.train], identities[fold.test])], fold.test)


def shares_speakers(folds: list[Fold], speakers: ArrayLike) -> bool:
    codes = np.unique(np.asarray(speakers), return_inverse=True)[1]
    return any(np.isin(codes[fold.test], codes[fold.train]).any() for fold in folds)
