"""Evaluating a store: ask extraction for what it lacks, then hand arrays to evaluation."""

import os
from pathlib import Path
from typing import Any

from rsaudio import evaluation
from rsaudio.evaluation.comparison import FUSIONS
from rsaudio.experiment.options import Experiment
from rsaudio.experiment.report import report
from rsaudio.experiment.study import Study
from rsaudio.runtime import Runtime, as_runtime

__all__ = ["Experiment", "Study", "evaluate_store"]


def evaluate_store(
    store: str | os.PathLike[str], *, audio_root: Path | None = None, jobs: int | Runtime | None = None, **options: Any
) -> dict[str, Any]:
    """What `rsaudio evaluate --json` writes, as a dictionary. `options` are the fields of `Experiment`."""
    experiment, runtime = Experiment(**options), as_runtime(jobs)
    with Study.open(Path(store), experiment, runtime, audio_root) as study:
        study.fill()
        shared: dict[str, Any] = {
            "split": study.folds,
            "identities": study.identities,
            "validate": "expert" in experiment.fusion,
        }
        results = {
            each.name: evaluation.evaluate(**study.arguments(each), **shared, jobs=runtime) for each in study.systems
        }
    members = list(results.values())
    for name in experiment.fusion:
        results[name] = {place: FUSIONS[name]([member[place] for member in members]) for place in members[0]}
    return report(Path(store), study, results)
