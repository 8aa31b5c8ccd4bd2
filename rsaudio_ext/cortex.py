"""Signal to the statistics of the cortical local energy, without the four-dimensional output.

A recording is taken in stretches of up to 25 s. In each, the slow rates (2 to 16 Hz) are filtered
at 125 frames a second in one well-padded FFT, and the fast rates at 2,000 in short blocks.

A rate filter passes a little of 0 Hz, so its one-sided spectrum has a step there, and its response
a tail far longer than a block. That part, the drift, is the same for every fast rate. It is taken
out of their filters, computed once with the slow rates, and added back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._buffers import aligned, scratch
from rsaudio_ext._compile import LANES, kernel
from rsaudio_ext._fft import MAX_SIZE, ROW, ROW_OF_BIN, TWIDDLES
from rsaudio_ext._rates import filter_rates
from rsaudio_ext._simd import store_rows
from rsaudio_ext.arrays import Floats, Samples
from rsaudio_ext.cochlea import TILE, spectrogram, weighted_rows
from rsaudio_ext.filters import CHANNELS, FRAME_RATE, RATES, SCALES, rate_response
from rsaudio_ext.scales import GROUP_BOUNDS, GROUPS, POSITIONS, filter_scales

#: Frames per cell, the 16 ms step of the energy over time.
CELL = 32

_SLOW_RATES = 4
_DECIMATION = 16
_DRIFT_HZ = 12
_STRETCH = 48 * 1024  # frames; with margins and padding, the slow FFT then has at most MAX_SIZE rows
_MARGIN = 4096
_SLOW_PADDING, _LONG_CLIP_PADDING = 3584, 2560
_SHORT = 2400
_BLOCK, _BLOCK_BEFORE = 2048, 160
_BORDER = 4 * _DECIMATION  # the decimator's reach
_SLOW_BANDWIDTH, _FAST_BANDWIDTH = 5, 4  # times the rate; the response is over 40 dB down there

# log2 of the frames between grid points, by fast rate and scale. Pitch pulses move all of a low
# scale's positions at once, so it needs a finer grid than a high scale, whose positions average out.
_FAST_SHIFTS = np.array([[5, 5, 5, 5, 5], [3, 3, 4, 4, 4], [2, 2, 2, 3, 3], [2, 2, 2, 2, 2], [1, 1, 1, 2, 2]])
_SPIKE_REFINEMENT = np.array([[1], [1], [1], [2], [2]])


@dataclass(frozen=True)
class Stretch:
    """The cortical response to a stretch of the signal. Directions are (downward, upward)."""

    frames: int
    #: (rate, direction, scale, 4): the sums over frames of P, P**2, P**3 and P**4.
    power_sums: NDArray[np.float64]
    #: (rate, direction, cell, position): the local energy over time, at `POSITIONS`. Valid until
    #: this thread's next stretch, and empty unless asked for.
    cells: Floats


@dataclass(frozen=True)
class _Tier:
    """Rate filters that work at one frame rate."""

    rates: slice
    frame_step: int
    responses: Floats
    bandwidths: NDArray[np.int64]
    drift_gains: Floats


def _decimator_taps() -> NDArray[np.float64]:
    # A cubic B-spline: its zeros lie on all that would alias to the slow rates, and its droop is undone later.
    triangle = np.convolve(np.ones(_DECIMATION), np.ones(_DECIMATION))
    return np.convolve(triangle, triangle) / _DECIMATION**4


_DECIMATOR = aligned(_decimator_taps())


def _drift_response(frequencies: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-((frequencies / _DRIFT_HZ) ** 2))


def _one_sided(responses: NDArray[np.complex128], frequencies: NDArray[np.float64], steps: NDArray[np.int64]) -> Floats:
    """(filter, shift, bin, 2), each advanced so that its grid points fall in the middles of their steps."""
    centred = responses[:, None] * np.exp(1j * np.pi * np.outer(steps - 1, frequencies) / FRAME_RATE)
    # The definition zeroes the DC bin of an FFT about twice as long, which is half of half a step here.
    centred[..., 0] /= 4
    return aligned(np.stack([centred.real, centred.imag], axis=-1))


@cache
def _tiers() -> tuple[_Tier, _Tier]:
    rates = np.array(RATES)
    fast = np.linspace(0, FRAME_RATE / 2, _BLOCK // 2, endpoint=False)
    slow = np.linspace(0, FRAME_RATE / 2 / _DECIMATION, MAX_SIZE // 2, endpoint=False)

    def bandwidths(tops: NDArray[np.float64], frequencies: NDArray[np.float64]) -> NDArray[np.int64]:
        return np.searchsorted(frequencies, tops).astype(np.int64)

    responses = np.array([rate_response(rate, fast, FRAME_RATE) for rate in RATES[_SLOW_RATES:]])
    steps = responses[:, 0].real
    fast_tier = _Tier(
        slice(_SLOW_RATES, None),
        1,
        _one_sided(responses - np.outer(steps, _drift_response(fast)), fast, 2 ** np.arange(6)),
        bandwidths(_FAST_BANDWIDTH * rates[_SLOW_RATES:], fast),
        aligned(steps),
    )
    responses = np.array(
        [*(rate_response(rate, slow, FRAME_RATE) for rate in RATES[:_SLOW_RATES]), _drift_response(slow)]
    )
    # Row j of the decimator's output starts at frame 16 j - _BORDER; two rows are skipped for that.
    decimator = np.fft.fft(_decimator_taps(), MAX_SIZE * _DECIMATION)[: len(slow)].conj()
    decimator *= np.exp(-2j * np.pi * slow * (_BORDER - 2 * _DECIMATION) / FRAME_RATE)
    slow_tier = _Tier(
        slice(_SLOW_RATES),
        _DECIMATION,
        _one_sided(responses / decimator, slow, np.array([_DECIMATION, CELL])),
        bandwidths(_SLOW_BANDWIDTH * np.append(rates[:_SLOW_RATES], _DRIFT_HZ / 2), slow),
        aligned(np.zeros(_SLOW_RATES)),
    )
    return slow_tier, fast_tier


@kernel
def _decimate(frames: Floats, taps: Floats, out: Floats) -> None:
    for row in range(len(out)):
        for channel in range(0, CHANNELS, TILE * LANES):
            sums = weighted_rows(frames, row * _DECIMATION * CHANNELS + channel, CHANNELS, LANES, taps)
            store_rows(out, row * CHANNELS + channel, LANES, sums)


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


@cache
def _precision(frames: int) -> tuple[NDArray[np.int64], NDArray[np.int64], int]:
    """The slow and fast shifts and the blocks' overlap. Errors average out less in a short clip, so it gets more."""
    refinement = (frames < _SHORT) + (frames < 400)
    slow = np.ones((_SLOW_RATES + 1, len(SCALES)), np.int64)
    slow[:_SLOW_RATES] = frames >= 1200
    return slow, np.maximum(_FAST_SHIFTS - refinement, 0), 384 if frames < _SHORT else 192


