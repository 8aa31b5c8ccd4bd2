"""bands, and its view robust for training on clean speech alone."""

from collections.abc import Sequence

from rsaudio.features.band_statistics import LEVELS, NAMES, ROBUST, ROBUST_NAMES
from rsaudio.features.cortex_pass import response
from rsaudio.features.protocol import Signal, View
from rsaudio_ext.arrays import Floats

_PROSODY = ("pitch_", "loudness_", "timbre_")


def _prefixes(statistics: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{name}_" for name in statistics)


class Bands:
    name = "bands"
    version = 1
    voters = ((_prefixes(LEVELS), 1), (_PROSODY, 1))

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return NAMES

    def compute(self, signal: Signal) -> Floats:
        return signal.shared(response).bands


bands = Bands()
robust = View(
    "robust",
    bands,
    slice(len(ROBUST_NAMES)),
    stored=True,
    voters=((_prefixes(ROBUST), 1), (_PROSODY, 1), (("pitch_",), 1.5)),
)
SETS = (bands, robust)
