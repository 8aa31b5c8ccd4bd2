"""Cutting a long recording into windows."""

import math
from dataclasses import dataclass

from rsaudio.audio.reading import MIN_SECONDS
from rsaudio.errors import UsageError

MIN_HOP_SECONDS = 0.01


@dataclass(frozen=True)
class Windows:
    length: float
    hop: float

    @classmethod
    def of(cls, window: float | None, hop: float | None) -> "Windows | None":
        """From the options, in seconds. The hop is the window by default."""
        if window is None:
            if hop is not None:
                raise UsageError("a hop needs a window")
            return None
        hop = window if hop is None else hop
        if not (MIN_SECONDS <= window < math.inf and MIN_HOP_SECONDS <= hop < math.inf):
            raise UsageError(f"a window lasts {MIN_SECONDS} s or more, and a hop {MIN_HOP_SECONDS} s or more")
        return cls(window, hop)

    def spans(self, start: float, stop: float) -> list[tuple[float, float]]:
        """Every whole window, and a last short one if they leave out half a window or more."""
        if stop - start <= self.length:
            return [(start, stop)]
        whole = math.floor((stop - start - self.length) / self.hop + 1e-6) + 1
        starts = [start + number * self.hop for number in range(whole + 1)]
        if stop - max(starts[-1], starts[-2] + self.length) < max(self.length / 2, MIN_SECONDS):
            starts.pop()
        return [(round(first, 6), min(round(first + self.length, 6), stop)) for first in starts]
