"""Files, file objects and arrays, as blocks of (frames, channels) at their own rate."""

import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Protocol

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from rsaudio.audio.media import is_media, open_media
from rsaudio.errors import AudioError, UsageError
from rsaudio_ext.arrays import Floats

Audio = str | os.PathLike[str] | IO[bytes] | ArrayLike

MIN_RATE, MAX_RATE = 4_000, 384_000
MAX_CHANNELS = 64
MAX_HOURS = 24

_BLOCK_VALUES = 1 << 22
_UNKNOWN_LENGTH = 2**62
# In libsndfile's log: what follows a WAV's samples is no chunk and no ID3 tag, so it is more samples.
_OVERRUN = re.compile(
    r"Length : (\d+).*?\ndata : (?:0\n|\d+\n\*+ Unknown chunk marker \((?!\w*334449|494433)\w+\) at position )(\d*)",
    re.DOTALL,
)
_MOST_STRAY_BYTES = 4096


class Source(Protocol):
    name: str
    rate: float
    channels: int
    #: What the header claims, or None where it does not say.
    frames: int | None

    def blocks(self, start: int, stop: int) -> Iterator[Floats]:
        """The frames from `start` to `stop`, as many of them as exist. A source is read once."""


class _Array:
    name = "the audio array"

    def __init__(self, audio: Any, rate: float) -> None:
        try:
            values = np.asarray(audio)
        except ValueError as error:
            raise AudioError(f"{self.name}: {error}") from None
        if values.dtype.kind not in "fiu" or values.ndim not in (1, 2):
            raise AudioError(
                f"audio is a path, a file object, or real numbers in one or two dimensions, not {values.dtype} of "
                f"shape {values.shape}"
            )
        if values.size == 0:
            raise AudioError(f"{self.name}: it is empty")
        # Libraries differ on which axis is time; it is the longer one.
        self._values = values[:, None] if values.ndim == 1 else values.T if len(values) < values.shape[1] else values
        self.rate, self.channels = rate, self._values.shape[1]
        self.frames: int | None = len(self._values)

    def blocks(self, start: int, stop: int) -> Iterator[Floats]:
        values, step = self._values[start:stop], _BLOCK_VALUES // self.channels
        full_scale = 2.0 ** (8 * values.itemsize - 1)
        for at in range(0, len(values), step):
            block = values[at : at + step].astype(np.float32, copy=False)
            yield block if values.dtype.kind == "f" else block / full_scale - (values.dtype.kind == "u")


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        # Otherwise soundfile seeks after each read, which garbles MP3 and fails in a FLAC of unknown length.
        return False


class _SoundFile:
    def __init__(self, file: _Sequential, name: str) -> None:
        self._file, self.name = file, name
        self.rate: float = file.samplerate
        self.channels: int = file.channels
        self.frames: int | None = file.frames if file.frames < _UNKNOWN_LENGTH else None
        overrun = _OVERRUN.search(file.extra_info)
        if overrun and (unread := int(overrun[1]) - int(overrun[2] or 0)) > _MOST_STRAY_BYTES:
            raise AudioError(
                f"{name}: its header gives a wrong length: {file.frames / self.rate:g} s, but {unread:,} more bytes "
                "follow; convert it again to mend that"
            )

    def blocks(self, start: int, stop: int) -> Iterator[Floats]:
        stop = min(stop, self._file.frames)
        # An MP3 frame borrows from those before it.
        position = max(start - int(self.rate), 0) if self._file.format == "MP3" else start
        if 0 < position < stop:
            self._file.seek(position)
        while position < stop:
            block = self._file.read(min(stop - position, _BLOCK_VALUES // self.channels), "float32", always_2d=True)
            if len(block) == 0:
                return
            if position + len(block) > start:
                yield block[max(start - position, 0) :]
            position += len(block)


def seconds_of(source: Source) -> float:
    """The length that the header claims, or else the length that reading finds."""
    frames = sum(map(len, source.blocks(0, _UNKNOWN_LENGTH))) if source.frames is None else source.frames
    return frames / source.rate


def _check_limits(source: Source) -> Source:
    if not MIN_RATE <= source.rate <= MAX_RATE:
        raise AudioError(
            f"{source.name}: its sample rate, {source.rate:g} Hz, is outside the limits of {MIN_RATE} to {MAX_RATE} Hz"
        )
    if source.channels > MAX_CHANNELS:
        raise AudioError(f"{source.name}: it has {source.channels} channels, and the limit is {MAX_CHANNELS}")
    if (hours := (source.frames or 0) / source.rate / 3600) > MAX_HOURS:
        raise AudioError(f"{source.name}: it claims to last {hours:.1f} hours, and the limit is {MAX_HOURS} hours")
    return source


def _open_file(file: Any, name: str, stack: ExitStack) -> Source:
    if is_path := isinstance(file, str):
        if not stat.S_ISREG(os.stat(file).st_mode):
            raise AudioError(f"{name}: this is not a regular file")
        # Python's open() names the cause of a failure, and takes any path; libsndfile's does neither.
        file = stack.enter_context(open(file, "rb", buffering=0))  # noqa: SIM115
    elif not (hasattr(file, "seekable") and file.seekable()):
        file = io.BytesIO(file.read())
    file.seek(0)
    start = file.read(64)
    file.seek(0)
    if not isinstance(start, bytes):
        raise UsageError(f"{name}: open the file in binary mode")
    if not start:
        raise AudioError(f"{name}: it is empty")
    if is_media(start, name):
        return stack.enter_context(open_media(file, name))
    return _SoundFile(stack.enter_context(_Sequential(os.dup(file.fileno()) if is_path else file)), name)


@contextmanager
def open_audio(audio: Audio, sample_rate: float | None = None) -> Iterator[Source]:
    """Open a path, a file object, or an array with its rate. Faults become `AudioError`s that name it."""
    is_path = isinstance(audio, str | os.PathLike)
    if not is_path and not hasattr(audio, "read"):
        if sample_rate is None:
            raise UsageError("an audio array needs its sample_rate")
        yield _check_limits(_Array(audio, sample_rate))
        return
    name = str(audio if is_path else getattr(audio, "name", "the audio file"))
    try:
        with ExitStack() as stack:
            source = _open_file(name if is_path else audio, name, stack)
            if sample_rate not in (None, source.rate):
                raise UsageError(f"{name}: sample_rate is {sample_rate}, but the file is at {source.rate} Hz")
            yield _check_limits(source)
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{name}: it cannot be read as audio ({error.error_string.rstrip('.')})") from None
    except OSError as error:
        raise AudioError(f"{name}: {error.strerror or error}") from None
