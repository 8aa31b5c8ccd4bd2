"""r360 and its views r180, r90 and r90mu: temporal statistics of the rate-scale energy."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rsaudio.features.protocol import Signal, View
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import RATES, SCALES

SIGNED_RATES = (*(-rate for rate in reversed(RATES)), *RATES)


@cache
def _names() -> tuple[str, ...]:
    return tuple(
        f"{statistic}_rate{rate:+g}_scale{scale:g}"
        for statistic in ("mean", "sd", "skewness", "kurtosis")
        for rate in SIGNED_RATES
        for scale in SCALES
    )


class R360:
    name = "r360"
    version = 1

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return _names()

    def compute(self, signal: Signal) -> Floats:
        from rsaudio_ext.cortex import moments, stretches

        sums, frames = np.zeros(()), 0
        for stretch in stretches(signal.span, signal.sample_rate, gain=signal.gain, antialias=signal.antialias):
            sums, frames = sums + stretch.power_sums, frames + stretch.frames
        return moments(sums, frames).ravel()


r360 = R360()
r180 = View("r180", r360, slice(180), stored=True)
r90mu = View("r90mu", r180, slice(90))
r90 = View("r90", r180, slice(90, 180))
