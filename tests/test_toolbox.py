"""Against the NSL MATLAB toolbox of Chi, Ru and Shamma, run under Octave."""

import numpy as np
import pytest
from conftest import relative_error

import rsaudio
import rsaudio_ext

CLIPS = ["03a01Wa", "08a02Fe", "11b01Lb", "13b03Td", "15a07Ac", "glide"]

# The toolbox's r180 of the glide below, in millionths.
GLIDE = """
54.17 80.22 114.3 172.7 355.1 52.32 76.63 102.2 142.8 379.7 35.69 48.92 64.38 88.28 274.4 20.45 35.59 42.6 40.47
42.6 31.21 52.71 63.08 59.88 45.67 60.33 98.8 117.9 113.9 86.37 138.8 226.5 272.9 272.2 217.8 398.2 641.5 723.7
615.7 425 197.5 338.9 599.1 877.6 585.9 343.1 703.1 921.3 700.6 293.3 416 627.4 573.9 335.8 138.3 146.2 225.6 216.1
134.9 69.26 64.81 102.5 100.9 65.99 35.48 32.71 52.59 53.03 37.09 23.6 38.15 61.63 78.73 81.54 70.19 431.4 678.8
869.7 967 837.7 401.3 730.3 967.1 1086 956.6 227.1 481.3 715.6 836.6 753.5 25.42 39.56 56.26 84.23 217.8 24.11 33.64
44.49 67.1 237.5 19.9 23.42 31.79 32.86 162.6 7.508 14.35 18.06 19 21.28 8.736 17.34 24.12 25.42 20.67 13.04 26.44
41.07 45.62 36.6 32.98 61.15 91.78 106.1 89.91 119.7 191.5 238.1 230.3 154.1 99.56 189.4 244.7 341.3 244.4 108.8
247.3 356.9 294.4 125.5 122.1 176.6 158 91.68 38.03 29.25 42.91 40.73 26.14 14.95 11.05 16.81 16.94 12.1 8.792 5.667
9.319 10.1 8.699 9.307 29.68 48.7 64.56 71.74 56.51 342.4 546.2 691.3 738.4 541 267.2 503.2 660.3 720.6 577 169.2
329.5 491 564.4 484.6
"""


def test_glide_matches_the_toolbox_without_any_data():
    t = np.arange(16000) / 8000
    phase = 2 * np.pi * (120 * t + 20 * t**2)
    glide = 0.1 * (1 - np.cos(2 * np.pi * 3 * t)) / 2 * sum(np.sin(k * phase) / k for k in range(1, 19))
    found = rsaudio.extract(glide, 8000, vad=False, normalize=False, antialias=False)
    assert np.median(relative_error(found, 1e-6 * np.array(GLIDE.split(), float))) < 0.01


@pytest.mark.parametrize("name", CLIPS)
def test_r180_matches_the_toolbox(data, name):
    reference = np.load(data / "nsl" / f"{name}.npz")
    errors = relative_error(rsaudio_ext.extract(reference["signal"], antialias=False), reference["r180"].ravel())
    assert np.median(errors) < 0.01
    assert name == "glide" or np.percentile(errors, 95) < 0.04


@pytest.mark.parametrize("name", CLIPS)
@pytest.mark.parametrize(("key", "hair_cell"), [("spectrogram", None), ("spectrogram_hair_cell", 0.1)])
def test_spectrogram_matches_the_toolbox(data, name, key, hair_cell):
    reference = np.load(data / "nsl" / f"{name}.npz")
    found = rsaudio.auditory_spectrogram(
        reference["signal"], 8000, frame_ms=8, tau_ms=8, antialias=False, hair_cell=hair_cell
    )
    assert np.linalg.norm(found - reference[key]) < 0.02 * np.linalg.norm(reference[key])
