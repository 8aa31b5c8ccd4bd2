"""What a feature set is, and what it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from rsaudio_ext.arrays import Floats, Samples

Result = TypeVar("Result")
#: A set with `voters` goes to LDA by default: one per group of column-name prefixes, each with its weight.
Voters = tuple[tuple[tuple[str, ...], float], ...]


@dataclass
class Signal:
    """One clip after the front end, shared by all the sets that are computed on it."""

    #: The kept span before the gain. A long one is on disk, and is best read in slices.
    span: Samples
    gain: float
    sample_rate: int
    antialias: bool = True
    #: The names of all the sets that will be computed, so that shared work can serve each of them.
    wanted: frozenset[str] = frozenset()
    _shared: dict[Any, Any] = field(default_factory=dict)

    @property
    def samples(self) -> Floats:
        """The whole clip as a mono float32 array, trimmed and at its level."""
        return self.span[:] * np.float32(self.gain)

    def shared(self, function: Callable[["Signal"], Result]) -> Result:
        """`function(self)`, computed once per clip."""
        if function not in self._shared:
            self._shared[function] = function(self)
        result: Result = self._shared[function]
        return result


@runtime_checkable
class FeatureSet(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> int | str:
        """Changes whenever the values do, which makes stores compute them again."""

    def columns(self, analysis_rate: int) -> Sequence[str]: ...

    def compute(self, signal: Signal) -> ArrayLike:
        """One finite number per column. Called from several threads at once."""


@dataclass(frozen=True)
class View:
    """A set that is some columns of another."""

    name: str
    parent: FeatureSet
    part: slice = field(hash=False)
    #: Whether a store keeps these columns alone, when the parent is not asked for as well.
    stored: bool = False
    voters: Voters = ()

    @property
    def version(self) -> int | str:
        return self.parent.version

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return self.parent.columns(analysis_rate)[self.part]

    def compute(self, signal: Signal) -> ArrayLike:
        return np.asarray(signal.shared(self.parent.compute))[self.part]


@dataclass(frozen=True, eq=False)
class FeatureFunction:
    """A feature set made of `function(samples, sample_rate)`, with its columns' names or their number.

    >>> FeatureFunction("peak", lambda samples, rate: [abs(samples).max()], 1).columns(8000)
    ['peak_0']
    """

    name: str
    function: Callable[[Floats, int], ArrayLike]
    names: Sequence[str] | int
    version: int | str = 1

    def columns(self, analysis_rate: int) -> Sequence[str]:
        return [f"{self.name}_{number}" for number in range(self.names)] if isinstance(self.names, int) else self.names

    def compute(self, signal: Signal) -> ArrayLike:
        return self.function(signal.samples, signal.sample_rate)
