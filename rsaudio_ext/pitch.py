"""A pitch tracker: peaks of the normalised cross-correlation, joined by dynamic programming.

The costs of the path follow Boersma (1993), "Accurate short-term analysis of the fundamental
frequency and the harmonics-to-noise ratio of a sampled sound".
"""

import math

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._buffers import plain, scratch
from rsaudio_ext._compile import LANES, helper, inlined, kernel
from rsaudio_ext._simd import fma, keep_rolled, load, load_rows, splat, sqrt, store, store_rows, zeros
from rsaudio_ext.arrays import Floats

#: Frames per second.
PITCH_RATE = 100

_STEPS_PER_WINDOW = 3
_CANDIDATES = 6  # the first is "unvoiced"
_TILE = 9
_VOICING = 0.5
_OCTAVE_COST = 0.04
_JUMP_COST = 0.35
_SWITCH_COST = 0.14
_HIGH_PASS_HZ = 70
_HALFWAY = (0.6295, -0.1973, 0.1116, -0.0680, 0.0321, -0.0079)  # a least-squares interpolator
PEAK_REACH = len(_HALFWAY)


@helper
def _correlate(signal: Floats, start: int, step: int, out: Floats) -> None:
    """Row 0: products of `step` samples with each lag of themselves. Row 1: each lag's energy."""
    lags = out.shape[1]
    for lag in range(0, lags, _TILE * LANES):
        total = zeros(_TILE)
        for n in range(start, start + step):
            total = fma(load_rows(signal, n + lag, LANES, _TILE), splat(signal[np.uint64(n)]), total)
            keep_rolled()
        store_rows(out, lag, LANES, total)
    energy = np.float64(out[0, 0])
    for lag in range(lags):
        out[1, lag] = abs(energy)
        leaving, entering = signal[np.uint64(start + lag)], signal[np.uint64(start + lag + step)]
        energy += entering * entering - leaving * leaving


@inlined
def _halfway(r: Floats, lag: int) -> float:
    """`r` between this lag and the next."""
    total = 0.0
    for reach, weight in enumerate(_HALFWAY):
        total += weight * (r[np.uint64(lag - reach)] + r[np.uint64(lag + 1 + reach)])
    return total


@helper
def refine_peak(r: Floats, lag: int) -> tuple[float, float]:
    """The place and the height, at most 1, of a correlation's peak near `lag`. Reads `PEAK_REACH` lags either way.

    A parabola through whole lags falls short of a sharp peak, and would favour a multiple of it.
    """
    centre, before, here, after = 0.0, _halfway(r, lag - 1), float(r[lag]), _halfway(r, lag)
    if before > max(here, after):
        centre, before, here, after = -0.5, r[lag - 1], before, here
    elif after > here:
        centre, before, here, after = 0.5, here, after, r[lag + 1]
    shift = 0.5 * (before - after) / (before - 2 * here + after - 1e-12)
    return lag + centre + shift / 2, min(here - 0.25 * (before - after) * shift, 1.0)


@helper
def _pick_peaks(r: Floats, shortest: int, longest: int, found: Floats) -> None:
    """Keep the best peaks of `r` in `found`, as (log2 lag, correlation, score)."""
    for lag in range(shortest, longest + 1):
        before, here, after = r[np.uint64(lag - 1)], r[np.uint64(lag)], r[np.uint64(lag + 1)]
        if (here > 0.25) & (here > before) & (here >= after):
            period, height = refine_peak(r, lag)
            octave = math.log2(period)
            score = height + _OCTAVE_COST * (math.log2(longest) - octave)
            weakest = 1
            for slot in range(2, _CANDIDATES):
                if found[slot, 2] < found[weakest, 2]:
                    weakest = slot
            if score > found[weakest, 2]:
                found[weakest, 0], found[weakest, 1], found[weakest, 2] = octave, height, score


