import io

import numpy as np
import pytest
import soundfile
from conftest import relative_error, voice

import rsaudio
import rsaudio_ext


def test_sets_are_views_of_one_another():
    signal = voice()
    r360, names = rsaudio.extract(signal, 8000, features="r360"), rsaudio.feature_names("r360")
    assert r360.dtype == np.float32
    assert len(set(names)) == len(r360) == 360
    for name, part in {"r180": slice(180), "r90mu": slice(90), "r90": slice(90, 180)}.items():
        np.testing.assert_array_equal(rsaudio.extract(signal, 8000, features=name), r360[part])
        assert rsaudio.feature_names(name) == names[part]
    np.testing.assert_array_equal(rsaudio.extract(signal, 8000, features="r90mu+r90"), r360[:180])


def test_without_a_front_end_it_is_the_kernel_library():
    signal = voice() - voice().mean()
    assert (
        relative_error(rsaudio.extract(signal, 8000, vad=False, normalize=False), rsaudio_ext.extract(signal)).max()
        < 1e-4
    )


def test_paths_file_objects_and_arrays_agree(tmp_path):
    samples = (voice(rate=16000) * 32767).astype(np.int16)
    soundfile.write(tmp_path / "a.wav", samples, 16000)
    expected, before = rsaudio.extract(tmp_path / "a.wav", normalize=False), samples.copy()
    for audio, rate in [
        (str(tmp_path / "a.wav"), None),
        (io.BytesIO((tmp_path / "a.wav").read_bytes()), None),
        (samples, 16000),
        (samples.astype(np.int32) << 16, 16000),
        (samples / 32768, 16000.0),
        ((samples / 32768).tolist(), 16000),
        (np.stack([samples, samples]), 16000),
        (np.column_stack([samples, samples]), 16000),
    ]:
        np.testing.assert_array_equal(rsaudio.extract(audio, rate, normalize=False), expected)
    np.testing.assert_array_equal(samples, before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rsaudio.extract(voice()), "needs its sample_rate"),
        (lambda: rsaudio.extract("nowhere.wav"), "nowhere.wav: No such file"),
        (lambda: rsaudio.extract(None, 8000), "audio is a path"),
        (lambda: rsaudio.extract(voice(), 8000, features="r181"), "unknown feature set 'r181'"),
        (lambda: rsaudio.extract(voice(), 8000, analysis_rate=44100), "8000 or 16000"),
        (lambda: rsaudio.auditory_spectrogram(voice(), 8000, frame_ms=0.3), "multiple of 0.125"),
        (lambda: rsaudio.cortical(np.ones((128, 50))), r"\(frames, 128\)"),
        (lambda: rsaudio.rate_scale(np.ones((50, 128)), frame_ms=8), "half the frame rate"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(rsaudio.RsaudioError, match=message):
        call()
