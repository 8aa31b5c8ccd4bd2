"""Emotion recognition in noisy speech, from a fast model of the ear and auditory cortex."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsaudio.errors import RsaudioError

if TYPE_CHECKING:
    from rsaudio import evaluation, plots
    from rsaudio.api import auditory_spectrogram, contours, cortical, extract, feature_names, rate_scale
    from rsaudio.experiment import evaluate_store
    from rsaudio.extraction import extract_corpus
    from rsaudio.features import FeatureFunction, register_features
    from rsaudio.recognizer import Recognizer
    from rsaudio.store import Store
    from rsaudio.transformer import FeatureExtractor
    from rsaudio_ext.filters import RATES, SCALES

__version__ = "0.1.0"

__all__ = [
    "RATES",
    "SCALES",
    "FeatureExtractor",
    "FeatureFunction",
    "Recognizer",
    "RsaudioError",
    "Store",
    "auditory_spectrogram",
    "contours",
    "cortical",
    "evaluate_store",
    "evaluation",
    "extract",
    "extract_corpus",
    "feature_names",
    "plots",
    "rate_scale",
    "register_features",
]

# Imported on first use, so that `import rsaudio` and `rsaudio --help` load no scientific library.
_HOMES = {
    "RATES": "rsaudio_ext.filters",
    "SCALES": "rsaudio_ext.filters",
    "FeatureExtractor": "rsaudio.transformer",
    "FeatureFunction": "rsaudio.features",
    "Recognizer": "rsaudio.recognizer",
    "Store": "rsaudio.store",
    "evaluate_store": "rsaudio.experiment",
    "extract_corpus": "rsaudio.extraction",
    "register_features": "rsaudio.features",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in ("evaluation", "plots"):
        return import_module(f"rsaudio.{name}")
    globals()[name] = getattr(import_module(_HOMES.get(name, "rsaudio.api")), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
