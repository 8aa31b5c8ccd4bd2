"""i384, the set of the INTERSPEECH 2009 Emotion Challenge, from its published description."""

from collections.abc import Sequence

import numpy as np

from rsaudio.features.contour_sets import EMPHASIS, FRAME_RATE, ContourSet, mfcc
from rsaudio.features.protocol import Signal
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import FUNCTIONALS

_CONTOURS = ("rms", *(f"mfcc{number}" for number in range(1, 13)), "zcr", "harmonicity", "f0")
_ORDER = ("max", "min", "range", "maxpos", "minpos", "mean", "slope", "offset", "error", "sd", "skewness", "kurtosis")
_PLACES = [FUNCTIONALS.index(name) for name in _ORDER]
_NAMES = tuple(
    f"{contour}{derivative}_{name}" for derivative in ("", "_delta") for contour in _CONTOURS for name in _ORDER
)


class I384(ContourSet):
    name = "i384"
    frame_ms = 25
    highest_pitch = 500

    def contour_names(self, analysis_rate: int) -> Sequence[str]:
        return _CONTOURS

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return _NAMES

    def _describe(self, samples: Floats, rate: int, pitch: Floats, harmonicity: Floats) -> Floats:
        from rsaudio_ext.framing import short_time

        spectra, rms, crossings = short_time(
            samples, self.frame_size(rate), rate // FRAME_RATE, points=256 * rate // 8000, emphasis=EMPHASIS
        )
        return np.vstack([rms, mfcc(spectra, rate, 1, 12), crossings, harmonicity, pitch])

    def compute(self, signal: Signal) -> Floats:
        from rsaudio_ext.functionals import DERIVATIVE, SMOOTHING, filtered, functionals

        smooth = filtered(self.contours(signal), SMOOTHING)
        return functionals(np.vstack([smooth, filtered(smooth, DERIVATIVE)]), complete=False)[:, _PLACES].ravel()


SETS = (I384(),)