def _analyse(bordered: Floats, frames: int, first: int, count: int, clip_frames: int, left: int, keep: bool) -> Stretch:
    """Analyse `count` frames from `first` on; the clip ends `left` frames after `first`."""
    slow, fast = _tiers()
    cell_count = -(-count // CELL)
    sums = np.zeros((len(RATES), 2, len(SCALES), 4))
    cells = scratch("cells", len(RATES), 2, cell_count * keep, len(POSITIONS))
    drift = scratch("drift", GROUPS, 2, cell_count, ROW)
    work = scratch("rates", 2, MAX_SIZE + 1, ROW)
    energy = scratch("energy", len(RATES) - _SLOW_RATES, 2, MAX_SIZE + 1, LANES)

    def run(tier: _Tier, shifts: NDArray[np.int64], blocks: Floats, size: int, skip: int, done: int, todo: int) -> None:
        step = tier.frame_step
        filter_rates(
            blocks,
            size,
            skip,
            -(-todo // step),
            (left - done) / step,
            GROUP_BOUNDS,
            tier.responses,
            tier.bandwidths,
            shifts,
            (CELL // step).bit_length() - 1,
            done // CELL,
            tier.drift_gains,
            drift,
            ROW_OF_BIN,
            TWIDDLES,
            work,
            energy,
            sums[tier.rates],
            cells[tier.rates],
        )

    slow_shifts, fast_shifts, overlap = _precision(min(clip_frames, _SHORT))
    rows = -(-(frames + _BORDER) // _DECIMATION)
    decimated = scratch("decimated", rows, CHANNELS)
    _decimate(bordered, _DECIMATOR, decimated)
    size = _power_of_two((frames + (_SLOW_PADDING if frames < _SHORT else _LONG_CLIP_PADDING)) // _DECIMATION)
    run(slow, slow_shifts, filter_scales(decimated, 0, size), size, first // _DECIMATION + 2, 0, count)
    sums[slow.rates] *= _DECIMATION

    done = 0
    while done < count:
        size = min(_BLOCK, _power_of_two(count - done + overlap))
        todo = min(count - done, size - overlap)
        blocks = filter_scales(
            bordered[_BORDER : _BORDER + frames], first + done - _BLOCK_BEFORE, size, overlap, done > 0
        )
        # A clip cut off in mid-sound ends in a spike at the fastest rates, which is only a frame or two wide.
        cut_off = done + todo == left and bordered[_BORDER + frames - 1].sum() * rows > np.einsum("ij->", decimated)
        run(
            fast,
            np.maximum(fast_shifts - _SPIKE_REFINEMENT, 0) if cut_off else fast_shifts,
            blocks,
            size,
            _BLOCK_BEFORE,
            done,
            todo,
        )
        done += todo
    return Stretch(count, sums, cells)


def stretches(
    signal: Samples, sample_rate: int, *, gain: float = 1.0, antialias: bool = True, cells: bool = False
) -> Iterator[Stretch]:
    """The cortical response to `gain * signal`, stretch by stretch, in memory that does not grow with it."""
    hop = sample_rate // FRAME_RATE
    total = -(-len(signal) // hop)
    # Stretches of equal length, so that none is too short to stand for itself.
    length = -(-total // (-(-total // _STRETCH) * CELL)) * CELL
    for first in range(0, total, length):
        start, stop = max(first - _MARGIN, 0), min(first + length + _MARGIN, total)
        frames = stop - start
        bordered = scratch("spectrogram", frames + 2 * _BORDER, CHANNELS)
        piece = signal[start * hop : stop * hop]
        spectrogram(piece, sample_rate, hop=hop, antialias=antialias, gain=gain, out=bordered[_BORDER:])
        bordered[:_BORDER] = 0
        bordered[_BORDER + frames :] = 0
        yield _analyse(bordered, frames, first - start, min(length, total - first), total, total - first, cells)


def by_signed_rate(values: NDArray[Any]) -> NDArray[Any]:
    """Reorder the leading (rate, direction) axes into one of signed rates, -512 to 512 Hz."""
    return np.concatenate([values[::-1, 1], values[:, 0]])


def moments(power_sums: NDArray[np.float64], frames: int) -> Floats:
    """Mean, standard deviation, skewness and excess kurtosis of P, as (4, signed rate, scale)."""
    m1, m2, m3, m4 = by_signed_rate(power_sums).transpose(2, 0, 1) / frames
    square = m1 * m1
    variance = np.maximum(m2 - square, 1e-7 * square)  # below this, P is constant to float32
    deviation = np.sqrt(variance)
    skewness = (m3 - m1 * (3 * m2 - 2 * square)) / (variance * deviation)
    kurtosis = (m4 - 4 * m1 * m3 + square * (6 * m2 - 3 * square)) / (variance * variance) - 3
    return np.array([m1, deviation, skewness, kurtosis], np.float32)


def extract(signal: Floats, sample_rate: int = 8000, *, antialias: bool = True) -> Floats:
    """The 180 rate-scale features of a mono signal, which is used as it is: no trimming and no gain."""
    if np.ndim(signal) != 1 or len(signal) == 0:
        raise ValueError(f"expected a one-dimensional signal with samples, got shape {np.shape(signal)}")
    if sample_rate not in (8000, 16000):
        raise ValueError(f"the sample rate is 8000 or 16000, not {sample_rate}")
    parts = list(stretches(signal, sample_rate, antialias=antialias))
    return moments(np.sum([part.power_sums for part in parts], axis=0), sum(part.frames for part in parts))[:2].ravel()
