"""The cortical output at every frame and channel, for any rates and scales."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rsaudio_ext._compile import LANES, kernel
from rsaudio_ext._simd import load, reverse, store, swap_pairs
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, PADDING_SECONDS, RATES, rate_response, scale_matrix

Complex = NDArray[np.complex64]

_HALF = CHANNELS // 2
_ROWS_AT_ONCE = 64
_FLIP = np.resize(np.array([1, -1], np.float32), LANES)


@lru_cache(maxsize=8)
def _scale_weights(scales: tuple[float, ...]) -> Floats:
    """(sum or difference of mirrored channels, channel, scale * channel * 2), for the lower half of the channels."""
    matrix = np.hstack([scale_matrix(scale, np.arange(_HALF, dtype=np.float64)) for scale in scales])
    lower, upper = matrix[:_HALF], matrix[: _HALF - 1 : -1]
    return np.array([lower + upper, lower - upper], np.complex64, order="C").view(np.float32) / np.float32(2)


@kernel
def _unfold(products: Floats, out: Floats, first: int, rate: int) -> None:
    """Both directions and both halves of the channels, from the four real products, in one pass over the output.

    products: (sum or difference, real or imaginary input, frame, scale * channel * 2).
    out: (frame, signed rate, scale * channel * 2), written from frame `first` on.
    """
    frame_size, rate_size, block = out.shape[1] * out.shape[2], out.shape[2], products[0, 0].size
    flip = load(_FLIP, 0)
    for frame in range(products.shape[2]):
        down = (first + frame) * frame_size + (out.shape[1] // 2 + rate) * rate_size
        up = down - (2 * rate + 1) * rate_size
        for column in range(0, products.shape[3], LANES):
            at = frame * products.shape[3] + column
            even_x, even_y = load(products, at), load(products, at + block)
            odd_x, odd_y = load(products, at + 2 * block), load(products, at + 3 * block)
            own = column + column // CHANNELS * CHANNELS
            mirror = own + 2 * CHANNELS - LANES - 2 * (column % CHANNELS)
            x, y = even_x + odd_x, even_y + odd_y
            turned = swap_pairs(y, y) * flip
            store(out, down + own, x - turned)
            store(out, up + own, x + turned)
            # The mirror image of each part is conjugated, and its channels run backwards.
            x, y = even_x - odd_x, even_y - odd_y
            x, turned = swap_pairs(x, x), reverse(y, y)
            x = reverse(x, x) * flip
            store(out, down + mirror, x + turned)
            store(out, up + mirror, x - turned)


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


def _products(
    frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]
) -> Iterator[tuple[int, int, Floats]]:
    """The first frame, the rate's index, and what `_unfold` takes."""
    weights = _scale_weights(tuple(scales))
    for rate, output in enumerate(_rate_outputs(frames, frame_rate, rates)):
        for first in range(0, len(frames), _ROWS_AT_ONCE):
            parts = np.array([(rows := output[first : first + _ROWS_AT_ONCE]).real, rows.imag])
            lower, upper = parts[..., :_HALF], parts[..., : _HALF - 1 : -1]
            yield first, rate, np.array([lower + upper, lower - upper]) @ weights[:, None]


def cortical(frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]) -> Complex:
    """(frame, signed rate, scale, channel). The signed rates are `-rates` reversed, then `rates`."""
    out = np.empty((len(frames), 2 * len(rates), len(scales) * CHANNELS * 2), np.float32)
    for first, rate, products in _products(frames, frame_rate, rates, scales):
        _unfold(products, out, first, rate)
    return out.view(np.complex64).reshape(len(frames), -1, len(scales), CHANNELS)


def rate_scale(frames: Floats, frame_rate: float, rates: Sequence[float], scales: Sequence[float]) -> Floats:
    """The magnitude of `cortical`, averaged over channels without ever being held whole."""
    out = np.empty((len(frames), 2 * len(rates), len(scales)), np.float32)
    piece = np.empty((_ROWS_AT_ONCE, 2, len(scales) * CHANNELS * 2), np.float32)
    for first, rate, products in _products(frames, frame_rate, rates, scales):
        _unfold(products, piece, 0, 0)
        energy = np.abs(piece[: products.shape[2]].view(np.complex64)).reshape(-1, 2, len(scales), CHANNELS)
        out[first : first + _ROWS_AT_ONCE, [len(rates) - 1 - rate, len(rates) + rate]] = energy.mean(axis=-1)
    return out
