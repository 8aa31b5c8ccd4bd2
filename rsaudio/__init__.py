"""Emotion recognition in noisy speech, from a fast model of the ear and auditory cortex."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsaudio.errors import RsaudioError

if TYPE_CHECKING:
    from rsaudio import evaluation
    from rsaudio.api import auditory_spectrogram, cortical, extract, feature_names, rate_scale
    from rsaudio.store import Store
    from rsaudio_ext.filters import RATES, SCALES

__version__ = "0.1.0"

__all__ = [
    "RATES",
    "SCALES",
    "RsaudioError",
    "Store",
    "auditory_spectrogram",
    "cortical",
    "evaluation",
    "extract",
    "feature_names",
    "rate_scale",
]

# Imported on first use, so that `import rsaudio` and `rsaudio --help` load no scientific library.
_HOMES = {"RATES": "rsaudio_ext.filters", "SCALES": "rsaudio_ext.filters", "Store": "rsaudio.store"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "evaluation":
        return import_module("rsaudio.evaluation")
    globals()[name] = getattr(import_module(_HOMES.get(name, "rsaudio.api")), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
