"""large, the set of about 4,000 features of Schuller et al. (2006), from its published description."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from rsaudio.features.contour_sets import EMPHASIS, FRAME_RATE, ContourSet, mfcc
from rsaudio.features.protocol import Signal
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import FUNCTIONALS, VOCODER_HZ

_BIN_HZ = 15.625  # a frame of 20 ms resolves 100 Hz, so finer bins would only interpolate
_SEMITONES_HZ = 440 * 2 ** ((np.arange(47) - 33) / 12)  # C2 to A#5
_ROLL_OFF = 0.85
_LEAST_AMPLITUDE = 1e-5
_ROWS_AT_ONCE = 1 << 20  # contours x frames

_ALL = tuple(name for name in FUNCTIONALS if name not in ("slope", "offset", "error"))
# A derivative averages to nothing, and is no mass that could have a centre.
_OF_DERIVATIVES = tuple(name for name in _ALL if not name.startswith(("mean", "q2", "centroid", "rolloff")))
# A semitone's rise is its neighbour's fall, so only the size of its changes says anything new.
_OF_SEMITONE_SPEED = ("sd", "kurtosis", "min", "max", "range", "range13", "crossings")


class _Family(NamedTuple):
    contours: Sequence[str]
    #: The functionals of the contour, of its speed, and of its acceleration.
    functionals: Sequence[Sequence[str]] = (_ALL, _OF_DERIVATIVES, _OF_DERIVATIVES)


def _formant_count(rate: int) -> int:
    return 4 if rate == 8000 else 5


@cache
def _families(rate: int) -> tuple[_Family, _Family, _Family]:
    """Those that exist in voiced frames alone, those of every frame, and the semitones."""
    formants = (
        f"f{number + 1}_{kind}"
        for kind in ("frequency", "bandwidth", "amplitude")
        for number in range(_formant_count(rate))
    )
    spectral = (
        *(f"mfcc{number}" for number in range(16)),
        "flux",
        "centroid",
        "rolloff",
        *(f"voc{hertz}" for hertz in VOCODER_HZ),
    )
    return (
        _Family(("pitch", "epoch_interval", "jitter", "shimmer", *formants)),
        _Family(("energy", "hnr", *spectral)),
        _Family([f"semitone{hertz:.0f}" for hertz in _SEMITONES_HZ], (_ALL, _OF_SEMITONE_SPEED)),
    )


@cache
def _names(rate: int) -> tuple[str, ...]:
    return tuple(
        f"{contour}{derivative}_{name}"
        for family in _families(rate)
        for derivative, names in zip(("", "_speed", "_acceleration"), family.functionals, strict=False)
        for contour in family.contours
        for name in names
    )


@cache
def _spectral_weights(bins: int) -> tuple[Floats, Floats]:
    """The A-weighting of IEC 61672, and the (semitone, bin) matrix that sums three partials."""
    square = (np.arange(bins) * _BIN_HZ) ** 2
    hearing = (
        1.259
        * 12194**2
        * square**2
        / (square + 20.6**2)
        / np.sqrt((square + 107.7**2) * (square + 737.9**2))
        / (square + 12194**2)
    )
    distances = np.abs(np.arange(bins) - np.outer(_SEMITONES_HZ, (1, 2, 3))[..., None] / _BIN_HZ)
    return hearing.astype(np.float32), np.maximum(1 - distances, 0).sum(axis=1).astype(np.float32)


def _decibels(amplitudes: Floats) -> Floats:
    return np.asarray(20 * np.log10(np.maximum(amplitudes, np.float32(_LEAST_AMPLITUDE))), np.float32)


def _statistics(contours: Floats, family: _Family) -> Iterator[Floats]:
    from rsaudio_ext.functionals import DERIVATIVE, SMOOTHING, filtered, functionals

    # A few contours at a time, so that a long recording's derivatives are never all held.
    tables: list[list[Floats]] = [[] for _ in family.functionals]
    step = max(_ROWS_AT_ONCE // contours.shape[1], 1)
    for first in range(0, len(contours), step):
        rows = contours[first : first + step]
        for table, taps in zip(tables, (SMOOTHING, DERIVATIVE, DERIVATIVE), strict=False):
            rows = filtered(rows, taps)
            table.append(functionals(rows, complete=True))
    for table, names in zip(tables, family.functionals, strict=True):
        yield np.vstack(table)[:, [FUNCTIONALS.index(name) for name in names]].ravel()


class Large(ContourSet):
    name = "large"
    frame_ms = 20
    highest_pitch = 600

    def contour_names(self, analysis_rate: int) -> Sequence[str]:
        return [name for family in _families(analysis_rate) for name in family.contours]

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return _names(analysis_rate)

    def _describe(self, samples: Floats, rate: int, pitch: Floats, harmonicity: Floats) -> Floats:
        from rsaudio_ext.cycles import cycle_contours
        from rsaudio_ext.formants import track_formants
        from rsaudio_ext.framing import short_time, spectral_shape
        from rsaudio_ext.vocoder import vocoder_envelopes

        size, hop, points, voiced = self.frame_size(rate), rate // FRAME_RATE, round(rate / _BIN_HZ), pitch > 0
        spectra, rms, _ = short_time(samples, size, hop, points=points)
        emphasised = short_time(samples, size, hop, points=points // 2, emphasis=EMPHASIS)[0]
        hearing, partials = _spectral_weights(spectra.shape[1])
        formants = np.zeros((3, _formant_count(rate), len(pitch)), np.float32)
        formants[..., voiced] = track_formants(emphasised[voiced], rate, _formant_count(rate))
        periodic = np.clip(harmonicity, 0.1, 0.9999)
        return np.vstack(
            [
                pitch,
                cycle_contours(samples[hop // 2 :], rate, hop, pitch) * voiced,
                *formants,
                _decibels(rms),
                10 * np.log10(periodic / (1 - periodic)),
                mfcc(emphasised, rate, 0, 16),
                spectral_shape(spectra, hearing, _ROLL_OFF) * np.array([[1], [_BIN_HZ], [_BIN_HZ]], np.float32),
                _decibels(vocoder_envelopes(samples, rate, size, hop, len(pitch))),
                _decibels(partials @ spectra.T / np.float32(size)),
            ]
        )

    def compute(self, signal: Signal) -> Floats:
        families = _families(signal.sample_rate)
        groups = np.split(self.contours(signal), np.cumsum([len(family.contours) for family in families[:-1]]))
        with_cycles = groups[0][1] > 0
        groups[0] = groups[0][:, with_cycles] if with_cycles.any() else np.zeros_like(groups[0][:, :1])
        return np.concatenate(
            [part for group, family in zip(groups, families, strict=True) for part in _statistics(group, family)]
        )


SETS = (Large(),)
