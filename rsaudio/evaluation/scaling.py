"""Scalers (thesis 3.3.3 and 5.1)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.preprocessing import MinMaxScaler, StandardScaler

Matrix = NDArray[Any]


# A feature that hardly varies in clean speech, such as the least frame energy, lands thousands of
# training ranges away in noise. Unless it is clipped, it alone decides every clip.
_clipping_scaler = partial(MinMaxScaler, clip=True)

SCALERS: dict[str, tuple[Callable[[], Any], str]] = {
    "minmax": (_clipping_scaler, "min-max scaling"),
    "minmax-unbounded": (MinMaxScaler, "unbounded min-max scaling"),
    "standard": (StandardScaler, "unit-variance scaling"),
    "speaker": (_clipping_scaler, "per-speaker scaling, which uses test statistics"),
}


def per_speaker(features: ArrayLike, speakers: ArrayLike) -> Matrix:
    """Each speaker's clips at zero mean and unit variance, from those clips alone and without their labels."""
    values, codes = np.array(features, np.float32), np.unique(np.asarray(speakers), return_inverse=True)[1]
    for rows in np.split(codes.argsort(), np.bincount(codes).cumsum()[:-1]):
        values[rows] = StandardScaler().fit_transform(values[rows])
    return values
