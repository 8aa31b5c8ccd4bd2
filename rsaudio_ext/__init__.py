"""Numba kernels for rsaudio: arrays in, arrays out."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rsaudio_ext.cortex import extract

__all__ = ["extract"]


def __getattr__(name: str) -> Any:
    # Lazy, so that reading the model's constants does not import Numba.
    if name == "extract":
        from rsaudio_ext.cortex import extract

        return extract
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
