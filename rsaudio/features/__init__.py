"""The feature sets, by name."""

from collections.abc import Iterator, Sequence

import numpy as np

from rsaudio.audio.frontend import Framing
from rsaudio.audio.samples import span
from rsaudio.errors import AudioError, UsageError
from rsaudio.features.protocol import FeatureSet, Signal, View
from rsaudio.features.rate_scale import r90, r90mu, r180, r360
from rsaudio.settings import Settings
from rsaudio_ext.arrays import Floats, Samples

__all__ = ["FeatureSet", "Signal", "View", "compute", "lineage", "parts", "views_of"]

_SETS: dict[str, FeatureSet] = {each.name: each for each in (r180, r90, r90mu, r360)}


def parts(expression: str) -> list[FeatureSet]:
    """The sets that a name such as `r180+i384` joins."""
    names = [name.strip() for name in str(expression).split("+")]
    for name in names:
        if name not in _SETS:
            raise UsageError(f"unknown feature set {name!r}: choose from {', '.join(_SETS)}, joined with + if you like")
    return [_SETS[name] for name in names]


def lineage(feature_set: FeatureSet) -> Iterator[FeatureSet]:
    """The set, then each wider set whose columns include it."""
    yield feature_set
    if isinstance(feature_set, View):
        yield from lineage(feature_set.parent)


def views_of(feature_set: FeatureSet) -> list[FeatureSet]:
    return [other for other in _SETS.values() if other is not feature_set and feature_set in lineage(other)]


def compute(
    sets: Sequence[FeatureSet], samples: Samples, framing: Framing, settings: Settings, name: str
) -> list[Floats]:
    """Each set's vector for one clip, called `name` in errors."""
    kept = span(samples, framing.start, framing.stop)
    signal = Signal(
        kept, framing.gain, settings.analysis_rate, settings.antialias, frozenset(each.name for each in sets)
    )
    vectors = [np.array(signal.shared(each.compute), np.float32) for each in sets]
    for each, vector in zip(sets, vectors, strict=True):
        if not np.isfinite(vector).all():
            raise AudioError(f"{name}: its {each.name} features are not finite")
    return vectors
