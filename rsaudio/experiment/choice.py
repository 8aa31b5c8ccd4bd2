"""Which of a store's clips take part, and under which labels."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rsaudio.corpus import Clip
from rsaudio.emotions import common_name
from rsaudio.errors import EvaluationError, UsageError
from rsaudio.evaluation import class_mapping
from rsaudio.experiment.options import Experiment
from rsaudio.runtime import Runtime
from rsaudio.wording import count, some

_COLUMNS = ("file", "label", "speaker", "partition", "validity", "seconds")
_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "=": operator.eq,
}


def _condition(text: str, clips: Sequence[Clip]) -> Callable[[Clip], bool]:
    if not (match := re.fullmatch(rf"\s*(.+?)\s*({'|'.join(_OPERATORS)})=?\s*(.*?)\s*", text)):
        raise UsageError(f"a condition is written like validity>=0.8 or speaker!=03, not {text!r}")
    column, sign, wanted = match.groups()
    known = dict.fromkeys([*_COLUMNS, *(name for clip in clips for name in clip.extra or ())])
    if column not in known:
        raise UsageError(f"{text}: the clip table has no column {column!r}, only {some(known, 30)}")
    numeric = sign not in ("=", "!=") or column in ("validity", "seconds")
    try:
        bound: Any = float(wanted) if numeric else wanted
    except ValueError:
        raise UsageError(f"{text}: {wanted!r} is not a number") from None

    def holds(clip: Clip) -> bool:
        value = getattr(clip, column) if column in _COLUMNS else (clip.extra or {}).get(column, "")
        with suppress(ValueError):
            return bool(_OPERATORS[sign](float(str(value).replace(",", ".")) if numeric else value, bound))
        return False

    return holds


def choose(
    tables: Sequence[Sequence[Clip]], experiment: Experiment, name: str, runtime: Runtime
) -> list[dict[int, Clip]]:
    """For each store's table, the clips by their rows, in an order that no renaming or reordering changes."""
    everything = [clip for table in tables for clip in table]
    conditions = [_condition(text, everything) for text in experiment.where]
    labels = {clip.label: clip.label for clip in everything if clip.label}
    if not labels:
        raise EvaluationError(f"{name}: its clips have no labels; extract with --labels or --pattern to give them some")
    labels = labels if experiment.classes is None else class_mapping(experiment.classes, labels)
    if len(tables) > 1:
        labels = {old: common_name(new) for old, new in labels.items()}
        shared = set.intersection(*({labels.get(clip.label, "") for clip in table} for table in tables))
        if unshared := sorted(set(labels.values()) - shared - {""}):
            runtime.note(f"Leaving out the classes that only one store has: {some(unshared, 30)}")
        labels = {old: new for old, new in labels.items() if new in shared}
    if unlabelled := sum(not clip.label for clip in everything):
        runtime.note(f"Leaving out {count(unlabelled, 'clip')} without a label.")
    chosen = []
    for table in tables:
        rows = [
            row for row, clip in enumerate(table) if labels.get(clip.label) and all(holds(clip) for holds in conditions)
        ]
        named = [row for row in rows if table[row].speaker]
        if len(tables) == 1 and experiment.split == "speaker" and 0 < len(named) < len(rows):
            runtime.note(f"Leaving out {count(len(rows) - len(named), 'clip')} without a speaker id.")
            rows = named
        clips = {row: replace(table[row], label=labels[table[row].label]) for row in rows}
        if len(classes := {clip.label for clip in clips.values()}) < 2:
            raise EvaluationError(
                f"{name}: {f'only the class {classes.pop()}' if classes else 'no clip'} is left to evaluate, so there "
                "is nothing to tell apart"
            )
        chosen.append(dict(sorted(clips.items(), key=lambda item: (item[1].content, item[1].speaker, item[1].label))))
    return chosen
