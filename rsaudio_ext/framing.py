"""Short-time frames, and the descriptors that come straight from them or their spectra."""

import math

import numpy as np

from rsaudio_ext._buffers import plain
from rsaudio_ext._compile import kernel
from rsaudio_ext.arrays import Floats


@kernel
def _cut(signal: Floats, hop: int, window: Floats, emphasis: float, frames: Floats, levels: Floats) -> None:
    size, leak = len(window), np.float32(emphasis)
    for frame in range(len(frames)):
        samples, out = signal[frame * hop : frame * hop + size], frames[frame]
        out[0] = samples[0] * (1 - leak) * window[0]
        energy, crossings = out[0] * out[0], np.int32(0)
        for n in range(np.uint64(1), np.uint64(size)):
            here, before = samples[n], samples[n - np.uint64(1)]
            out[n] = (here - leak * before) * window[n]
            energy += out[n] * out[n]
            crossings += np.int32((here < 0) != (before < 0))
        levels[0, frame], levels[1, frame] = math.sqrt(energy / size), crossings / size


def frame_count(samples: int, size: int, hop: int) -> int:
    return (samples - size) // hop + 1


def short_time(
    signal: Floats, size: int, hop: int, *, points: int, emphasis: float = 0
) -> tuple[Floats, Floats, Floats]:
    """Each pre-emphasised Hamming frame's magnitude spectrum and RMS, and the plain frame's zero-crossing rate."""
    count = frame_count(len(signal), size, hop)
    frames, levels = np.zeros((count, points), np.float32), np.empty((2, count), np.float32)
    _cut(plain(signal), hop, np.hamming(size).astype(np.float32), float(emphasis), frames, levels)
    return np.asarray(np.abs(np.fft.rfft(frames)), np.float32), levels[0], levels[1]


@kernel
def _shape(spectra: Floats, weights: Floats, share: float, previous: Floats, out: Floats) -> None:
    bins = spectra.shape[1]
    for frame in range(len(spectra)):
        total, moment, flux = np.float32(1e-30), np.float32(0), np.float32(0)
        for k in range(bins):
            power = (spectra[frame, k] * weights[k]) ** 2
            total += power
            moment += power * np.float32(k)
        scale = np.float32(1 / math.sqrt(total))
        for k in range(bins):
            unit = spectra[frame, k] * weights[k] * scale
            flux += (unit - previous[k]) ** 2
            previous[k] = unit
        left, edge = share, 0.0
        for k in range(bins):
            if previous[k] ** 2 >= left:
                edge = k - 0.5 + left / previous[k] ** 2
                break
            left -= previous[k] ** 2
        out[0, frame], out[1, frame], out[2, frame] = math.sqrt(flux) if frame else 0, moment / total, edge


def spectral_shape(spectra: Floats, weights: Floats, share: float) -> Floats:
    """Rows of the flux between unit-power spectra, the centroid bin, and the bin with `share` of the power below."""
    out = np.empty((3, len(spectra)), np.float32)
    _shape(spectra, weights, share, np.zeros(spectra.shape[1], np.float32), out)
    return out
