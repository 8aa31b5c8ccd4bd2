"""Several systems on the same clips: testing their difference, and fusing their decisions (thesis 4.3.4)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rsaudio.errors import UsageError
from rsaudio.evaluation import scores
from rsaudio.evaluation.results import Result

_MOST_FOR_EXACT_TEST = 14
_PERMUTATIONS = 10_000


class Difference(NamedTuple):
    ur: float
    ur_ci: tuple[float, float]
    #: Two-sided.
    p: float


def _check_paired(results: Sequence[Result]) -> None:
    if len(results) < 2 or not all(
        np.array_equal(each.rows, results[0].rows) and np.array_equal(each.truth, results[0].truth) for each in results
    ):
        raise UsageError("this takes two or more results on the same clips and folds")


def compare(first: Result, second: Result) -> Difference:
    """The first's UR less the second's, with a test that swaps the two systems' answers speaker by speaker."""
    _check_paired([first, second])
    draws = scores.unweighted_recall(scores.resampled(np.stack([first.by_unit, second.by_unit], axis=1), first.seed))
    sizes = first.confusion.sum(axis=1)
    hits = np.diagonal(first.by_unit - second.by_unit, axis1=1, axis2=2)
    shares = hits[:, sizes > 0] @ (1 / sizes[sizes > 0]) / np.count_nonzero(sizes)
    observed = abs(shares.sum()) - 1e-12
    if len(shares) <= _MOST_FOR_EXACT_TEST:
        signs = (np.arange(2 ** len(shares))[:, None] >> np.arange(len(shares)) & 1) * 2 - 1
        p = np.mean(np.abs(signs @ shares) >= observed)
    else:
        values, counts = np.unique(np.abs(shares), return_counts=True)
        swapped = (
            2 * np.random.default_rng(first.seed).binomial(counts, 0.5, (_PERMUTATIONS, len(counts))) - counts
        ) @ values
        p = (1 + np.count_nonzero(np.abs(swapped) >= observed)) / (1 + _PERMUTATIONS)
    return Difference(first.ur - second.ur, scores.interval(draws[:, 0] - draws[:, 1]), float(p))


def committee(results: Sequence[Result]) -> Result:
    """The majority's answer; in a tie, that of the earliest system among the tied."""
    _check_paired(results)
    answers = np.array([each.predicted for each in results])
    support = (answers[:, None] == answers).sum(axis=1)
    return replace(
        results[0], predicted=answers[support.argmax(axis=0), np.arange(answers.shape[1])], decisions=None, tunings=()
    )


def expert(results: Sequence[Result]) -> Result:
    """Each class is claimed by the system that was best at it inside the training fold.

    Of several claims the most precise wins. With none, the most precise of all the answers does.
    """
    _check_paired(results)
    if not all(any(tuning.held_out.any() for tuning in each.tunings) for each in results):
        raise UsageError(
            "expert fusion needs scores from inside the training folds: evaluate with validate=True, on three "
            "speakers or more"
        )
    # (system, fold, true class, answer), as if the classes were of equal size.
    inner = np.array([[tuning.held_out for tuning in each.tunings] for each in results], np.float64)
    inner /= np.maximum(inner.sum(axis=-1, keepdims=True), 1)
    precision, best = scores.precisions(inner), scores.f_measures(inner).argmax(axis=0)
    answers, folds, systems = (
        np.array([each.predicted for each in results]),
        results[0].folds,
        np.arange(len(results))[:, None],
    )
    merit = (best[folds, answers] == systems) + precision[systems, folds, answers] / 2
    return replace(
        results[0], predicted=answers[merit.argmax(axis=0), np.arange(answers.shape[1])], decisions=None, tunings=()
    )


FUSIONS = {"committee": committee, "expert": expert}