@kernel
def _track(
    signal: Floats,
    gain: float,
    rate: int,
    shortest: int,
    longest: int,
    quiet: float,
    filtered: Floats,
    steps: Floats,
    r: Floats,
    found: Floats,
    came_from: NDArray[np.uint8],
    out: Floats,
) -> None:
    step, lags = rate // PITCH_RATE, len(r)
    # The delay centres a window, and its copy at a typical lag, on the middle of the frame.
    delay = step + step // 4
    leak = math.exp(-2 * math.pi * _HIGH_PASS_HZ / rate)
    previous = passed = 0.0
    for n in range(len(filtered)):
        sample = gain * signal[n - delay] if delay <= n < delay + len(signal) else 0.0
        passed = leak * passed + (sample - previous + 1e-15)
        previous = sample
        filtered[n] = passed

    for frame in range(1 - _STEPS_PER_WINDOW, len(found)):
        newest = frame + _STEPS_PER_WINDOW - 1
        _correlate(filtered, newest * step, step, steps[newest % _STEPS_PER_WINDOW])
        if frame < 0:
            continue
        energy = steps[0, 0, 0] + steps[1, 0, 0] + steps[2, 0, 0]
        for slot in range(_CANDIDATES):
            found[frame, slot, 0], found[frame, slot, 1], found[frame, slot, 2] = 0, 0, -1e3 if slot else _VOICING
        if energy > quiet * step * _STEPS_PER_WINDOW:
            for lag in range(0, lags, LANES):
                product = load(steps, lag) + load(steps, 2 * lags + lag) + load(steps, 4 * lags + lag)
                lagged = load(steps, lags + lag) + load(steps, 3 * lags + lag) + load(steps, 5 * lags + lag)
                store(r, lag, product / sqrt(fma(lagged, splat(energy), splat(1e-4 * energy * energy))))
            _pick_peaks(r, shortest, longest, found[frame])
        for slot in range(_CANDIDATES if frame else 0):
            best = -np.inf
            for earlier in range(_CANDIDATES):
                cost = _JUMP_COST * abs(found[frame, slot, 0] - found[frame - 1, earlier, 0])
                if (slot == 0) != (earlier == 0):
                    cost = _SWITCH_COST
                if found[frame - 1, earlier, 2] - cost > best:
                    best, came_from[frame, slot] = found[frame - 1, earlier, 2] - cost, earlier
            # Totals are kept relative to the unvoiced path, so that float32 holds them at any length.
            found[frame, slot, 2] += best - found[frame - 1, 0, 2]

    slot = 0
    for other in range(_CANDIDATES):
        if found[-1, other, 2] > found[-1, slot, 2]:
            slot = other
    for frame in range(len(found) - 1, -1, -1):
        out[0, frame] = rate * math.exp(-math.log(2) * found[frame, slot, 0]) if slot else 0
        out[1, frame] = found[frame, slot, 1]
        for other in range(_CANDIDATES if slot == 0 else 0):
            out[1, frame] = max(out[1, frame], found[frame, other, 1])
        slot = came_from[frame, slot]


def track_pitch(
    signal: Floats, sample_rate: int, *, lowest: float = 60, highest: float = 600, gain: float = 1, quiet: float = 1e-12
) -> Floats:
    """Two rows with a value every 10 ms: F0 in Hz (0 where unvoiced), and the correlation at that period.

    Frames in which `gain * signal` has no more power than `quiet` are unvoiced.
    """
    step = sample_rate // PITCH_RATE
    frames = max(len(signal) // step, 1)
    longest = int(sample_rate / lowest)
    lags = -(-(longest + 1 + PEAK_REACH) // (_TILE * LANES)) * _TILE * LANES
    out = np.empty((2, frames), np.float32)
    _track(
        plain(signal),
        float(gain),
        sample_rate,
        max(math.ceil(sample_rate / highest), PEAK_REACH),
        longest,
        float(quiet),
        scratch("pitch signal", (frames + _STEPS_PER_WINDOW) * step + lags),
        scratch("pitch steps", _STEPS_PER_WINDOW, 2, lags),
        scratch("pitch correlation", lags),
        scratch("pitch candidates", frames, _CANDIDATES, 3),
        np.zeros((frames, _CANDIDATES), np.uint8),
        out,
    )
    return out
