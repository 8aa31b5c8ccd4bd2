"""The cortical output at every frame and channel, for any rates and scales."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, PADDING_SECONDS, RATES, rate_response, scale_matrix

Complex = NDArray[np.complex64]

_ROWS_AT_ONCE = 256


@lru_cache(maxsize=8)
def _scale_weights(scales: tuple[float, ...]) -> Floats:
    """A real (channel, scale * channel * 2) matrix, whose product reads as complex."""
    channels = np.arange(CHANNELS, dtype=np.float64)
    return (
        np.hstack([scale_matrix(scale, channels) for scale in scales]).astype(np.complex64, order="C").view(np.float32)
    )


def _rate_outputs(frames: Floats, frame_rate: float, rates: Sequence[float]) -> Iterator[Complex]:
    """Each rate filter's analytic output, (frames, channel)."""
    count = len(frames)
    long_size = scipy.fft.next_fast_len(count + round(PADDING_SECONDS * frame_rate * max(RATES[0] / min(rates), 1)))
    # Cut to the lags that the clip has, an impulse response needs no more than twice its length.
    size = min(scipy.fft.next_fast_len(2 * count), long_size)
    frequencies = np.arange((long_size + 1) // 2) * frame_rate / long_size
    spectrum = scipy.fft.fft(np.ascontiguousarray(frames.T), size)
    for rate in rates:
        response = rate_response(rate, frequencies, frame_rate)
        response[0] = 0
        impulse = scipy.fft.ifft(response, long_size)
        cut = np.concatenate([impulse[:count], impulse[count - size :]])
        yield scipy.fft.ifft(spectrum * scipy.fft.fft(cut).astype(np.complex64), overwrite_x=True)[:, :count].T


def _pieces(
    frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]
) -> Iterator[tuple[slice, int, Complex]]:
    """(frames, index of the signed rate, output as (frame, scale, channel))."""
    weights = _scale_weights(tuple(scales))
    for index, output in enumerate(_rate_outputs(frames, frame_rate, rates)):
        for start in range(0, len(frames), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            real, imaginary = (
                (np.ascontiguousarray(part) @ weights).view(np.complex64).reshape(-1, len(scales), CHANNELS)
                for part in (output[rows].real, output[rows].imag)
            )
            imaginary *= 1j
            yield rows, len(rates) + index, real + imaginary
            yield rows, len(rates) - 1 - index, real - imaginary


def cortical(frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]) -> Complex:
    """(frame, signed rate, scale, channel). The signed rates are `-rates` reversed, then `rates`."""
    out = np.empty((len(frames), 2 * len(rates), len(scales), CHANNELS), np.complex64)
    for rows, rate, piece in _pieces(frames, frame_rate, rates, scales):
        out[rows, rate] = piece
    return out


def rate_scale(frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]) -> Floats:
    """The magnitude of `cortical`, averaged over channels without ever being held whole."""
    out = np.empty((len(frames), 2 * len(rates), len(scales)), np.float32)
    for rows, rate, piece in _pieces(frames, frame_rate, rates, scales):
        out[rows, rate] = np.abs(piece).mean(axis=-1)
    return out
