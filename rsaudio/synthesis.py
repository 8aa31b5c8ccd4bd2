"""A small synthetic corpus: vowel strings by several voices in several speaking styles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
from numpy.typing import NDArray

SAMPLE_RATE = 16000

# The first three formants of a, e, i, o and u for a long vocal tract, in Hz.
_VOWELS = np.array([(730, 1090, 2440), (530, 1840, 2480), (270, 2290, 3010), (570, 840, 2410), (300, 870, 2240)])
_BANDWIDTHS = (80, 110, 160)


@dataclass(frozen=True)
class Style:
    #: The letter of the emotion that it imitates, as in EMO-DB's file names.
    code: str
    pitch: float  # times the voice's own
    melody: float  # semitones
    syllables_per_second: float
    brightness: float
    breath: float


STYLES = {
    "anger": Style("W", 1.45, 3.0, 5.4, 0.85, 0.02),
    "happiness": Style("F", 1.5, 5.0, 4.6, 0.55, 0.04),
    "neutral": Style("N", 1.0, 1.8, 4.3, 0.4, 0.04),
    "sadness": Style("T", 0.88, 0.8, 3.0, 0.15, 0.12),
}


def utterance(rng: np.random.Generator, style: Style, pitch_hz: float, tract: float = 1.0) -> NDArray[np.float64]:
    """About two seconds at `SAMPLE_RATE`. `tract` scales the formants."""
    tempo, key = style.syllables_per_second * rng.lognormal(0, 0.1), pitch_hz * style.pitch * rng.lognormal(0, 0.07)
    brightness = np.clip(style.brightness + rng.normal(0, 0.1), 0.05, 1)
    pieces = [np.zeros(SAMPLE_RATE // 10)]
    for _ in range(round(1.8 * tempo)):
        length = int(SAMPLE_RATE / tempo * rng.uniform(0.7, 1.3))
        contour = key * 2 ** (np.linspace(rng.normal(), rng.normal(), length) * style.melody / 12)
        pulses = np.diff(np.floor(np.cumsum(contour) / SAMPLE_RATE), prepend=0)
        sound = scipy.signal.lfilter([1, -1], np.poly([0.98, 0.97 - 0.5 * brightness]), pulses)
        sound += style.breath * sound.std() * rng.standard_normal(length)
        for formant, bandwidth in zip(rng.choice(_VOWELS) * tract, _BANDWIDTHS, strict=True):
            pole = np.exp((-np.pi * bandwidth + 2j * np.pi * formant) / SAMPLE_RATE)
            sound = scipy.signal.lfilter([1], np.poly([pole, pole.conjugate()]), sound)
        pieces.append(
            sound / sound.std() * scipy.signal.windows.tukey(length, 0.9 - 0.6 * brightness) * rng.uniform(0.5, 1)
        )
    speech = np.concatenate([*pieces, pieces[0]])
    return np.asarray(0.5 * speech / np.abs(speech).max() + 2e-4 * rng.standard_normal(len(speech)))


def write_corpus(folder: Path, *, voices: int = 6, takes: int = 5, seed: int = 0) -> None:
    """Write `takes` WAV files per voice and style, named as EMO-DB names them."""
    folder.mkdir(parents=True, exist_ok=True)
    for voice, pitch_hz in enumerate(np.geomspace(105, 200, voices), start=1):
        rng = np.random.default_rng([seed, voice])
        tract = rng.uniform(0.95, 1.05) * (pitch_hz / 105) ** 0.25
        for style in STYLES.values():
            for take in range(1, takes + 1):
                soundfile.write(
                    folder / f"{voice:02}a{take:02}{style.code}a.wav",
                    utterance(rng, style, pitch_hz, tract),
                    SAMPLE_RATE,
                )


def write_strangers(folder: Path) -> None:
    """Write a voice that is not in the corpus in each style, and a file of steady noise."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(1)
    for name, style in STYLES.items():
        soundfile.write(folder / f"{name}.wav", utterance(rng, style, 140, 1.07), SAMPLE_RATE)
    soundfile.write(folder / "steady-noise.wav", rng.normal(0, 0.05, 2 * SAMPLE_RATE), SAMPLE_RATE)
