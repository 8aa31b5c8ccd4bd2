"""Pitch epochs, found by matching each glottal cycle's waveform to the next; and jitter and shimmer from them."""

import math

import numpy as np

from rsaudio_ext._buffers import plain
from rsaudio_ext._compile import helper, kernel
from rsaudio_ext.arrays import Floats
from rsaudio_ext.pitch import PEAK_REACH, refine_peak

_SEARCH = 0.2  # of the period, either way
_LEAST_MATCH = 0.3
_SMOOTHING = np.array([0.25, 0.5, 0.25], np.float32)  # what lies near the Nyquist frequency cannot be interpolated


@helper
def _match(signal: Floats, start: int, lag: int, width: int) -> float:
    """The correlation of `width` samples with those `lag` later."""
    here, later = signal[start:], signal[start + lag :]
    product, first, second = np.float32(0), np.float32(1e-15), np.float32(1e-15)
    for n in range(width):
        product += here[n] * later[n]
        first += here[n] * here[n]
        second += later[n] * later[n]
    return float(product / math.sqrt(np.float64(first) * second))


@helper
def _strength(signal: Floats, start: int, width: int) -> float:
    total = 1e-20
    for n in range(start, start + width):
        total += signal[n] * signal[n]
    return math.sqrt(total)


@helper
def _peak(signal: Floats, start: int, width: int) -> int:
    peak = start
    for n in range(start, start + width):
        if abs(signal[n]) > abs(signal[peak]):
            peak = n
    return peak


@kernel
def _follow(signal: Floats, rate: int, hop: int, pitch: Floats, matches: Floats, sums: Floats) -> None:
    """Add each cycle's count, period, jitter and shimmer to the frames that it overlaps."""
    epoch, last_period = hop // 4, 0.0
    while epoch < hop * len(pitch):
        frame = epoch // hop
        if pitch[frame] == 0:
            epoch, last_period = (frame + 1) * hop, 0.0
            continue
        expected = rate / pitch[frame]
        lead = int(_SEARCH * expected) + 1
        shortest, longest = int(expected) - lead, int(expected) + lead
        width = shortest
        if epoch + 3 * longest >= len(signal):
            break
        if last_period == 0:
            epoch = _peak(signal, epoch, int(expected))
        start, best = max(epoch - lead, 0), shortest
        for lag in range(shortest - PEAK_REACH, longest + PEAK_REACH + 1):
            matches[lag] = _match(signal, start, lag, width)
            if shortest < lag <= longest and matches[lag] > matches[best]:
                best = lag
        if matches[best] < _LEAST_MATCH or matches[best] <= max(matches[best - 1], matches[best + 1]):
            epoch, last_period = epoch + int(expected), 0.0
            continue
        period = refine_peak(matches, best)[0]
        before, after = _strength(signal, start, width), _strength(signal, start + best, width)
        for covered in range(max(frame - 1, 0), min((epoch + best) // hop + 1, len(pitch)) if last_period else 0):
            sums[0, covered] += 1
            sums[1, covered] += 1000 * period / rate
            sums[2, covered] += 2 * abs(period - last_period) / (period + last_period)
            sums[3, covered] += 2 * abs(after - before) / (after + before)
        epoch, last_period = epoch + best, period


def cycle_contours(signal: Floats, sample_rate: int, hop: int, pitch: Floats) -> Floats:
    """Rows of the ms between epochs, jitter and shimmer, for `pitch` in Hz every `hop` samples; 0 without cycles.

    Jitter and shimmer are the mean change from one cycle to the next, as shares of period and of RMS amplitude.
    """
    sums = np.zeros((4, len(pitch)), np.float32)
    smooth = np.convolve(signal, _SMOOTHING, "same")
    _follow(plain(smooth), sample_rate, hop, plain(pitch), np.empty(sample_rate // 20, np.float32), sums)
    return np.asarray(sums[1:] / np.maximum(sums[0], 1), np.float32)
