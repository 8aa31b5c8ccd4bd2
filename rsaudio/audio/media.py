"""M4A, AAC, WebM and the like, through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import numpy as np

from rsaudio.errors import AudioError
from rsaudio_ext.arrays import Floats

# Containers that hold their audio themselves. A playlist could name any file or address.
_OPTIONS = {"format_whitelist": "mov,matroska,aac,asf,amr,ogg", "protocol_whitelist": "none"}
_RUN_UP_SECONDS = 1
_BLOCK_FRAMES = 1 << 20


def is_media(start: bytes, name: str) -> bool:
    """By a file's first bytes. Raw AAC may hide behind a tag, so its name counts too."""
    signatures = (b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75", b"#!AMR", b"\xff\xf1", b"\xff\xf9")
    return (
        start[4:8] == b"ftyp"
        or start[28:33] == b"\x7fFLAC"  # in Ogg, which libsndfile does not decode
        or start.startswith(signatures)
        or (start.startswith(b"ID3") and name.lower().endswith(".aac"))
    )


class Media:
    def __init__(self, container: Any, name: str) -> None:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise AudioError(f"{name}: it has no audio track that can be decoded")
        self._container, self._stream, self.name = container, container.streams.audio[0], name
        self.rate: float = self._stream.rate
        self.channels: int = self._stream.layout.nb_channels
        self.frames: int | None = None if container.duration is None else round(container.duration / 1e6 * self.rate)

    def _decoded(self, start: int) -> Iterator[tuple[int, Floats]]:
        """Pieces from a little before `start` on, each with the number of its first frame."""
        import av

        origin, position = 0, None
        if (skipped := start / self.rate - _RUN_UP_SECONDS) > 0:
            origin = next((frame.pts for frame in self._container.decode(self._stream)), 0)
            self._container.seek(origin + int(skipped / self._stream.time_base), stream=self._stream)
        converter = av.AudioResampler("fltp", self._stream.layout, int(self.rate))
        for frame in chain(self._container.decode(self._stream), [None]):
            if position is None:
                position = (
                    round((frame.pts - origin) * self._stream.time_base * self.rate) if frame and skipped > 0 else 0
                )
            for converted in converter.resample(frame):
                yield position, np.asarray(converted.to_ndarray().T, np.float32)
                position += converted.samples

    def blocks(self, start: int, stop: int) -> Iterator[Floats]:
        held, length = [], 0
        for position, piece in self._decoded(start):
            if position >= stop:
                break
            held.append(piece[max(start - position, 0) : stop - position])
            if (length := length + len(held[-1])) >= _BLOCK_FRAMES:
                yield np.concatenate(held)
                held, length = [], 0
        if length:
            yield np.concatenate(held)


@contextmanager
def open_media(file: IO[bytes], name: str) -> Iterator[Media]:
    try:
        import av
    except ImportError:
        raise AudioError(
            f"{name}: this format needs rsaudio's `media` extra, which `pip install av` provides"
        ) from None
    try:
        with av.open(file, "r", options=_OPTIONS, metadata_errors="ignore") as container:
            yield Media(container, name)
    except av.FFmpegError as error:
        raise AudioError(f"{name}: it cannot be read as audio ({error.strerror})") from None
