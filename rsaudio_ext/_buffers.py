"""Aligned arrays, and scratch space that each thread keeps between calls."""

import math
import threading

import numpy as np
from numpy.typing import ArrayLike

from rsaudio_ext.arrays import Floats

_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    padded = np.zeros(size + _CACHE_LINE // 4, np.float32)
    start = -padded.ctypes.data % _CACHE_LINE // 4
    return padded[start : start + size].reshape(shape)


def aligned(values: ArrayLike) -> Floats:
    result = aligned_zeros(*np.shape(values))
    result[...] = values
    return result


def plain(signal: Floats) -> Floats:
    """The one array type that kernels are compiled for; any other would compile them again."""
    return np.require(signal, np.float32, ["C", "A", "W"])


_thread = threading.local()


def scratch(name: str, *shape: int) -> Floats:
    """This thread's buffer of that name, holding stale values. Fresh pages would cost a third of the run time."""
    buffers: dict[str, Floats] = _thread.__dict__
    size = math.prod(shape)
    if name not in buffers or buffers[name].size < size:
        buffers[name] = aligned_zeros(size)
    return buffers[name][:size].reshape(shape)
