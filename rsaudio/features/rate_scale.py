"""r360 and its views r180, r90 and r90mu: temporal statistics of the rate-scale energy."""

from collections.abc import Sequence
from functools import cache

from rsaudio.features.cortex_pass import response
from rsaudio.features.protocol import Signal, View
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import SCALES, SIGNED_RATES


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
        return signal.shared(response).moments.ravel()


r360 = R360()
r180 = View("r180", r360, slice(180), stored=True)
r90mu = View("r90mu", r180, slice(90))
r90 = View("r90", r180, slice(90, 180))
SETS = (r180, r90, r90mu, r360)
