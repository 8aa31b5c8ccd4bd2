"""i384 and large: voices whose values are known, and plain NumPy and SciPy twins."""

import numpy as np
import pytest
import scipy.fft
import scipy.ndimage
import scipy.signal
import scipy.stats
from conftest import relative_error, voice
from hypothesis import given
from hypothesis import strategies as st

import rsaudio
from rsaudio.features import contour_sets
from rsaudio_ext.filters import FUNCTIONALS
from rsaudio_ext.functionals import DERIVATIVE, SMOOTHING, filtered, functionals

RATES = pytest.mark.parametrize("rate", [8000, 16000])
RAW = {"vad": False, "normalize": False}


def vowel(rate, hertz=110, formants=(600, 1300, 2500, 3400), jitter=0.0, shimmer=0.0, hnr=None):
    """Pulses through resonators. Periods and amplitudes alternate, so their mean changes are `jitter` and `shimmer`."""
    signs, fine = np.resize([1, -1], 2 * round(hertz)), 32 * rate
    pulses = np.zeros(3 * fine)
    pulses[np.round(fine * np.cumsum((1 + signs * jitter / 2) / hertz)).astype(int)] = 1 + signs * shimmer / 2
    sound = scipy.signal.lfilter([1], [1, -0.95], scipy.signal.resample_poly(pulses, 1, 32))[: 3 * rate // 2]
    sound -= sound.mean()
    for formant in (*formants, *range(4500, rate // 2, 1000)):
        pole = np.exp((-np.pi * (80 + formant / 30) + 2j * np.pi * formant) / rate)
        sound = scipy.signal.lfilter([1], np.poly([pole, pole.conjugate()]), sound)
    sound = 0.1 * sound / sound.std()
    return sound if hnr is None else sound + np.random.default_rng(0).normal(0, 0.1 / 10 ** (hnr / 20), len(sound))


def typical(signal, rate):
    return {
        name: np.median(values[10:-10]) for name, values in rsaudio.contours(signal, rate, analysis_rate=rate).items()
    }


@RATES
@pytest.mark.parametrize(
    ("hertz", "formants"),
    [(90, (730, 1090, 2440, 3400)), (130, (400, 2100, 2800, 3500)), (210, (600, 1700, 2600, 3500))],
)
def test_pitch_epochs_and_formants_of_known_vowels(rate, hertz, formants):
    found = typical(vowel(rate, hertz, formants), rate)
    assert (found["pitch"], found["epoch_interval"]) == pytest.approx((hertz, 1000 / hertz), rel=0.005)
    assert [found[f"f{n}_frequency"] for n in (1, 2, 3, 4)] == pytest.approx(formants, rel=0.06)
    assert 40 < found["f2_bandwidth"] < 300
    assert found["f1_amplitude"] > found["f4_amplitude"] or formants[0] < 500
    assert found["jitter"] < 0.002 and found["shimmer"] < 0.01
    assert ("f5_frequency" in found) == (rate == 16000)


@RATES
@pytest.mark.parametrize("jitter", [0.005, 0.01])
def test_jitter(rate, jitter):
    assert typical(vowel(rate, jitter=jitter), rate)["jitter"] == pytest.approx(jitter, rel=0.15)


@RATES
@pytest.mark.parametrize("shimmer", [0.03, 0.12])
def test_shimmer(rate, shimmer):
    assert typical(vowel(rate, shimmer=shimmer), rate)["shimmer"] == pytest.approx(shimmer, rel=0.15)


@RATES
@pytest.mark.parametrize("hnr", [5, 12, 20])
def test_harmonics_to_noise_ratio(rate, hnr):
    assert typical(vowel(rate, 130, hnr=hnr), rate)["hnr"] == pytest.approx(hnr, abs=1.5)


def frames_of(signal, size):
    return np.lib.stride_tricks.sliding_window_view(signal.astype(float) - signal.mean(), size)[::80]


def test_i384s_descriptors_follow_the_htk_book():
    plain = frames_of(voice(), 200)
    windowed = (plain - 0.97 * np.column_stack([plain[:, 0], plain[:, :-1]])) * scipy.signal.windows.hamming(200)
    mel = 1127 * np.log(1 + np.fft.rfftfreq(256, 1 / 8000) / 700)
    bank = np.maximum(1 - np.abs(mel[:, None] / mel[-1] * 27 - np.arange(1, 27)), 0)
    cepstra = scipy.fft.dct(np.log(32767 * np.abs(np.fft.rfft(windowed, 256)) @ bank), norm="ortho") * (
        1 + 11 * np.sin(np.pi * np.arange(26) / 22)
    )
    found = rsaudio.contours(voice(), 8000, features="i384", **RAW)
    np.testing.assert_allclose([found[f"mfcc{n}"] for n in range(1, 13)], cepstra.T[1:13], atol=0.01)
    np.testing.assert_allclose(found["rms"], np.sqrt(np.mean(windowed**2, axis=1)), rtol=1e-4)
    np.testing.assert_allclose(found["zcr"], np.mean(np.diff(plain < 0), axis=1) * 199 / 200, atol=1e-6)
    assert found["time"][:2] == pytest.approx([0.0125, 0.0225])

    columns = dict(
        zip(rsaudio.feature_names("i384"), rsaudio.extract(voice(), 8000, features="i384", **RAW), strict=True)
    )
    delta = scipy.signal.savgol_filter(
        scipy.ndimage.uniform_filter1d(cepstra[:, 3], 3, mode="nearest"), 5, 1, deriv=1, mode="nearest"
    )
    assert len(columns) == 384
    assert (columns["mfcc3_delta_sd"], columns["mfcc3_delta_maxpos"]) == pytest.approx(
        (delta.std(), delta.argmax()), rel=1e-3
    )


def test_spectral_contours_agree_with_the_papers_8192_points():
    hertz = np.fft.rfftfreq(8192, 1 / 8000)
    spectra = np.abs(np.fft.rfft(frames_of(voice(), 160) * np.hamming(160), 8192))
    poles = -2 * np.pi * np.array([20.6, 20.6, 107.7, 737.9, 12194, 12194])
    power = np.abs(spectra * scipy.signal.freqs_zpk([0] * 4, poles, 1, 2 * np.pi * hertz)[1]) ** 2
    power /= power.sum(axis=1, keepdims=True)
    found = rsaudio.contours(voice(), 8000, **RAW)
    assert relative_error(found["centroid"], power @ hertz).max() < 0.005
    assert np.median(relative_error(found["rolloff"], hertz[(power.cumsum(axis=1) > 0.85).argmax(axis=1)])) < 0.005
    assert np.abs(found["flux"][1:] - np.linalg.norm(np.diff(np.sqrt(power), axis=0), axis=1)).max() < 0.01
    partials = spectra[:, np.round(np.array([220, 440, 660]) / hertz[1]).astype(int)].sum(axis=1)
    assert np.median(np.abs(found["semitone220"] - 20 * np.log10(partials / 160))) < 0.1


@RATES
@pytest.mark.parametrize(("centre", "width"), [(240, 120), (1150, 150), (3750, 450)])
def test_vocoder_channels_are_scipys_filters(rate, centre, width):
    signal = voice(rate=rate) - voice(rate=rate).mean()
    band = scipy.signal.sosfilt(
        scipy.signal.butter(2, [centre - width / 2, centre + width / 2], "bandpass", fs=rate, output="sos"),
        signal.astype(float),
    )
    envelope = scipy.signal.sosfilt(scipy.signal.butter(2, 50, fs=rate, output="sos"), np.abs(band))[
        rate // 50 - 1 :: rate // 100
    ]
    found = rsaudio.contours(signal, rate, analysis_rate=rate, **RAW)[f"voc{centre}"]
    np.testing.assert_allclose(10 ** (found / 20), np.maximum(envelope, 1e-5), rtol=0.01, atol=1e-6)


@given(st.integers(3, 400))
def test_functionals_are_numpys_and_scipys(length):
    rows = np.random.default_rng(length).gamma(2, 3, (2, length)).astype(np.float32) - 4
    np.testing.assert_allclose(
        filtered(rows, SMOOTHING), scipy.ndimage.uniform_filter1d(rows, 3, mode="nearest"), atol=1e-5
    )
    np.testing.assert_allclose(
        filtered(rows, DERIVATIVE), scipy.signal.savgol_filter(rows, 5, 1, deriv=1, mode="nearest"), atol=1e-5
    )
    x, time = rows[1].astype(float), np.arange(length)
    (slope, offset), (q1, q2, q3), mass = (
        np.polyfit(time, x, 1),
        np.percentile(x, [25, 50, 75]),
        (x - x.min()) / (x - x.min()).sum(),
    )
    expected = [
        x.mean(),
        x.std(),
        scipy.stats.skew(x),
        scipy.stats.kurtosis(x, fisher=False),
        x.min(),
        x.max(),
        np.ptp(x),
    ]
    expected += [
        x.argmin() / (length - 1),
        x.argmax() / (length - 1),
        slope,
        offset,
        np.mean((x - slope * time - offset) ** 2),
    ]
    expected += [
        q1,
        q2,
        q3,
        q2 - q1,
        q3 - q2,
        q3 - q1,
        np.diff(x < x.mean()).sum() / length,
        mass @ (time + 0.5) / length,
    ]
    expected += [(np.searchsorted(mass.cumsum(), share) + 1) / length for share in (0.25, 0.75, 0.95)]
    found = dict(zip(FUNCTIONALS, functionals(rows, complete=True)[1], strict=True))
    assert found == pytest.approx(dict(zip(FUNCTIONALS, expected, strict=True)), rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("features", ["i384", "large"])
def test_blocks_agree_with_the_whole_clip(features, monkeypatch):
    signal = np.concatenate([voice(seed) for seed in range(3)])
    whole = rsaudio.contours(signal, 8000, features=features)
    monkeypatch.setattr(contour_sets, "_BLOCK_FRAMES", 170)
    for name, values in rsaudio.contours(signal, 8000, features=features).items():
        assert np.isclose(values, whole[name], rtol=0.01, atol=0.005).mean() > 0.95, name


@RATES
def test_every_column_has_a_name_of_its_own(rate):
    names = rsaudio.feature_names("i384+large", analysis_rate=rate)
    assert len(set(names[:384])) == 384 and 3800 < len(set(names[384:])) == len(names) - 384 < 4200
