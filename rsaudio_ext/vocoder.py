"""The 19 channels of the JSRU vocoder (Holmes 1980), as Schuller et al. (2006) use them."""

from functools import cache
from typing import Any

import numpy as np
import scipy.signal

from rsaudio_ext._buffers import aligned, aligned_zeros, plain
from rsaudio_ext._compile import LANES, inlined, kernel
from rsaudio_ext._simd import at_least, fma, fnma, load, splat, store, zeros
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import VOCODER_HZ

_SMOOTHING_HZ = 50
_GROUPS = -(-len(VOCODER_HZ) // LANES)


@cache
def _sections(sample_rate: int) -> Floats:
    """(group, section, coefficient, lane): two band-pass sections, then the smoother."""
    smoother = scipy.signal.butter(2, _SMOOTHING_HZ, output="sos", fs=sample_rate)
    bands = (
        scipy.signal.butter(2, (centre - width / 2, centre + width / 2), "bandpass", output="sos", fs=sample_rate)
        for centre, width in zip(VOCODER_HZ, np.gradient(VOCODER_HZ), strict=True)
    )
    sections = np.resize([np.vstack([band, smoother]) for band in bands], (_GROUPS * LANES, 3, 6))
    return aligned(sections.reshape(_GROUPS, LANES, 3, 6).transpose(0, 2, 3, 1))


@inlined
def _biquad(sections: Floats, section: int, x: Any, first: Any, second: Any) -> Any:
    at = 6 * LANES * section
    y = fma(load(sections, at), x, first)
    first = fnma(load(sections, at + 4 * LANES), y, fma(load(sections, at + LANES), x, second))
    return y, first, fnma(load(sections, at + 5 * LANES), y, load(sections, at + 2 * LANES) * x)


@kernel
def _envelopes(signal: Floats, first: int, hop: int, sections: Floats, out: Floats) -> None:
    for group in range(len(sections)):
        own = sections[group]
        a1 = a2 = b1 = b2 = c1 = c2 = level = zeros(1)
        start = 0
        for frame in range(len(out)):
            stop = first + frame * hop
            for n in range(start, stop):
                # A faint wobble keeps digital silence from decaying into denormals.
                y, a1, a2 = _biquad(own, 0, splat(signal[n] + np.float32(1e-12) * np.float32(n & 7)), a1, a2)
                y, b1, b2 = _biquad(own, 1, y, b1, b2)
                level, c1, c2 = _biquad(own, 2, at_least(y, zeros(1) - y), c1, c2)
            store(out, frame * out.shape[1] + group * LANES, level)
            start = stop


def vocoder_envelopes(signal: Floats, sample_rate: int, size: int, hop: int, frames: int) -> Floats:
    """(channel, frame): each band's envelope at each frame's end, which offsets the filters' delay."""
    out = aligned_zeros(frames, _GROUPS * LANES)
    _envelopes(plain(signal), size, hop, _sections(sample_rate), out)
    return out[:, : len(VOCODER_HZ)].T
