"""Finding the audio files under a folder."""

import os
from pathlib import Path

from rsaudio.errors import CorpusError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".aifc", ".au", ".snd", ".caf"}
    | {".sph", ".nist", ".rf64", ".w64", ".m4a", ".mp4", ".aac", ".webm", ".mka", ".wma", ".amr", ".3gp"}
)


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _refuse(error: OSError) -> None:
    raise CorpusError(f"{error.filename}: {error.strerror}")


def audio_files(root: Path) -> list[str]:
    """The audio files at any depth, sorted, relative to `root`. Links are followed, to each folder once."""
    found: list[str] = []
    visited = set()
    # Real folders first, so that a link to one never gives its files their names.
    tops = [os.fspath(root)]
    for top in tops:
        for folder, folders, files in os.walk(top, onerror=_refuse):
            if (real := os.path.realpath(folder)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            for path in (os.path.join(folder, name) for name in folders):
                if os.path.islink(path) and not Path(real).is_relative_to(os.path.realpath(path)):
                    tops.append(path)
            prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
            found += (
                prefix + name
                for name in files
                if os.path.splitext(name)[1].lower() in AUDIO_SUFFIXES and not _is_litter(name)
            )
    return sorted(found)
