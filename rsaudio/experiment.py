"""Evaluating a store: ask extraction for what it lacks, then hand arrays to evaluation."""

import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rsaudio import __version__
from rsaudio.corpus import Clip
from rsaudio.corpus.summary import twins
from rsaudio.errors import EvaluationError
from rsaudio.evaluation import CONDITIONS, Result, evaluate
from rsaudio.evaluation.conditions import check_condition
from rsaudio.evaluation.splits import speaker_folds
from rsaudio.extraction import DEFAULT_NOISES, DEFAULT_SNRS, Workspace
from rsaudio.features import parts
from rsaudio.runtime import Runtime
from rsaudio.wording import count


@dataclass(frozen=True)
class Experiment:
    features: Sequence[str] = ("r180", "r90")
    condition: str = "strict"
    noises: Sequence[str] = DEFAULT_NOISES
    snrs: Sequence[float] = DEFAULT_SNRS
    oracle_level: bool = False
    seed: int = 0


def _usable_rows(clips: Sequence[Clip], store: Path, runtime: Runtime) -> list[int]:
    """The clips that can be scored, in an order that no renaming or reordering changes."""
    labelled = [row for row, clip in enumerate(clips) if clip.label]
    if len({clips[row].label for row in labelled}) < 2:
        raise EvaluationError(
            f"{store}: its clips have {'one label only' if labelled else 'no labels'}, so there is nothing to tell "
            "apart"
        )
    rows = [row for row in labelled if clips[row].speaker]
    if not rows:
        raise EvaluationError(f"{store}: its clips have no speaker ids, so they cannot be split by speaker")
    if len(rows) < len(clips):
        runtime.note(f"Leaving out {count(len(clips) - len(rows), 'clip')} without a label or a speaker.")
    return sorted(rows, key=lambda row: (clips[row].content, clips[row].speaker, clips[row].label))


def _predictions(result: Result, clips: Sequence[Clip]) -> list[dict[str, Any]]:
    tested = sorted(
        zip(result.rows.tolist(), result.predicted.tolist(), strict=True),
        key=lambda pair: (clips[pair[0]].file, clips[pair[0]].start),
    )
    return [
        {
            "file": (clip := clips[row]).file,
            "start": clip.start,
            "end": clip.stop,
            "speaker": clip.speaker,
            "label": clip.label,
            "predicted": result.classes[predicted],
        }
        for row, predicted in tested
    ]


def run(
    store: Path, experiment: Experiment, runtime: Runtime | None = None, audio_root: Path | None = None
) -> dict[str, Any]:
    """The report that `rsaudio evaluate --json` writes (docs/evaluation.md)."""
    runtime = runtime or Runtime()
    check_condition(experiment.condition)
    systems = {expression: parts(expression) for expression in experiment.features}
    with Workspace.open(store, runtime, audio_root) as workspace:
        rows = _usable_rows(workspace.catalogue.clips, store, runtime)
        clips = [workspace.catalogue.clips[row] for row in rows]
        for message in twins(clips):
            runtime.note(message)
        labels, speakers = np.array([clip.label for clip in clips]), np.array([clip.speaker for clip in clips])
        folds = speaker_folds(speakers)
        mixtures = workspace.mixtures(experiment.noises, experiment.snrs, experiment.seed, experiment.oracle_level)
        workspace.fill([each for sets in systems.values() for each in sets], [None, *mixtures], clips)
        cells = []
        for name, sets in systems.items():
            noisy: Any = {
                (mixture.noise.name, mixture.snr): workspace.matrix(sets, mixture, rows) for mixture in mixtures
            }
            results = evaluate(
                workspace.matrix(sets, None, rows),
                labels,
                speakers,
                noisy=noisy,
                condition=experiment.condition,
                seed=experiment.seed,
                runtime=runtime,
            )
            for (noise, snr), result in zip([("clean", None), *noisy], results.values(), strict=True):
                cell = {"features": name, "condition": experiment.condition, "noise": noise, "snr": snr}
                cells.append({**cell, **result.summary(), "predictions": _predictions(result, clips)})
        return {
            "settings": {"store": str(store), **asdict(experiment), **asdict(workspace.settings)},
            "versions": {"rsaudio": __version__, "python": platform.python_version()}
            | {name: version(name) for name in ("numpy", "numba", "scikit-learn", "soxr")},
            "corpus": {"clips": len(clips), "speakers": len(set(speakers)), "classes": sorted(set(labels.tolist()))},
            "protocol": {
                "condition": f"{experiment.condition}: {CONDITIONS[experiment.condition]}",
                "split": f"{len(folds)} folds that share no speaker",
            },
            "results": cells,
        }
