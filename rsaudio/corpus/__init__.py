"""Folders and label files to a table of clips."""

import os
from pathlib import Path

from rsaudio.corpus.clips import Clip, Corpus, Failure
from rsaudio.corpus.files import audio_files
from rsaudio.corpus.layouts import NAME_LAYOUTS
from rsaudio.errors import CorpusError
from rsaudio.wording import count, some

__all__ = ["Clip", "Corpus", "Failure", "read_corpus"]


def read_corpus(source: Path) -> Corpus:
    """The clips of a folder, or the one clip of an audio file."""
    if not source.exists():
        raise CorpusError(f"{source}: no such file or folder")
    root = Path(os.path.abspath(source if source.is_dir() else source.parent))
    files = audio_files(root) if source.is_dir() else [source.name]
    if not files:
        raise CorpusError(f"{source}: no audio files in this folder or below it")
    for layout in NAME_LAYOUTS:
        parsed = [layout.parse(file) for file in files]
        strangers = [file for file, clip in zip(files, parsed, strict=True) if clip is None]
        if 2 * len(strangers) < len(files):
            notes = [f"{count(len(strangers), 'file')} without a name of this layout, so unlabelled: {some(strangers)}"]
            clips = [clip or Clip(file) for file, clip in zip(files, parsed, strict=True)]
            return Corpus(root, layout.name, clips, notes if strangers else [])
    return Corpus(root, "unlabelled audio", [Clip(file) for file in files])
