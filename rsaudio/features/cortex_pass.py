"""The one pass of the cortex that every rate-scale set shares."""

from dataclasses import dataclass

import numpy as np

from rsaudio.features.band_statistics import describe_stretch
from rsaudio.features.protocol import Signal
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import FRAME_RATE


@dataclass(frozen=True)
class Response:
    #: (4, signed rate, scale): mean, sd, skewness and kurtosis of P.
    moments: Floats
    #: Empty unless a band-resolved set is wanted.
    bands: Floats


def response(signal: Signal) -> Response:
    from rsaudio_ext.cortex import moments, stretches

    in_bands, hop = not signal.wanted.isdisjoint({"bands", "robust"}), signal.sample_rate // FRAME_RATE
    sums, frames = np.zeros(()), 0
    described, speech = np.zeros(()), 0.0
    for stretch in stretches(
        signal.span, signal.sample_rate, gain=signal.gain, antialias=signal.antialias, cells=in_bands
    ):
        if in_bands:
            samples = signal.span[frames * hop : (frames + stretch.frames) * hop] * np.float32(signal.gain)
            vector, amount = describe_stretch(stretch.cells, samples, signal.sample_rate)
            described, speech = described + amount * vector.astype(np.float64), speech + amount
        sums, frames = sums + stretch.power_sums, frames + stretch.frames
    return Response(
        moments(sums, frames), (described / speech).astype(np.float32) if in_bands else np.empty(0, np.float32)
    )
