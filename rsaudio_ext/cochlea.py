"""Sound to auditory spectrogram: filter bank, hair cell, lateral inhibition and envelope."""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from rsaudio_ext._buffers import aligned, aligned_zeros, plain, scratch
from rsaudio_ext._compile import LANES, helper, inlined, kernel
from rsaudio_ext._simd import (
    at_least,
    exp,
    fma,
    keep_rolled,
    load,
    load_rows,
    shift_down,
    splat,
    store,
    store_rows,
    zeros,
)
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, antialias_taps, cochlear_sections

#: Frames that `weighted_rows` sums at once. Output buffers hold a whole number of such tiles.
TILE = 8

_GROUPS = CHANNELS // LANES + 1
_CHUNK_SAMPLES = 256  # one group's buffers then stay in the first-level cache
_FLOOR = 1e-15  # keeps digital silence from decaying into denormals, which are slow
_HAIR_CELL_SECONDS = 0.0005


def _sections_by_group() -> Floats:
    padded = np.pad(cochlear_sections().reshape(12, -1), ((0, 0), (0, LANES - 1)))
    return aligned(padded.reshape(12, _GROUPS, LANES).transpose(1, 0, 2))


_SECTIONS = _sections_by_group()


@inlined
def weighted_rows(rows: Floats, index: int, row_stride: int, tile_stride: int, taps: Floats) -> Any:
    """`TILE` outputs of an FIR filter down the rows, for inputs that start `tile_stride` floats apart."""
    total = zeros(TILE)
    for tap in range(len(taps)):
        total = fma(load_rows(rows, index + tap * row_stride, tile_stride, TILE), splat(taps[tap]), total)
        keep_rolled()
    return total


@inlined
def _four(rows: Floats, index: int) -> Any:
    return load(rows, index), load(rows, index + LANES), load(rows, index + 2 * LANES), load(rows, index + 3 * LANES)


@helper
def _envelope(
    samples: Floats,
    count: int,
    sections: Floats,
    leak: float,
    hair_cell: tuple[float, float] | None,
    state: Floats,
    above: Floats,
    out: Floats,
) -> None:
    """Run one group of channels through `count` samples. `above` holds the group above, and then this one."""
    a1, a2, a3, a4 = _four(sections, 0)
    b1, b2, b3, b4 = _four(sections, 4 * LANES)
    c1, c2, c3, c4 = _four(sections, 8 * LANES)
    u1, u2, v1, v2 = _four(state, 0)
    w1, w2, membrane, envelope = _four(state, 4 * LANES)
    for n in range(count):
        x = splat(samples[n])
        u, v, w = fma(a1, u1, fma(a2, u2, x)), fma(b1, v1, fma(b2, v2, x)), fma(c1, w1, fma(c2, w2, x))
        y = fma(a3, u, fma(a4, u1, b4 * v1)) + fma(b3, v, fma(c3, w, c4 * w1))
        u2, v2, w2 = u1, v1, w1
        u1, v1, w1 = u, v, w
        if hair_cell is not None:
            y = membrane = fma(splat(hair_cell[1]), membrane, splat(1) / (splat(1) + exp(y * splat(hair_cell[0]))))
        inhibited = y - shift_down(y, load(above, n * LANES))
        envelope = fma(splat(leak), envelope, at_least(inhibited, splat(_FLOOR)))
        store(above, n * LANES, y)
        store(out, n * LANES, envelope)
        keep_rolled()
    for row, value in enumerate((u1, u2, v1, v2, w1, w2, membrane, envelope)):
        store(state, row * LANES, value)


@kernel
def _spectrogram(
    signal: Floats,
    gain: float,
    hop: int,
    taps: Floats,
    leak: float,
    hair_cell: tuple[float, float] | None,
    sections: Floats,
    state: Floats,
    history: Floats,
    samples: Floats,
    above: Floats,
    envelope: Floats,
    out: Floats,
) -> None:
    """Fill `out` chunk by chunk, running the groups of channels from the top down through each chunk."""
    past, chunk = history.shape[1], len(samples)
    padded_length = -(-len(signal) // hop) * hop
    # The first pass only runs the filters ahead, by half the length of the centred low-pass.
    for first in range(-chunk // hop, len(out), chunk // hop):
        start = max(first * hop + past // 2, 0)
        count = past // 2 if first < 0 else min(chunk, (len(out) - first) * hop)
        inside = max(0, min(count, padded_length - start))
        for n in range(inside):
            samples[n] = (gain * signal[start + n] if start + n < len(signal) else 0.0) + _FLOOR
        for group in range(_GROUPS - 1, -1, -1):
            _envelope(samples, inside, sections[group], leak, hair_cell, state[group], above, envelope[past:])
            if group == _GROUPS - 1:
                continue
            for n in range(past + inside, past + count):
                store(envelope, n * LANES, zeros(1))
            for n in range(past):
                store(envelope, n * LANES, load(history, (group * past + n) * LANES))
            for n in range(past):
                store(history, (group * past + n) * LANES, load(envelope, (count + n) * LANES))
            for frame in range(0, count // hop if first >= 0 else 0, TILE):
                sums = weighted_rows(envelope, (frame * hop + hop - 1) * LANES, LANES, hop * LANES, taps)
                store_rows(out, (first + frame) * CHANNELS + group * LANES, CHANNELS, sums)


@lru_cache(maxsize=16)
def _frame_taps(hop: int, antialias: bool) -> Floats:
    return aligned(antialias_taps(hop) if antialias else [1])


def whole_tiles(frames: int) -> int:
    return -(-frames // TILE) * TILE


def spectrogram(
    signal: Floats,
    sample_rate: int,
    *,
    hop: int,
    tau: float = 0.0005,
    antialias: bool = True,
    hair_cell: float | None = None,
    gain: float = 1.0,
    out: Floats | None = None,
) -> Floats:
    """The auditory spectrogram of `gain * signal`, (frames, 128), one frame every `hop` samples.

    `tau` is the integrator's time constant in seconds. `out` needs `whole_tiles(frames)` rows.
    """
    frames = -(-len(signal) // hop)
    out = aligned_zeros(whole_tiles(frames), CHANNELS) if out is None else out[: whole_tiles(frames)]
    taps = _frame_taps(hop, antialias)
    past, chunk = len(taps) - 1, hop * whole_tiles(-(-_CHUNK_SAMPLES // hop))
    state, history = scratch("cochlea", _GROUPS, 8, LANES), scratch("history", _GROUPS, past, LANES)
    above = scratch("above", chunk, LANES)
    state.fill(0)
    history.fill(0)
    above.fill(0)
    _spectrogram(
        plain(signal),
        float(gain),
        hop,
        taps,
        math.exp(-1 / (tau * sample_rate)) if tau > 0 else 0.0,
        None if hair_cell is None else (-1 / hair_cell, math.exp(-1 / (_HAIR_CELL_SECONDS * sample_rate))),
        _SECTIONS,
        state,
        history,
        scratch("samples", chunk),
        above,
        scratch("envelope", past + chunk, LANES),
        out,
    )
    return out[:frames]
