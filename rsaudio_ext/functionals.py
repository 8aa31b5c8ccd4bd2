"""Smoothing, derivatives and statistics of contours, which are the rows of an array."""

import math

import numpy as np

from rsaudio_ext._compile import kernel
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import FUNCTIONALS

SMOOTHING = np.full(3, 1 / 3, np.float32)
#: The slope of a line through five frames.
DERIVATIVE = np.array([-0.2, -0.1, 0, 0.1, 0.2], np.float32)

_PLAIN = FUNCTIONALS.index("q1")


@kernel
def _filter(contours: Floats, taps: Floats, padded: Floats, out: Floats) -> None:
    reach, count = len(taps) // 2, contours.shape[1]
    for row in range(len(contours)):
        for n in range(count):
            padded[reach + n], out[row, n] = contours[row, n], 0
        for n in range(reach):
            padded[n], padded[reach + count + n] = contours[row, 0], contours[row, count - 1]
        for tap in range(len(taps)):
            shifted, weight = padded[tap:], taps[tap]
            for n in range(count):
                out[row, n] += weight * shifted[n]


def filtered(contours: Floats, taps: Floats) -> Floats:
    """Each row through centred taps, with its ends repeated."""
    out = np.empty(contours.shape, np.float32)
    _filter(np.ascontiguousarray(contours), taps, np.empty(contours.shape[1] + len(taps), np.float32), out)
    return out


@kernel
def _moments(contours: Floats, relative: bool, out: Floats) -> None:
    count = contours.shape[1]
    middle, span = (count - 1) / 2, max(count - 1, 1) if relative else 1
    for row in range(len(contours)):
        values = contours[row]
        total, lowest, highest = 0.0, 0, 0
        least = most = values[0]
        for n in range(count):
            total += values[n]
            if values[n] < least:
                least, lowest = values[n], n
            if values[n] > most:
                most, highest = values[n], n
        mean = total / count
        m2 = m3 = m4 = trend = 0.0
        for n in range(count):
            deviation = values[n] - mean
            m2 += deviation**2
            m3 += deviation**3
            m4 += deviation**4
            trend += deviation * (np.int32(n) - middle)
        variance, slope = m2 / count, trend / max(count * (count * count - 1.0) / 12, 0.5)
        varies = variance > 1e-12 * (mean * mean + 1e-6)
        out[row, 0], out[row, 1] = mean, math.sqrt(variance)
        out[row, 2] = m3 / count / (variance * math.sqrt(variance)) if varies else 0
        out[row, 3] = m4 / count / variance**2 if varies else 0
        out[row, 4], out[row, 5], out[row, 6] = least, most, most - least
        out[row, 7], out[row, 8] = lowest / span, highest / span
        out[row, 9], out[row, 10], out[row, 11] = slope, mean - slope * middle, max(m2 - slope * trend, 0) / count


@kernel
def _spread(contours: Floats, ordered: Floats, out: Floats) -> None:
    count = contours.shape[1]
    for row in range(len(contours)):
        values, mean, least = contours[row], out[row, 0], out[row, 4]
        for quarter in range(3):
            place = (count - 1) * (quarter + 1) / 4
            below, above = ordered[row, int(place)], ordered[row, math.ceil(place)]
            out[row, _PLAIN + quarter] = below + (place - int(place)) * (above - below)
        q1, q2, q3 = out[row, _PLAIN], out[row, _PLAIN + 1], out[row, _PLAIN + 2]
        out[row, _PLAIN + 3], out[row, _PLAIN + 4], out[row, _PLAIN + 5] = q2 - q1, q3 - q2, q3 - q1
        # The contour above its minimum is a mass over time.
        crossings, mass, moment = 0, 1e-30, 0.0
        for n in range(count):
            mass += values[n] - least
            moment += (values[n] - least) * (np.int32(n) + 0.5)
        later = values[1:]
        for n in range(count - 1):
            crossings += (values[n] < mean) != (later[n] < mean)
        out[row, _PLAIN + 6], out[row, _PLAIN + 7] = crossings / count, moment / mass / count
        n, passed = 0, 0.0
        for column, share in enumerate((0.25, 0.75, 0.95)):
            while n < count and passed < share * mass:
                passed += values[np.uint64(n)] - least
                n += 1
            out[row, _PLAIN + 8 + column] = n / count


def functionals(contours: Floats, *, complete: bool) -> Floats:
    """(contour, `FUNCTIONALS`), positions from 0 to 1; if not `complete`, the first twelve, positions in frames."""
    out = np.empty((len(contours), len(FUNCTIONALS) if complete else _PLAIN), np.float32)
    _moments(contours, complete, out)
    if complete:
        _spread(contours, np.sort(contours), out)
    return out
