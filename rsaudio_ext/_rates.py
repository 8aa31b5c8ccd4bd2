"""The rate filters and the local energy, for one block of scale-filtered frames.

Each filter is applied in the frequency domain, where keeping one side of the spectrum is the
Hilbert transform, and folding the spectrum yields the output on a coarse grid at little cost.
Positive bins give the downward direction and negative bins the upward one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._compile import LANES, helper, inlined, kernel
from rsaudio_ext._fft import ROW, finish_fft
from rsaudio_ext._simd import fma, fnma, keep_rolled, lane_sum, load, load_rows, splat, sqrt, store, store_rows, zeros
from rsaudio_ext.arrays import Floats

Indices = NDArray[np.int64]
Rows = NDArray[np.uint16]

_TINY = 1e-30  # keeps the squares of a silence from being denormal


@inlined
def _fold(spectrum: Floats, size: int, response: Floats, bins: int, points: int, order: Rows, point: int) -> Any:
    """The sum of the filtered bins that alias to `point`, on each side of the spectrum.

    The forward FFT will invert both: the upward side's bins come in descending order, and the
    downward side is conjugated.
    """
    stretch = 2 * len(response) // size
    down_x = down_y = up_x = up_y = zeros(1)
    k = point
    while k < bins:
        real, imaginary = splat(response[np.uint64(k * stretch), 0]), splat(response[np.uint64(k * stretch), 1])
        at = np.int64(order[np.uint64(size + k)]) * ROW
        x, y = load(spectrum, at), load(spectrum, at + LANES)
        down_x, down_y = fnma(y, imaginary, fma(x, real, down_x)), fnma(x, imaginary, fnma(y, real, down_y))
        at = np.int64(order[np.uint64(size + (-k & (size - 1)))]) * ROW
        x, y = load(spectrum, at), load(spectrum, at + LANES)
        up_x, up_y = fma(y, imaginary, fma(x, real, up_x)), fnma(x, imaginary, fma(y, real, up_y))
        k += points
    return down_x, down_y, up_x, up_y


@inlined
def _store_halves(out: Floats, at: int, half: int, low: Any, high: Any) -> None:
    store(out, at, low + high)
    store(out, at + half, low - high)


@helper
def _filter(spectrum: Floats, size: int, response: Floats, bins: int, points: int, order: Rows, out: Floats) -> None:
    """Filter and fold the spectrum to `points` rows of `out[direction]`, and take the FFT's first step on the way."""
    half, upward = points // 2 * ROW, out.shape[1] * ROW
    for point in range(points // 2):
        low = _fold(spectrum, size, response, bins, points, order, point)
        high = _fold(spectrum, size, response, bins, points, order, point + points // 2)
        _store_halves(out, point * ROW, half, low[0], high[0])
        _store_halves(out, point * ROW + LANES, half, low[1], high[1])
        _store_halves(out, upward + point * ROW, half, low[2], high[2])
        _store_halves(out, upward + point * ROW + LANES, half, low[3], high[3])
        keep_rolled()


@helper
def _add_magnitudes(
    rows: Floats,
    order: Rows,
    skip: int,
    count: int,
    per_cell: int,
    drift: Floats,
    gain: float,
    total: Floats,
    is_first: bool,
) -> None:
    """Replace the real part of `count` points by their magnitudes, and add those to `total`, or start it.

    It goes through the rows as they lie, since time order would miss the cache at every step.
    """
    for row in range(len(order)):
        point = np.int64(order[row]) - skip
        if np.uint64(point) >= np.uint64(count):
            continue
        x, y = load(rows, row * ROW), load(rows, row * ROW + LANES)
        if gain != 0:
            cell = (point >> per_cell) * ROW
            x, y = fma(splat(gain), load(drift, cell), x), fma(splat(gain), load(drift, cell + LANES), y)
        magnitude = sqrt(fma(x, x, fma(y, y, splat(_TINY))))
        store(rows, row * ROW, magnitude)
        store(total, row * LANES, magnitude if is_first else load(total, row * LANES) + magnitude)


@helper
def _pool(rows: Floats, order: Rows, per_cell: int, gain: float, cells: Floats, at: int) -> None:
    """Write each cell's mean magnitude into a column of `cells`."""
    for first in range(0, len(order), 1 << per_cell):
        stop = min(first + (1 << per_cell), len(order))
        total = zeros(1)
        for point in range(first, stop):
            total = total + load(rows, np.int64(order[np.uint64(point)]) * ROW)
            keep_rolled()
        store(cells, at, total * splat(np.float32(gain) / np.float32(stop - first)))
        at += cells.shape[1]


@inlined
def _weight(remaining: float) -> float:
    """Midpoint-rule weight of a point with that many steps left in the clip. A last part-step is interpolated."""
    if remaining >= 2:
        return 1.0
    if remaining >= 1:
        return 1 + (remaining - 1) * (2 - remaining) / 2
    return remaining * (1 + remaining) / 2


@helper
def _add_powers(energy: Floats, order: Rows, gain: float, step: int, remaining: float, sums: Any) -> None:
    s1 = s2 = s3 = s4 = 0.0
    for point in range(len(order)):
        value = gain * lane_sum(load(energy, np.int64(order[point]) * LANES))
        term = _weight(remaining - point) * value
        s1 += term
        s2 += term * value
        s3 += term * value * value
        s4 += term * value * value * value
    sums[0] += step * s1
    sums[1] += step * s2
    sums[2] += step * s3
    sums[3] += step * s4


@kernel
def filter_rates(
    blocks: Floats,
    size: int,
    skip: int,
    rows: int,
    remaining: float,
    group_bounds: Indices,
    responses: Floats,
    bandwidths: Indices,
    shifts: Indices,
    cell_shift: int,
    first_cell: int,
    drift_gains: Floats,
    drift: Floats,
    order: Rows,
    twiddles: Floats,
    work: Floats,
    energy: Floats,
    sums: Any,
    cells: Floats,
) -> None:
    """Filter `blocks` (group, row, ROW), and gather the local energy of `rows` rows from `skip` on.

    responses: (filter, shift, bin, 2), with `bandwidths[filter]` bins that matter.
    shifts: (filter, scale); the grid has a point every `2**shift` rows, and a cell is `2**cell_shift` rows.
    remaining: rows from `skip` to the end of the clip.
    drift: (group, direction, cell, ROW), added to each output at its `drift_gains`. A filter past the
        last of those gains writes the drift instead.
    sums: (filter, direction, scale, 4), gains the first four power sums of P.
    cells: (filter, direction, cell, position), gets the mean local energy; may have no cells.
    """
    for scale in range(len(group_bounds) - 1):
        first_group, stop_group = group_bounds[scale], group_bounds[scale + 1]
        for group in range(first_group, stop_group):
            finish_fft(blocks[group], size, size, twiddles)
            for rate in range(len(responses)):
                shift = shifts[rate, scale]
                step, points, per_cell = 1 << shift, size >> shift, cell_shift - shift
                count = (rows + step - 1) >> shift
                every = order[points : 2 * points]
                kept = every[skip >> shift :][:count]
                bins = bandwidths[rate] * size // (2 * responses.shape[2])
                _filter(blocks[group], size, responses[rate, shift], bins, points, order, work)
                for direction in range(2):
                    output, slow, total = work[direction], drift[group, direction], energy[rate, direction]
                    finish_fft(output, points, points // 2, twiddles)
                    if rate == len(drift_gains):
                        for point in range(count):
                            row = load_rows(output, np.int64(kept[point]) * ROW, LANES, 2)
                            store_rows(slow, point * ROW, LANES, row * splat(1 / size))
                        continue
                    drift_gain = drift_gains[rate] * size
                    _add_magnitudes(
                        output,
                        every,
                        skip >> shift,
                        count,
                        per_cell,
                        slow[first_cell:],
                        drift_gain,
                        total,
                        group == first_group,
                    )
                    if cells.shape[2]:
                        at = first_cell * cells.shape[3] + group * LANES
                        _pool(output, kept, per_cell, 1 / size, cells[rate, direction], at)
                    if group == stop_group - 1:
                        gain = 1 / (size * LANES * (stop_group - first_group))
                        _add_powers(total, kept, gain, step, remaining / step, sums[rate, direction, scale])
