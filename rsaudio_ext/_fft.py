"""An in-place FFT down the rows of a buffer, one independent transform per lane.

Library FFTs vectorise within a transform and spend their time shuffling and transposing. Here a
row is a vector of real parts and a vector of imaginary parts, so no lane ever meets another.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._buffers import aligned
from rsaudio_ext._compile import LANES, helper, inlined
from rsaudio_ext._simd import fma, fnma, load, splat, store
from rsaudio_ext.arrays import Floats

#: Floats per row.
ROW = 2 * LANES
MAX_BITS = 12
MAX_SIZE = 1 << MAX_BITS

_CACHED_ROWS = 4096 // ROW  # 16 kB


def _bit_reversed(bits: int) -> NDArray[np.uint16]:
    return np.arange(1 << bits, dtype=np.uint16).reshape([2] * bits).T.ravel()


#: Bin `k` of a transform of `size` rows lands in row `ROW_OF_BIN[size + k]`.
ROW_OF_BIN = np.concatenate([_bit_reversed(bits) for bits in (0, *range(MAX_BITS + 1))])


def _twiddles() -> Floats:
    # Splitting z**n - w**4 into four factors needs w, w**2 and w**3: one set per block, at any size.
    turns = _bit_reversed(MAX_BITS)[: MAX_SIZE // 4] / (4 * MAX_SIZE)
    return aligned(np.exp(-2j * np.pi * np.outer(turns, [1, 2, 3])).view(np.float64))


TWIDDLES = _twiddles()


@inlined
def times(rows: Floats, index: Any, real: Any, imaginary: Any) -> Any:
    """The row at `index` times a complex number."""
    x, y = load(rows, index), load(rows, index + LANES)
    return fnma(y, imaginary, x * real), fma(x, imaginary, y * real)


@helper
def _radix4(rows: Floats, first: Any, count: int, size: int, twiddles: Floats) -> None:
    """Split `count` blocks of `size` rows into quarters, from block number `first` on."""
    quarter = size // 4 * ROW
    for block in range(np.uint64(first), np.uint64(first + count)):
        w1x, w1y = splat(twiddles[block, 0]), splat(twiddles[block, 1])
        w2x, w2y = splat(twiddles[block, 2]), splat(twiddles[block, 3])
        w3x, w3y = splat(twiddles[block, 4]), splat(twiddles[block, 5])
        a = np.int64(block) * 4 * quarter
        stop = a + quarter
        while a < stop:
            b, c, d = a + quarter, a + 2 * quarter, a + 3 * quarter
            ax, ay = load(rows, a), load(rows, a + LANES)
            bx, by = times(rows, b, w1x, w1y)
            cx, cy = times(rows, c, w2x, w2y)
            dx, dy = times(rows, d, w3x, w3y)
            px, py, qx, qy = ax + cx, ay + cy, ax - cx, ay - cy
            rx, ry, sx, sy = bx + dx, by + dy, bx - dx, by - dy
            store(rows, a, px + rx)
            store(rows, a + LANES, py + ry)
            store(rows, b, px - rx)
            store(rows, b + LANES, py - ry)
            store(rows, c, qx + sy)
            store(rows, c + LANES, qy - sx)
            store(rows, d, qx - sy)
            store(rows, d + LANES, qy + sx)
            a += ROW


@helper
def _radix2(rows: Floats, first: Any, count: int, size: int, twiddles: Floats) -> None:
    half = size // 2 * ROW
    for block in range(first, first + count):
        real, imaginary = splat(twiddles[block, 2]), splat(twiddles[block, 3])
        for a in range(2 * half * block, 2 * half * block + half, ROW):
            ax, ay = load(rows, a), load(rows, a + LANES)
            bx, by = times(rows, a + half, real, imaginary)
            store(rows, a, ax + bx)
            store(rows, a + LANES, ay + by)
            store(rows, a + half, ax - bx)
            store(rows, a + half + LANES, ay - by)


@helper
def finish_fft(rows: Floats, size: int, block: int, twiddles: Floats) -> None:
    """Transform `size` rows, a power of two up to `MAX_SIZE`, leaving the bins in bit-reversed order.

    `block` is `size`, or half of it if the halves already hold their sum and their difference.
    """
    while block > _CACHED_ROWS:
        _radix4(rows, np.int64(0), size // block, block, twiddles)
        block //= 4
    for outer in range(size // block):
        count, inner = 1, block
        if block & 0xAAAA:
            _radix2(rows, outer, count, inner, twiddles)
            count, inner = 2, block // 2
        while inner > 1:
            _radix4(rows, outer * count, count, inner, twiddles)
            count *= 4
            inner //= 4
