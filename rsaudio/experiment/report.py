"""An experiment's results as plain values: what `evaluate --json` writes (docs/evaluation.md)."""

import platform
from collections.abc import Mapping
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rsaudio import __version__
from rsaudio.audio.noise import ColouredNoise
from rsaudio.evaluation import CONDITIONS, Result, compare
from rsaudio.evaluation.protocol import CLEAN
from rsaudio.evaluation.splits import shares_speakers
from rsaudio.experiment.study import Study
from rsaudio.wording import count


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "scikit-learn", "soundfile", "soxr")}
    return {"rsaudio": __version__, "python": platform.python_version(), **libraries}


def _split(study: Study) -> str:
    options, folds = study.experiment, len(study.folds)
    kind = {
        "speaker": "each speaker left out in turn"
        if folds == len(np.unique(np.asarray(study.speakers, str)))
        else f"{folds} folds of speakers",
        "kfold": f"{folds // options.repeats} stratified folds"
        + (f", {options.repeats} times over" if options.repeats > 1 else ""),
        "loo": "each clip left out in turn",
        "partition": "trained on the corpus's training partition, tested on its test partition",
    }[options.split]
    kind = (
        kind
        if options.test_store is None
        else f"tested on {options.test_store}, over the classes that both stores have"
    )
    if study.speakers is None:
        return f"{kind}; speakers are unknown, so training and test may share speakers"
    if shares_speakers(study.folds, study.speakers):
        return f"{kind}; training and test share speakers, which flatters the scores"
    return f"{kind}; no test speaker is in training"


def protocol(study: Study) -> dict[str, str]:
    """The experiment in plain words."""
    options = study.experiment
    words = {"condition": f"{options.condition}: {CONDITIONS[options.condition]}", "split": _split(study)}
    if study.augment and all(isinstance(each.mixture.noise, ColouredNoise) for each in study.augment):
        words["augmentation"] = "coloured noise only, since every pool of the built-in babble holds a test speaker"
    if options.oracle_level:
        words["level"] = "oracle: each mixture has its clean clip's span and gain, which a recogniser cannot know"
    by_recipe: dict[str, list[str]] = {}
    for system in study.systems:
        by_recipe.setdefault(system.recipe.describe(), []).append(system.name)
    return words | {f"classifier for {', '.join(names)}": recipe for recipe, names in by_recipe.items()}


def _predictions(study: Study, result: Result) -> list[dict[str, Any]]:
    tested = sorted(
        zip((study.clips[row] for row in result.rows), result.predicted.tolist(), strict=True),
        key=lambda pair: (pair[0].file, pair[0].start),
    )
    return [
        {
            "file": clip.file,
            "start": clip.start,
            "end": clip.stop,
            "speaker": clip.speaker,
            "label": clip.label,
            "predicted": result.classes[predicted],
        }
        for clip, predicted in tested
    ]


def report(store: Path, study: Study, results: Mapping[str, Mapping[Any, Result]]) -> dict[str, Any]:
    options, (baseline, *_) = study.experiment, results
    cells = []
    for name, by_place in results.items():
        for place, result in by_place.items():
            noise, snr = (CLEAN, None) if place == CLEAN else place
            cell = {"features": name, "condition": options.condition, "noise": noise, "snr": snr, **result.summary()}
            cell["recall_loss"] = {
                label: recall - cell["recalls"][label] for label, recall in by_place[CLEAN].recalls.items()
            }
            if name != baseline:
                difference = compare(result, results[baseline][place])
                cell["difference"] = {
                    "from": baseline,
                    "ur": difference.ur,
                    "ur_ci": list(difference.ur_ci),
                    "p": difference.p,
                }
            cells.append({**cell, "predictions": _predictions(study, result)})
    settings = {each.name: getattr(options, each.name) for each in fields(options)}
    settings |= {name: list(value) for name, value in settings.items() if isinstance(value, tuple)}
    settings["classifier"] = None if options.classifier is None else str(options.classifier)
    speakers, tested = results[baseline][CLEAN].speakers, results[baseline][CLEAN]
    units = count(len(tested.by_unit), "tested clip" if speakers is None else "tested speaker")
    return {
        "settings": {"store": str(store), **settings, **asdict(study.settings)},
        "command": options.command(store),
        "versions": versions(),
        "corpus": {
            "clips": len(study.clips),
            "tested": len(set(tested.rows.tolist())),
            "speakers": None if speakers is None else len(set(speakers)),
            "classes": tested.classes,
            "chance": 1 / len(tested.recalls),
        },
        "protocol": protocol(study) | {"intervals": f"95%, from resampling the {units}"},
        "results": cells,
    }
