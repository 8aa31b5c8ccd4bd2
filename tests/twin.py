"""A plain float64 transcription of docs/model.md, sharing no code with the kernels."""

import numpy as np
import scipy.fft
import scipy.signal
import scipy.stats

RATES = [2, 4, 8, 16, 32, 64, 128, 256, 512]
SCALES = [0.5, 1, 2, 4, 8]
POLES = [-0.02366 + 1.03651j, -0.08139 + 0.99097j, -0.21815 + 0.81048j]
RESIDUES = [-0.01960 - 0.00541j, 0.05512 - 0.03853j, -0.01411 + 0.07242j]


def spectrogram(signal, fs=8000, frame_ms=0.5, tau_ms=0.5, antialias=True, hair_cell=None):
    hop = round(frame_ms * fs / 1000)
    x = np.pad(np.asarray(signal, float), (0, -len(signal) % hop))
    y = np.zeros((129, len(x)))
    for c in range(129):
        w = 2 * np.pi * 220 * 2 ** ((c - 31) / 24) / 8000
        for pole, residue in zip(POLES, RESIDUES, strict=True):
            y[c] += 2 * (residue * w * scipy.signal.lfilter([1], [1, -np.exp(pole * w)], x)).real
    if hair_cell is not None:
        y = scipy.signal.lfilter([1], [1, -np.exp(-1 / (0.0005 * fs))], 1 / (1 + np.exp(-y / hair_cell)))
    inhibited = np.maximum(y[:-1] - y[1:], 0)
    envelope = scipy.signal.lfilter([1], [1, -np.exp(-1000 / (tau_ms * fs))], inhibited)
    if antialias:
        taps = scipy.signal.firwin(8 * hop + 1, 0.9 / hop)
        envelope = scipy.signal.fftconvolve(envelope, taps[None], mode="same", axes=1)
    return envelope[:, hop - 1 :: hop].T


def _rate_outputs(frames, frame_ms, rates):
    size = scipy.fft.next_fast_len(len(frames) + round(8000 / frame_ms), real=True)
    spectrum = scipy.fft.fft(np.asarray(frames, float), size, axis=0)
    for rate in rates:
        s = rate * np.arange(size) * frame_ms / 1000
        h = s**2 * np.exp(-3.5 * s) * np.sin(2 * np.pi * s)
        response = scipy.fft.fft(h) / np.abs(scipy.fft.rfft(h, 16 * size)).max()
        response[scipy.fft.fftfreq(size) <= 0] = 0
        yield scipy.fft.ifft(spectrum * response[:, None], axis=0)[: len(frames)]


def _scale_outputs(u, scales):
    spectrum = scipy.fft.fft(u, 256, axis=1)[:, :128]
    for scale in scales:
        q = 12 * np.arange(128) / 128 / scale
        yield scipy.fft.ifft(spectrum * q**2 * np.exp(1 - q**2), 256, axis=1)[:, :128]


def cortical(frames, frame_ms=0.5, rates=RATES, scales=SCALES, reduce=lambda z: z):
    """(frames, signed rate, scale, channel), with `reduce` applied to each filter's output."""
    negative, positive = [], []
    for u in _rate_outputs(frames, frame_ms, rates):
        negative.insert(0, [reduce(z) for z in _scale_outputs(u.conj(), scales)])
        positive.append([reduce(z) for z in _scale_outputs(u, scales)])
    return np.moveaxis(np.array(negative + positive), 2, 0)


def rate_scale(frames, **options):
    return cortical(frames, reduce=lambda z: np.abs(z).mean(axis=1), **options)


def r360(signal, **options):
    p = rate_scale(spectrogram(signal, **options))
    return np.ravel([p.mean(0), p.std(0), scipy.stats.skew(p), scipy.stats.kurtosis(p)])
