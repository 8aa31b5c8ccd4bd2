"""The functions on single signals."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rsaudio.audio.frontend import frame
from rsaudio.audio.reading import decode, read
from rsaudio.audio.sources import Audio, open_audio
from rsaudio.errors import UsageError
from rsaudio.features import Features, compute, framed, parts
from rsaudio.features.contour_sets import FRAME_RATE, ContourSet
from rsaudio.settings import Settings
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, RATES, SCALES

_LONGEST_FRAME_MS = 1000


def extract(
    audio: Audio,
    sample_rate: float | None = None,
    *,
    features: Features = "r180",
    analysis_rate: int = 8000,
    vad: bool = True,
    normalize: bool = True,
    antialias: bool = True,
    channel: int | None = None,
) -> Floats:
    """The features of one clip, as a float32 vector in the order of `feature_names`.

    `audio` is a path, a file object, or an array with its `sample_rate` in Hz: mono, or channels
    along its shorter axis. `vad` trims silence to 500 ms at each end, `normalize` brings speech to
    -20 dBFS, and `channel` (from 1) picks one channel in place of the mix.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(16000) / 16000)
    >>> extract(tone, 16000, features="r90").shape
    (90,)
    """
    sets, settings = parts(features), Settings(analysis_rate, vad, normalize, antialias, channel)
    with open_audio(audio, sample_rate) as source:
        samples = decode(source, settings).samples
    return np.concatenate(compute(sets, samples, frame(samples, settings), settings, source.name))


def feature_names(features: Features = "r180", *, analysis_rate: int = 8000) -> list[str]:
    """The name of each column that `extract` gives.

    >>> feature_names()[:2]
    ['mean_rate-512_scale0.5', 'mean_rate-512_scale1']
    """
    return [name for each in parts(features) for name in each.columns(Settings(analysis_rate).analysis_rate)]


def contours(
    audio: Audio,
    sample_rate: float | None = None,
    *,
    features: str = "large",
    analysis_rate: int = 8000,
    vad: bool = True,
    normalize: bool = True,
    channel: int | None = None,
) -> dict[str, Floats]:
    """The descriptors behind `large` or `i384` by name, with a value every 10 ms, before smoothing.

    `time` is each frame's centre in seconds. Pitch, formants, jitter and shimmer are 0 where unvoiced.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(8000) / 8000)
    >>> round(float(contours(tone, 8000)["pitch"][50]))
    220
    """
    settings, (chosen, *others) = Settings(analysis_rate, vad, normalize, channel=channel), parts(features)
    if others or not isinstance(chosen, ContourSet):
        raise UsageError(f"i384 and large have contours, and {features} has none")
    samples = read(audio, sample_rate, settings).samples
    rows = chosen.contours(framed(samples, framing := frame(samples, settings), settings))
    time = framing.start / analysis_rate + chosen.frame_ms / 2000 + np.arange(rows.shape[1]) / FRAME_RATE
    return {"time": time.astype(np.float32), **dict(zip(chosen.contour_names(analysis_rate), rows, strict=True))}


def auditory_spectrogram(
    audio: Audio,
    sample_rate: float | None = None,
    *,
    analysis_rate: int = 8000,
    frame_ms: float = 0.5,
    tau_ms: float = 0.5,
    antialias: bool = True,
    hair_cell: float | None = None,
    channel: int | None = None,
) -> Floats:
    """The cochlea's output as float32 (frames, 128), lowest channel first, with no trimming and no gain.

    `frame_ms` is the frame step and `tau_ms` the integrator's time constant. `hair_cell` is the
    width of the hair cell's sigmoid in units of the signal, such as 0.1; None keeps the model linear.

    >>> auditory_spectrogram(np.zeros(8000), 8000, frame_ms=8, tau_ms=8).shape
    (125, 128)
    """
    from rsaudio_ext.cochlea import spectrogram

    settings = Settings(analysis_rate, channel=channel)
    hop = frame_ms * analysis_rate / 1000
    if not (0 < frame_ms <= _LONGEST_FRAME_MS and math.isclose(hop, round(hop))):
        raise UsageError(
            f"frame_ms is a multiple of {1000 / analysis_rate} (one sample) up to {_LONGEST_FRAME_MS}, not {frame_ms}"
        )
    if not 0 <= tau_ms < math.inf:
        raise UsageError(f"tau_ms is a time of 0 or more, not {tau_ms}")
    if hair_cell is not None and not hair_cell > 0:
        raise UsageError(f"hair_cell is a positive width or None, not {hair_cell}")
    samples = read(audio, sample_rate, settings, as_it_is=True).samples[:]
    return spectrogram(
        samples, analysis_rate, hop=round(hop), tau=tau_ms / 1000, antialias=antialias, hair_cell=hair_cell
    )


def _cortex_arguments(
    spectrogram: ArrayLike, frame_ms: float, rates: Sequence[float], scales: Sequence[float]
) -> tuple[Floats, float, Sequence[float], Sequence[float]]:
    frames = np.asarray(spectrogram, np.float32)
    if frames.ndim != 2 or frames.shape[1] != CHANNELS or len(frames) == 0:
        raise UsageError(f"a spectrogram has the shape (frames, {CHANNELS}), not {frames.shape}")
    if not np.isfinite(frames).all():
        raise UsageError("the spectrogram holds values that are NaN or infinite")
    if not 0 < frame_ms <= _LONGEST_FRAME_MS:
        raise UsageError(f"frame_ms lies above 0 and up to {_LONGEST_FRAME_MS}, not at {frame_ms}")
    if len(rates) == 0 or not all(0.01 <= rate < 500 / frame_ms for rate in rates):
        raise UsageError(
            f"rates lie from 0.01 Hz to under half the frame rate, {500 / frame_ms:g} Hz, and each gives both "
            f"directions: got {tuple(rates)}"
        )
    if len(scales) == 0 or not all(0 < scale <= 12 for scale in scales):
        raise UsageError(f"scales lie above 0 and up to 12 cycles per octave: got {tuple(scales)}")
    return frames, 1000 / frame_ms, rates, scales


def cortical(
    spectrogram: ArrayLike, *, frame_ms: float = 0.5, rates: Sequence[float] = RATES, scales: Sequence[float] = SCALES
) -> NDArray[np.complex64]:
    """The cortical filters' output as complex64 (frames, rate, scale, channel): 184 MB per second by default.

    `rates` are in Hz and `scales` in cycles per octave. The rate axis is twice as long as `rates`:
    negative (upward sweeps) in reverse order, then positive (downward sweeps).

    >>> cortical(np.ones((100, 128)), frame_ms=8, rates=[2, 4], scales=[1]).shape
    (100, 4, 1, 128)
    """
    from rsaudio_ext import full_cortex

    return full_cortex.cortical(*_cortex_arguments(spectrogram, frame_ms, rates, scales))


def rate_scale(
    spectrogram: ArrayLike, *, frame_ms: float = 0.5, rates: Sequence[float] = RATES, scales: Sequence[float] = SCALES
) -> Floats:
    """P, the magnitude of `cortical` averaged over channels, as float32 (frames, rate, scale).

    >>> rate_scale(np.ones((100, 128))).shape
    (100, 18, 5)
    """
    from rsaudio_ext import full_cortex

    return full_cortex.rate_scale(*_cortex_arguments(spectrogram, frame_ms, rates, scales))
