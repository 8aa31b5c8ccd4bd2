"""Kaldi data folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from rsaudio.corpus.clips import Clip, Corpus
from rsaudio.corpus.files import Listing
from rsaudio.corpus.rows import Row, assemble
from rsaudio.corpus.text import numbered_lines, seconds
from rsaudio.errors import CorpusError

_LABEL_FILES = ("utt2label", "utt2emo", "utt2emotion")


def _entries(path: Path) -> dict[str, tuple[int, str]]:
    """Each line's number and value, by its key."""
    entries: dict[str, tuple[int, str]] = {}
    for number, line in numbered_lines(path) if path.exists() else ():
        key, *value = line.split(maxsplit=1)
        if not value:
            raise CorpusError(f"{path}, row {number}: {key} has no value after it")
        if entries.setdefault(key, (number, value[0]))[1] != value[0]:
            raise CorpusError(
                f"{path}, row {entries[key][0]} and row {number} both name {key}, but with different values"
            )
    return entries


def _rows(folder: Path, recordings: dict[str, tuple[int, str]]) -> Iterator[Row]:
    speakers = _entries(folder / "utt2spk")
    labels = next(filter(None, (_entries(folder / name) for name in _LABEL_FILES)), {})
    segments = _entries(folder / "segments")
    path = folder / ("segments" if segments else "wav.scp")
    for utterance, (number, value) in (segments or recordings).items():
        file, start, end = value, 0.0, None
        if segments:
            try:
                recording, first, last = value.split()[:3]
                file, start, end = (
                    recordings[recording][1],
                    seconds(first),
                    None if last in ("-1", "-1.0") else seconds(last),
                )
            except (KeyError, ValueError):
                raise CorpusError(
                    f"{path}, row {number}: {value!r} is not a recording of wav.scp, a start and an end"
                ) from None
        label, speaker = (entries.get(utterance, (0, ""))[1] for entries in (labels, speakers))
        # Kaldi's way of saying that the speaker is unknown is to repeat the utterance.
        yield Row(
            path,
            number,
            Clip(file, start, end, label, "" if speaker == utterance else speaker, extra={"utterance": utterance}),
        )


def read_kaldi(listing: Listing, folder: Path) -> Corpus:
    recordings = _entries(folder / "wav.scp")
    for number, value in recordings.values():
        if value.endswith("|") or value.startswith("|"):
            raise CorpusError(
                f"{folder / 'wav.scp'}, row {number}: this is a shell pipe, which rsaudio never runs; give the audio "
                "file's path"
            )
    if not recordings:
        raise CorpusError(f"{folder / 'wav.scp'}: it has no rows")
    # Paths count from where Kaldi was run, which is usually two folders above data/train.
    whole = Path(os.path.abspath(folder))
    bases = [whole, *whole.parents[:2], Path.cwd()]
    base = next((base for _, file in recordings.values() for base in bases if os.path.isfile(base / file)), whole)
    return assemble(listing, "Kaldi data folder", list(_rows(folder, recordings)), base)
