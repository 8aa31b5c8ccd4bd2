"""Corpora that say who feels what in the names of their files or folders."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rsaudio.corpus.clips import Clip
from rsaudio.emotions import common_name, is_emotion
from rsaudio.errors import UsageError
from rsaudio.partitions import DEVELOPMENT, TESTING, TRAINING

_FIELDS = ("label", "speaker", "partition")
_PARTITIONS = TRAINING | DEVELOPMENT | TESTING


@dataclass(frozen=True)
class NameLayout:
    name: str
    #: Matches the end of a path without its suffix, with the groups `label` and `speaker`.
    pattern: str
    labels: Mapping[str, str]

    @cached_property
    def _expression(self) -> re.Pattern[str]:
        return re.compile(rf"(?:^|/)(?:{self.pattern})\.\w+$", re.IGNORECASE)

    def parse(self, file: str) -> Clip | None:
        match = self._expression.search(file)
        if match is None or (label := self.labels.get(match["label"].lower())) is None:
            return None
        speaker = match["speaker"]
        return Clip(file, label=label, speaker=speaker.lower() if self.name == "EMOVO" else speaker.upper())


def codes(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


NAME_LAYOUTS = (
    NameLayout(
        "EMO-DB",
        r"(?P<speaker>\d\d)[ab]\d\d(?P<label>[a-z])[a-z]",
        codes("w=anger l=boredom e=disgust a=fear f=happiness t=sadness n=neutral"),
    ),
    NameLayout(
        "RAVDESS",
        r"0\d-0\d-(?P<label>0\d)-0\d-0\d-0\d-(?P<speaker>\d\d)",
        codes("01=neutral 02=calm 03=happy 04=sad 05=angry 06=fearful 07=disgust 08=surprised"),
    ),
    NameLayout(
        "CREMA-D",
        r"(?P<speaker>\d{4})_[a-z]{3}_(?P<label>[a-z]{3})_[a-z]{1,2}",
        codes("ang=anger dis=disgust fea=fear hap=happiness neu=neutral sad=sadness"),
    ),
    NameLayout(
        "SAVEE",
        r"(?P<speaker>DC|JE|JK|KL)[_/](?P<label>[a-z]{1,2})\d\d",
        codes("a=anger d=disgust f=fear h=happiness n=neutral sa=sadness su=surprise"),
    ),
    NameLayout(
        "TESS",
        r"(?P<speaker>[OY]AF)_[a-z]+_(?P<label>[a-z]+)",
        codes("angry=angry disgust=disgust fear=fear happy=happy neutral=neutral ps=surprise sad=sad"),
    ),
    NameLayout(
        "EMOVO",
        r"(?P<label>[a-z]{3})-(?P<speaker>[fm]\d)-[a-z]\d",
        codes("dis=disgust gio=joy pau=fear rab=anger sor=surprise tri=sadness neu=neutral"),
    ),
    NameLayout(
        "ShEMO",
        r"(?P<speaker>[FM]\d\d)(?P<label>[a-z])\d{2,3}",
        codes("a=anger f=fear h=happiness n=neutral s=sadness w=surprise"),
    ),
)


def by_known_names(files: Sequence[str], folder: str) -> tuple[str, list[Clip | None]]:
    """The layouts that the names follow, and each file's clip. `folder` is the name of the one they are in."""
    found = [
        next(((layout.name, clip) for layout in NAME_LAYOUTS if (clip := layout.parse(f"{folder}/{file}"))), None)
        for file in files
    ]
    layouts = sorted({each[0] for each in found if each})
    clips: list[Clip | None] = []
    for file, each in zip(files, found, strict=True):
        if each and len(layouts) > 1:  # their speakers' ids overlap, and their words for one emotion differ
            clips.append(Clip(file, label=common_name(each[1].label), speaker=f"{each[0]} {each[1].speaker}"))
        else:
            clips.append(each and replace(each[1], file=file))
    return " and ".join(layouts), clips


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A template such as `{speaker}/*_{label}`, or a regular expression with named groups."""
    expression = pattern
    if "(?P<" not in pattern:
        pieces = re.split(r"(\{\w+\}|\*)", pattern)
        parts = (
            "[^/]*?" if piece == "*" else f"(?P<{piece[1:-1]}>[^/]+?)" if at % 2 else re.escape(piece)
            for at, piece in enumerate(pieces)
        )
        expression = rf"(?:^|/){''.join(parts)}(?:\.\w+)?$"
    try:
        compiled = re.compile(expression)
    except re.error as error:
        raise UsageError(f"the pattern {pattern!r} is not valid: {error.msg}") from None
    if not compiled.groupindex.keys() & _FIELDS:
        raise UsageError(f"the pattern {pattern!r} names no field; write it like {{speaker}}_{{label}}_*")
    return compiled


def by_pattern(file: str, pattern: re.Pattern[str]) -> Clip | None:
    if not (match := pattern.search(os.path.splitext(file)[0]) or pattern.search(file)):
        return None
    fields = match.groupdict("")
    label, speaker, partition = (fields.pop(name, "") for name in _FIELDS)
    return Clip(file, label=label, speaker=speaker, partition=partition, extra=fields or None)


def by_folders(files: Sequence[str]) -> list[Clip | None]:
    """One folder per class, at the first level that names emotions, or else at the first that tells files apart."""
    folders = [file.split("/")[:-1] for file in files]
    levels = [{parts[depth] for parts in folders if depth < len(parts)} for depth in range(max(map(len, folders)))]
    partitions = [depth for depth, names in enumerate(levels) if {name.lower() for name in names} <= _PARTITIONS]
    telling = [depth for depth, names in enumerate(levels) if len(names) > 1 and depth not in partitions]
    classes = [depth for depth in telling if 2 * sum(map(is_emotion, levels[depth])) >= len(levels[depth])] or telling
    if not classes:
        return [None] * len(files)
    return [
        Clip(
            file,
            label=parts[classes[0]],
            partition=next((parts[depth] for depth in partitions if depth < len(parts)), ""),
        )
        if classes[0] < len(parts)
        else None
        for file, parts in zip(files, folders, strict=True)
    ]
