"""The kernels against the float64 twin, and against signals whose answer is known."""

import os
import subprocess
import sys

import numpy as np
import pytest
import twin
from conftest import at_8k, relative_error, voice
from hypothesis import given, settings
from hypothesis import strategies as st

import rsaudio
import rsaudio_ext
from rsaudio_ext import cortex
from rsaudio_ext.scales import POSITIONS, SCALE_OF_POSITION

SIGNED_RATES = [-rate for rate in twin.RATES[::-1]] + twin.RATES


def assert_within_limits(found, expected, seconds):
    errors, slack = relative_error(found[:180], expected[:180]), 1 if seconds >= 1 else 2
    assert np.median(errors) < 0.005 * slack
    assert errors.max() < 0.04 * slack


def exact_r180(signal):
    """From the full-resolution path, which a test below holds to the twin."""
    p = rsaudio.rate_scale(rsaudio.auditory_spectrogram(signal, 8000))
    return np.ravel([p.mean(0, dtype=float), p.std(0, dtype=float)])


@pytest.mark.parametrize("name", ["emodb/03a01Wa", "emodb/16a04Nc", "ravdess/Actor_02/03-01-06-02-01-01-02"])
def test_real_speech_matches_the_twin(data, name):
    signal = at_8k(data / f"{name}.flac")
    assert_within_limits(rsaudio_ext.extract(signal), twin.r360(signal), len(signal) / 8000)


@pytest.mark.parametrize(("rate", "antialias"), [(8000, True), (8000, False), (16000, True)])
def test_r360_matches_the_twin(rate, antialias):
    signal = voice(rate=rate)[: rate + 123]
    signal -= signal.mean()
    found = rsaudio.extract(
        signal, rate, features="r360", analysis_rate=rate, vad=False, normalize=False, antialias=antialias
    )
    expected = twin.r360(signal, fs=rate, antialias=antialias)
    assert_within_limits(found, expected, 1)
    assert np.median(np.abs(found[180:] - expected[180:])) < 0.02


def test_many_cuts_of_real_speech_stay_within_the_limits(emodb):
    rng = np.random.default_rng(1)
    for clip, length in zip(emodb[::11], np.geomspace(800, 20000, 49).astype(int), strict=True):
        cut = clip[rng.integers(max(len(clip) - length, 1)) :][:length]
        assert_within_limits(rsaudio_ext.extract(cut), exact_r180(cut), len(cut) / 8000)


@settings(max_examples=25)
@given(
    st.integers(1, 3000),
    st.sampled_from([0.125, 0.5, 1.625, 8]),
    st.sampled_from([0.5, 8]),
    st.booleans(),
    st.sampled_from([None, 0.1]),
)
def test_spectrogram_matches_the_twin(length, frame_ms, tau_ms, antialias, hair_cell):
    signal = np.random.default_rng(length).normal(0, 0.3, length).astype(np.float32)
    options = {"frame_ms": frame_ms, "tau_ms": tau_ms, "antialias": antialias, "hair_cell": hair_cell}
    found, expected = rsaudio.auditory_spectrogram(signal, 8000, **options), twin.spectrogram(signal, **options)
    assert found.shape == expected.shape
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected) + 1e-5


@pytest.mark.parametrize("options", [{}, {"frame_ms": 8, "rates": [2, 5, 32], "scales": [0.25, 3]}])
def test_cortical_and_rate_scale_match_the_twin(options):
    frames = twin.spectrogram(voice()[4000 : 16000 if options else 5000], frame_ms=options.get("frame_ms", 0.5))
    expected = twin.cortical(frames, **options)
    found = rsaudio.cortical(frames, **options)
    assert found.dtype == np.complex64
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
    np.testing.assert_allclose(rsaudio.rate_scale(frames, **options), np.abs(expected).mean(-1), rtol=5e-3)


@pytest.mark.parametrize(("rate", "scale"), [(2, 8), (-4, 0.5), (16, 2), (-64, 4), (128, 1), (-512, 1)])
def test_a_ripple_in_the_spectrogram_peaks_at_its_rate_scale_and_direction(rate, scale):
    # Crests of a positive rate move down the channels.
    t, octaves = np.arange(4000)[:, None] / 2000, np.arange(128) / 24
    p = rsaudio.rate_scale(np.cos(2 * np.pi * (rate * t + scale * octaves)))[2500:3500].mean(0)
    assert np.unravel_index(p.argmax(), p.shape) == (SIGNED_RATES.index(rate), twin.SCALES.index(scale))
    assert p.max() == pytest.approx(0.5, rel=0.2)
    assert p[SIGNED_RATES.index(-rate)].max() < 0.1 * p.max()


