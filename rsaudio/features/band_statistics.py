"""The rate-scale energy in four frequency bands where there is speech, and prosody."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rsaudio.audio.voice import find_voice, quietest, smoothed
from rsaudio.features import prosody
from rsaudio.features.prosody import normalised
from rsaudio_ext.arrays import Floats
from rsaudio_ext.filters import CHANNELS, SCALES, SIGNED_RATES

BANDS = 4

# Steady noise adds to P, so these move little with it: its spread, and what it has above its floor.
ROBUST = ("excess", "spread", "speechspread")
# These move with the noise, and a classifier that has heard noise learns from the floor by how much.
LEVELS = ("speech", "span", "spansd", "late", "onset", "offset", "floor")
_SPAN_CELLS = 31  # the span is the speech and a quarter of a second around it


def _cortex_names(statistics: Sequence[str]) -> list[str]:
    return [
        f"{statistic}_rate{rate:+g}_scale{scale:g}_band{band + 1}"
        for statistic in statistics
        for rate in SIGNED_RATES
        for scale in SCALES
        for band in range(BANDS)
    ]


ROBUST_NAMES = (*_cortex_names(ROBUST), *prosody.PITCH_NAMES, *prosody.LOUDNESS_NAMES, *prosody.timbre_names("coarse"))
NAMES = (*ROBUST_NAMES, *prosody.timbre_names("fine"), *_cortex_names(LEVELS))


@cache
def _pooling() -> Floats:
    """From the cortex's positions to each scale's mean per band."""
    from rsaudio_ext.scales import POSITIONS, SCALE_OF_POSITION

    members = np.eye(len(SCALES) * BANDS, dtype=np.float32)[
        SCALE_OF_POSITION * BANDS + (POSITIONS * BANDS // CHANNELS).astype(int)
    ]
    return np.asarray(members / members.sum(axis=0))


def _deviation(weights: Floats, values: Floats) -> Floats:
    return np.asarray(np.sqrt(weights @ np.square(values - weights @ values)))


def _cortex_statistics(cells: Floats) -> tuple[Floats, Floats, float]:
    from rsaudio_ext.cortex import by_signed_rate

    banded = by_signed_rate(cells @ _pooling())
    energy = np.ascontiguousarray(banded.transpose(1, 0, 2)).reshape(banded.shape[1], -1)
    # Harmonics stand out at 2 cycles per octave and more, under the top band; the slowest rates smear in time.
    harmonic = np.delete(energy.reshape(-1, len(SIGNED_RATES), len(SCALES), BANDS)[:, :, 2:, :-1], np.s_[7:11], axis=1)
    activity = smoothed(harmonic.mean(axis=(1, 2, 3)), 3)
    low, middle, median, high = np.sort(activity)[(np.array([0.15, 0.4, 0.5, 0.97]) * len(activity)).astype(int)]
    above = np.maximum(activity - middle, 0)
    speech = normalised(above)
    span = normalised(
        np.minimum(6 * smoothed((activity > low + 0.35 * (high - low)).astype(np.float32), _SPAN_CELLS), 1)
    )
    change = np.gradient(activity) * (activity > median)
    onset, offset = normalised(np.maximum(change, 0)), normalised(np.maximum(-change, 0))

    square, root = np.square(energy), np.sqrt(energy)
    floor = quietest(smoothed(activity, 7)) @ square
    excess = speech @ np.sqrt(np.maximum(square - 1.5 * floor, 0))
    robust = np.sqrt([excess, _deviation(span, energy), _deviation(speech, energy)])
    late = normalised(speech * speech.cumsum())
    levels = [
        speech @ root,
        span @ root,
        _deviation(span, root),
        late @ root,
        *np.sqrt([onset @ energy, offset @ energy]),
        floor**0.25,
    ]
    return robust.ravel(), np.concatenate(levels), float(above.sum()) + 1e-20


def describe_stretch(cells: Floats, samples: Floats, rate: int) -> tuple[Floats, float]:
    """The columns for up to 25 s, and how much speech that holds: its weight in a longer clip's mean."""
    robust, levels, amount = _cortex_statistics(cells)
    voice = find_voice(samples, rate)
    contours = [prosody.pitch_statistics(voice), prosody.loudness_statistics(voice), *prosody.timbre_statistics(voice)]
    return np.concatenate([robust, *contours, levels], dtype=np.float32), amount
