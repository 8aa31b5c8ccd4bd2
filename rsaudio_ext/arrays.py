"""The array types that kernels take and give."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class Samples(Protocol):
    """A mono float32 array, or anything that hands out slices of one."""

    def __len__(self) -> int: ...
    def __getitem__(self, span: slice, /) -> Floats: ...
