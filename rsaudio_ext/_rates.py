"""The rate filters and the local energy, for one block of scale-filtered frames.

Each filter is applied in the frequency domain, where keeping one side of the spectrum is the
Hilbert transform, and folding the spectrum yields the output on a coarse grid at little cost.
Positive bins give the downward direction and negative bins the upward one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._compile import LANES, helper, inlined, kernel
from rsaudio_ext._fft import MAX_SIZE, ROW, fft
from rsaudio_ext._simd import fma, fnma, lane_sum, load, splat, sqrt, store, zeros
from rsaudio_ext.arrays import Floats

Indices = NDArray[np.int64]

_TINY = 1e-30  # keeps the squares of a silence from being denormal


@helper
def _filter(
    spectrum: Floats, size: int, response: Floats, bins: int, points: int, upward: int, order: Indices, out: Floats
) -> None:
    """Multiply by one side of `response` and fold to `points` rows, ready for the forward FFT to invert.

    The upward side's bins come in descending order already. The downward side is conjugated instead.
    """
    stretch = np.uint64(MAX_SIZE // size)
    sign = np.float32(2 * upward - 1)
    for point in range(points):
        x, y = zeros(1), zeros(1)
        k = point
        while k < bins:
            at = order[np.uint64((-k if upward else k) & (size - 1)) * stretch] * ROW
            real, imaginary = response[np.uint64(k) * stretch, 0], response[np.uint64(k) * stretch, 1]
            a, b = load(spectrum, at), load(spectrum, at + LANES) * splat(sign)
            x = fma(b, splat(imaginary), fma(a, splat(real), x))
            y = fnma(a, splat(imaginary), fma(b, splat(real), y))
            k += points
        store(out, point * ROW, x)
        store(out, point * ROW + LANES, y)


@inlined
def _weight(remaining: float) -> float:
    """Midpoint-rule weight of a point with that many steps left in the clip. A last part-step is interpolated."""
    if remaining >= 2:
        return 1.0
    if remaining >= 1:
        return 1 + (remaining - 1) * (2 - remaining) / 2
    return remaining * (1 + remaining) / 2


@helper
def _add_powers(energy: Floats, count: int, gain: float, step: int, remaining: float, sums: Any) -> None:
    s1 = s2 = s3 = s4 = 0.0
    for point in range(count):
        value = gain * energy[point]
        term = _weight(remaining - point) * value
        s1 += term
        s2 += term * value
        s3 += term * value * value
        s4 += term * value * value * value
        energy[point] = 0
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
    order: Indices,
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
    unit = np.float32(1 / size)
    for scale in range(len(group_bounds) - 1):
        for group in range(group_bounds[scale], group_bounds[scale + 1]):
            spectrum = blocks[group]
            fft(spectrum, size, twiddles)
            for rate in range(len(responses)):
                shift = shifts[rate, scale]
                points, per_cell = size >> shift, cell_shift - shift
                count = (rows + (1 << shift) - 1) >> shift
                stretch = MAX_SIZE // points
                for upward in range(2):
                    bins = bandwidths[rate] * size // MAX_SIZE
                    _filter(spectrum, size, responses[rate, shift], bins, points, upward, order, work)
                    fft(work, points, twiddles)
                    slow, total = drift[group, upward], energy[rate, upward]
                    if rate == len(drift_gains):
                        for point in range(count):
                            at = order[((skip >> shift) + point) * stretch] * ROW
                            store(slow, point * ROW, load(work, at) * splat(unit))
                            store(slow, point * ROW + LANES, load(work, at + LANES) * splat(unit))
                        continue
                    drift_gain = splat(drift_gains[rate])
                    pooled = zeros(1)
                    for point in range(count):
                        at = order[np.uint64(((skip >> shift) + point) * stretch)] * ROW
                        x, y = load(work, at) * splat(unit), load(work, at + LANES) * splat(unit)
                        cell = first_cell + (point >> per_cell)
                        if drift_gains[rate] != 0:
                            x = fma(drift_gain, load(slow, cell * ROW), x)
                            y = fma(drift_gain, load(slow, cell * ROW + LANES), y)
                        magnitude = sqrt(fma(x, x, fma(y, y, splat(_TINY))))
                        total[point] += lane_sum(magnitude)
                        if cells.shape[2]:
                            taken = point & ((1 << per_cell) - 1)
                            pooled = pooled + magnitude if taken else magnitude
                            if taken == (1 << per_cell) - 1 or point == count - 1:
                                at = ((2 * rate + upward) * cells.shape[2] + cell) * cells.shape[3] + group * LANES
                                store(cells, at, pooled * splat(1 / (taken + 1)))
                    if group == group_bounds[scale + 1] - 1:
                        gain = 1 / (LANES * (group_bounds[scale + 1] - group_bounds[scale]))
                        step = 1 << shift
                        _add_powers(total, count, gain, step, remaining / step, sums[rate, upward, scale])
