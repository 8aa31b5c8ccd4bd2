"""The two pictures of the model: the auditory spectrogram, and the rate-scale map."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, SCALES, SIGNED_RATES, centre_frequencies

RATE_LABEL = "Rate (Hz; negative is upward sweeps)"
SCALE_LABEL = "Scale (cycles/octave)"

_RANGE_DB = 45


def draw_rate_scale(axes: Any, values: ArrayLike, **options: Any) -> Any:
    """90 values in the order of r180, with signed rate across and scale up."""
    image = axes.imshow(
        np.reshape(values, (len(SIGNED_RATES), len(SCALES))).T, origin="lower", aspect="auto", **options
    )
    ticks = [at for at, rate in enumerate(SIGNED_RATES) if abs(rate) in (4, 32, 256)]
    axes.set_xticks(ticks, [f"{SIGNED_RATES[at]:g}".replace("-", "\N{MINUS SIGN}") for at in ticks])
    axes.set_yticks(range(len(SCALES)), [f"{scale:g}" for scale in SCALES])
    axes.axvline(len(SIGNED_RATES) / 2 - 0.5, color="white", linewidth=1)
    return image


def draw_spectrogram(axes: Any, frames: Floats, seconds: float, analysis_rate: int, peak: float) -> Any:
    """In dB under `peak`."""
    decibels = 20 * np.log10(np.maximum(frames.T / peak, 10 ** (-_RANGE_DB / 20)))
    image = axes.imshow(
        decibels, origin="lower", aspect="auto", extent=(0, seconds, 0, CHANNELS), cmap="magma", vmin=-_RANGE_DB, vmax=0
    )
    hertz = [tick * analysis_rate // 8000 for tick in (125, 250, 500, 1000, 2000)]
    axes.set_yticks(np.interp(hertz, centre_frequencies(analysis_rate), np.arange(CHANNELS + 1)), hertz)
    axes.set_ylabel("Frequency (Hz)")
    return image
