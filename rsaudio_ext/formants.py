"""Formants: the roots of linear prediction polynomials, joined into tracks by dynamic programming."""

import cmath
import math
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsaudio_ext._compile import helper, kernel
from rsaudio_ext.arrays import Floats

Doubles = NDArray[np.float64]

_SPARE_CANDIDATES = 2
_NEUTRAL_HZ = 550  # the first formant of an even tube; the others lie at its odd multiples
_LOWEST_HZ = 150
_MOST_ITERATIONS = 60


@helper
def _levinson(correlation: Doubles, polynomial: Doubles) -> float:
    """Fill in the prediction polynomial, and return the power that it leaves."""
    error = correlation[0] * (1 + 1e-6) + 1e-20
    polynomial[0] = 1
    for order in range(1, len(polynomial)):
        total = 0.0
        for n in range(order):
            total += polynomial[n] * correlation[order - n]
        reflection = min(max(-total / error, -0.99999), 0.99999)
        polynomial[order] = 0
        for n in range(order // 2 + 1):
            low, high = polynomial[n], polynomial[order - n]
            polynomial[n], polynomial[order - n] = low + reflection * high, high + reflection * low
        error *= 1 - reflection * reflection
    return float(error)


@helper
def _reciprocal(z: complex) -> complex:
    return z.conjugate() * (1 / (z.real * z.real + z.imag * z.imag + 1e-300))


@helper
def _evaluate(polynomial: Doubles, z: complex) -> tuple[complex, complex]:
    value = slope = 0j
    for coefficient in polynomial:
        value, slope = value * z + coefficient, slope * z + value
    return value, slope


@helper
def _polish(polynomial: Doubles, roots: Any) -> None:
    """Aberth's iteration, which moves all the roots at once from where the last frame left them."""
    for n in range(len(roots)):
        roots[n] = roots[n] * (1 + 0.01j) + 0.001j * n  # a real pair could never leave the axis
    for _ in range(_MOST_ITERATIONS):
        largest = 0.0
        for n in range(len(roots)):
            value, slope = _evaluate(polynomial, roots[n])
            repulsion = 0j
            for other in range(len(roots)):
                repulsion += _reciprocal(roots[n] - roots[other])
            step = value * _reciprocal(slope - value * repulsion)
            roots[n] -= step
            largest = max(largest, step.real * step.real + step.imag * step.imag)
        if largest < 1e-7:
            break


@kernel
def _candidates(correlations: Doubles, rate: int, polynomial: Doubles, roots: Any, out: Floats) -> None:
    """Each frame's lowest resonances, in order, as (Hz, bandwidth, level in dB)."""
    for frame in range(len(correlations)):
        error = _levinson(correlations[frame], polynomial)
        _polish(polynomial, roots)
        floor = 2 * math.pi * _LOWEST_HZ / rate
        for slot in range(out.shape[1]):
            angle, radius = math.pi, math.exp(-math.pi / 2)  # a missing one lies at the top, as wide as the spectrum
            for root in roots:
                own = math.atan2(root.imag, root.real) if root.imag > 0.01 else 0.0
                if floor < own < angle:
                    angle, radius = own, abs(root)
            response = abs(_evaluate(polynomial, cmath.rect(1.0, angle))[0])
            out[frame, slot, 0], out[frame, slot, 1] = (
                angle * rate / (2 * math.pi),
                abs(math.log(radius)) * rate / math.pi,
            )
            out[frame, slot, 2] = 10 * math.log10(error / (response * response + 1e-12) + 1e-12)
            floor = angle


@kernel
def _best_path(
    candidates: Floats, octaves: Floats, choices: NDArray[np.int64], costs: Floats, came_from: Any, out: Floats
) -> None:
    """Pick one of `choices` per frame: near the neutral formants, narrow, and near the frame before."""
    states, formants = choices.shape
    for frame in range(len(candidates)):
        for state in range(states):
            cost = 0.0
            for formant in range(formants):
                slot = choices[state, formant]
                cost += (
                    abs(candidates[frame, slot, 0] - _NEUTRAL_HZ * (2 * formant + 1)) / 1000
                    + candidates[frame, slot, 1] / candidates[frame, slot, 0]
                )
            best = np.inf if frame else 0.0
            for earlier in range(states if frame else 0):
                jump = costs[frame - 1, earlier] - costs[frame - 1, 0]
                for formant in range(formants):
                    jump += abs(octaves[frame, choices[state, formant]] - octaves[frame - 1, choices[earlier, formant]])
                if jump < best:
                    best, came_from[frame, state] = jump, earlier
            costs[frame, state] = cost + best
    state = 0
    for other in range(states):
        if costs[-1, other] < costs[-1, state]:
            state = other
    for frame in range(len(candidates) - 1, -1, -1):
        for formant in range(formants):
            for kind in range(3):
                out[kind, formant, frame] = candidates[frame, choices[state, formant], kind]
        state = came_from[frame, state]


@cache
def _cosines(bins: int, order: int) -> Doubles:
    """From a one-sided power spectrum to the autocorrelation."""
    sides = np.concatenate([[1], np.full(bins - 2, 2), [1]]) / (2 * bins - 2)
    return np.asarray(sides[:, None] * np.cos(np.pi / (bins - 1) * np.outer(np.arange(bins), np.arange(order + 1))))


@cache
def _choices(formants: int) -> NDArray[np.int64]:
    return np.array(list(combinations(range(formants + _SPARE_CANDIDATES), formants)), np.int64)


def track_formants(spectra: Floats, sample_rate: int, formants: int) -> Floats:
    """(Hz, bandwidth or dB; formant; frame), from the magnitude spectra of pre-emphasised frames."""
    order, choices = sample_rate // 1000 + 2, _choices(formants)
    out = np.zeros((3, formants, len(spectra)), np.float32)
    if len(spectra):
        candidates = np.empty((len(spectra), formants + _SPARE_CANDIDATES, 3), np.float32)
        start = 0.9 * np.exp(2j * np.pi * (np.arange(order) + 0.4) / order)
        _candidates(
            np.square(spectra, dtype=np.float64) @ _cosines(spectra.shape[1], order),
            sample_rate,
            np.empty(order + 1),
            start,
            candidates,
        )
        shape = len(spectra), len(choices)
        _best_path(
            candidates,
            np.log2(candidates[..., 0]),
            choices,
            np.empty(shape, np.float32),
            np.zeros(shape, np.uint8),
            out,
        )
    return out