@pytest.mark.parametrize(("rate", "scale"), [(4, 1), (-4, 1), (8, 2), (-16, 0.5), (32, 1)])
def test_a_sounding_ripple_peaks_at_its_rate_scale_and_direction(rate, scale):
    rng, t, octaves = np.random.default_rng(0), np.arange(16000)[:, None] / 8000, np.linspace(0, 5.3, 500)
    carriers = np.sin(2 * np.pi * (90 * 2**octaves * t + rng.random(500)))
    sound = (carriers * (1 + np.cos(2 * np.pi * (rate * t + scale * octaves)))).sum(axis=1)
    names, means = rsaudio.feature_names("r90mu"), rsaudio.extract(sound, 8000, features="r90mu")
    assert names[means.argmax()] == f"mean_rate{rate:+g}_scale{scale:g}"


@pytest.mark.parametrize(("rate", "channel"), [(8000, 31), (8000, 103), (16000, 7), (16000, 103)])
def test_a_tone_excites_its_channel(rate, channel):
    hertz = 220 * rate / 8000 * 2 ** ((channel - 31) / 24)
    frames = rsaudio.auditory_spectrogram(np.sin(2 * np.pi * hertz * np.arange(rate) / rate), rate, analysis_rate=rate)
    assert frames.shape == (2000, 128)
    assert abs(frames.mean(axis=0).argmax() - channel) <= 1


def test_energy_over_time_and_frequency_follows_the_full_output():
    signal = voice()[:8192]
    cells = next(cortex.stretches(signal, 8000, cells=True)).cells
    exact = np.abs(rsaudio.cortical(rsaudio.auditory_spectrogram(signal, 8000), scales=[2]))[:, :, 0]
    exact = exact.reshape(-1, cortex.CELL, 18, 4, 32).mean(axis=(1, 4))
    found = cortex.by_signed_rate(cells)
    for band in range(4):
        ours = found[..., (SCALE_OF_POSITION == 2) & (band == POSITIONS // 32)].mean(axis=-1).T
        assert np.linalg.norm(ours - exact[..., band]) < 0.03 * np.linalg.norm(exact[..., band])


@settings(max_examples=6)
@given(st.integers(26 * 8000, 50 * 8000))
def test_stretches_agree_with_the_whole_clip(length):
    signal = np.resize(np.concatenate([voice(seed, pitch=100 + 10 * seed) for seed in range(12)]), length)
    # The full-resolution path holds the whole clip in a single FFT.
    p = rsaudio.rate_scale(rsaudio.auditory_spectrogram(signal, 8000), rates=[2, 64], scales=[1])[:, :, 0]
    found = rsaudio_ext.extract(signal).reshape(2, 18, 5)[:, [3, 8, 9, 14], 1]
    errors = relative_error(found, [p.mean(0, dtype=float), p.std(0, dtype=float)])
    assert np.median(errors) < 0.005
    assert errors.max() < 0.015


def test_a_call_leaves_nothing_behind_for_the_next():
    short = voice()[:3000]
    before = rsaudio_ext.extract(short)
    assert np.isnan(rsaudio_ext.extract(np.full(250_000, np.nan, np.float32))).all()
    np.testing.assert_array_equal(rsaudio_ext.extract(short), before)


def test_digital_silence_never_decays_into_denormals():
    signal = np.concatenate([voice(), np.zeros(200_000, np.float32)])
    assert np.abs(rsaudio.auditory_spectrogram(signal, 8000)[-100:]).min() > 1e-25


def test_the_other_vector_width_gives_the_same_features(tmp_path):
    from rsaudio_ext._compile import LANES

    np.save(tmp_path / "in.npy", voice())
    code = "import numpy, rsaudio; numpy.save('out.npy', rsaudio.extract(numpy.load('in.npy'), 8000))"
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"RSAUDIO_LANES": str(24 - LANES)}, check=True
    )
    assert relative_error(np.load(tmp_path / "out.npy"), rsaudio.extract(voice(), 8000)).max() < 0.005
