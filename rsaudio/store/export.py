"""A store's features in the formats of other tools."""

import csv
from pathlib import Path

from rsaudio.corpus.clips import Clip
from rsaudio.errors import UsageError
from rsaudio.files import replacing
from rsaudio_ext.arrays import Floats

_CLIP_COLUMNS = ("file", "start", "end", "label", "speaker")


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    is_number = text[1:].replace(".", "", 1).isdecimal()
    return (
        f"'{text}"
        if text.startswith(("=", "@", "\t", "\r")) or (text.startswith(("+", "-")) and not is_number)
        else text
    )


def _write_csv(path: Path, clips: list[Clip], names: list[str], values: Floats) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
        writer = csv.writer(file)
        writer.writerow([*_CLIP_COLUMNS, *map(_inert, names)])
        for clip, row in zip(clips, values, strict=True):
            writer.writerow(
                [
                    _inert(clip.file),
                    clip.start,
                    clip.stop,
                    _inert(clip.label),
                    _inert(clip.speaker),
                    *(f"{value:.9g}" for value in row.tolist()),
                ]
            )


_WRITERS = {".csv": _write_csv}


def export(path: Path, clips: list[Clip], names: list[str], values: Floats) -> None:
    """Write one row per clip, in the format that the suffix names."""
    if path.suffix.lower() not in _WRITERS:
        raise UsageError(f"{path}: the file's name ends in one of {', '.join(_WRITERS)}, which picks the format")
    with replacing(path) as draft:
        _WRITERS[path.suffix.lower()](draft, clips, names, values)
