"""The scale filters, evaluated at a few positions along the channel axis.

Each scale's output is narrow-band, so its magnitude can be averaged over far fewer positions than
there are channels. The filters are mirror-symmetric: a position and its mirror image come from
the sums and differences of mirrored channels, at half the arithmetic. A group is `LANES // 2`
neighbouring positions interleaved with their mirror images, and reads only the channels it reaches.
"""

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._buffers import aligned, scratch
from rsaudio_ext._compile import LANES, kernel
from rsaudio_ext._fft import ROW
from rsaudio_ext._simd import (
    fma,
    interleave_high,
    interleave_low,
    keep_rolled,
    load,
    load_rows,
    reverse,
    splat_pairs,
    store,
    store_rows,
    swap_pairs,
    zeros,
)
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, SCALES, scale_matrix

_POSITION_COUNTS = (16, 16, 32, 48, 64)
_NEGLIGIBLE = 1e-3  # of a filter's largest weight
_HALF = CHANNELS // 2
_ACCUMULATORS = 12 if LANES == 8 else 24  # three quarters of the registers
_TILE = _ACCUMULATORS // 2


def _lower_positions(count: int) -> NDArray[np.float64]:
    return (np.arange(count // 2) + 0.5) * CHANNELS / count - 0.5


def _with_mirrors(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.column_stack([positions, CHANNELS - 1 - positions]).ravel()


#: For each column of the output: its place on the channel axis, and the index of its scale.
POSITIONS = np.concatenate([_with_mirrors(_lower_positions(count)) for count in _POSITION_COUNTS])
SCALE_OF_POSITION = np.repeat(np.arange(len(SCALES)), _POSITION_COUNTS)
GROUPS = len(POSITIONS) // LANES
#: The groups of scale `s` are `GROUP_BOUNDS[s]` up to `GROUP_BOUNDS[s + 1]`.
GROUP_BOUNDS = np.cumsum([0, *_POSITION_COUNTS]) // LANES


def _weights() -> tuple[Floats, NDArray[np.int64]]:
    """The weight vectors in the order of use, and the channels that each group reads."""
    vectors, reaches = [], []
    for scale, count in zip(SCALES, _POSITION_COUNTS, strict=True):
        matrix = scale_matrix(scale, _lower_positions(count))
        lower, upper = matrix[:_HALF], matrix[: _HALF - 1 : -1]
        folded = np.stack([lower + upper, lower - upper], axis=-1).reshape(_HALF, -1, LANES) / 2
        for group in folded.transpose(1, 0, 2):
            reached = np.flatnonzero(np.abs(group).max(axis=1) > _NEGLIGIBLE * np.abs(folded).max())
            reaches.append((reached[0], reached[-1] + 1))
            vectors.append(np.hstack([group.real, group.imag])[reached[0] : reached[-1] + 1])
    return aligned(np.concatenate(vectors)), np.array(reaches, np.int64)


_WEIGHTS, _REACHES = _weights()
_SIGNS = aligned([np.resize([1, -1], LANES), np.ones(LANES), np.resize([1, -1], LANES)])


@kernel
def _filter_scales(
    frames: Floats,
    start: int,
    size: int,
    weights: Floats,
    reaches: NDArray[np.int64],
    signs: Floats,
    panel: Floats,
    shared: Floats,
    follows: bool,
    out: Floats,
) -> None:
    group_stride, overlap = out.shape[1] * ROW, shared.shape[1]
    first, stop = overlap if follows else max(-start, 0), min(size, len(frames) - start)
    for row in range(first, stop, _TILE):
        for t in range(min(_TILE, stop - row)):
            at = (start + row + t) * CHANNELS
            for channel in range(0, _HALF, LANES):
                low, high = load(frames, at + channel), load(frames, at + CHANNELS - LANES - channel)
                even, odd = low + reverse(high, high), low - reverse(high, high)
                store(panel, t * CHANNELS + 2 * channel, interleave_low(even, odd))
                store(panel, t * CHANNELS + 2 * channel + LANES, interleave_high(even, odd))
        weight = 0
        for group in range(len(reaches)):
            total = zeros(_ACCUMULATORS)
            for channel in range(reaches[group, 0], reaches[group, 1]):
                pairs = splat_pairs(panel, 2 * channel, CHANNELS, _TILE)
                total = fma(pairs, load_rows(weights, weight, LANES, 2), total)
                weight += ROW
                keep_rolled()
            # Lanes hold (even, odd). The position is their sum, its mirror the conjugate of their difference.
            own, other = load_rows(signs, 0, LANES, 2), load_rows(signs, LANES, LANES, 2)
            store_rows(out, group * group_stride + row * ROW, LANES, fma(total, own, swap_pairs(total, total) * other))
    for group in range(len(out)):
        own_rows, own_shared = out[group], shared[group]
        for at in range(0, first * ROW, LANES):
            store(own_rows, at, load(own_shared, at) if follows else zeros(1))
        for at in range(stop * ROW, size * ROW, LANES):
            store(own_rows, at, zeros(1))
        for at in range(0, overlap * ROW, LANES):
            store(own_shared, at, load(own_rows, (size - overlap) * ROW + at))


def filter_scales(frames: Floats, start: int, size: int, overlap: int = 0, follows: bool = False) -> Floats:
    """Filter `size` frames from `start` on, taking zeros outside `frames`. Returns scratch: (group, row, ROW).

    The last `overlap` rows are kept, and are the first rows of a next call that `follows`.
    """
    out, shared = scratch("scales", GROUPS, size + _TILE, ROW), scratch("overlap", GROUPS, overlap, ROW)
    panel = scratch("panel", _TILE, CHANNELS)
    _filter_scales(frames, start, size, _WEIGHTS, _REACHES, _SIGNS, panel, shared, follows, out)
    return out
