"""The options of an evaluation."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from rsaudio.errors import UsageError
from rsaudio.evaluation.comparison import FUSIONS
from rsaudio.evaluation.conditions import check_condition
from rsaudio.extraction import DEFAULT_NOISES, DEFAULT_SNRS

_FLAGS = {"noises": "--noise", "snrs": "--snr", "test_store": "--test", "parameters": "--param"}
_ALWAYS_SHOWN = ("features", "condition", "noises", "snrs", "seed")


def _listed(value: Any) -> str:
    if isinstance(value, Mapping):
        return ",".join(f"{old}={new or ''}" for old, new in value.items())
    return ",".join(map(_listed, value)) if isinstance(value, list | tuple) else str(value).removesuffix(".0")


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """Each field is an option of `rsaudio evaluate` (docs/evaluation.md)."""

    #: None is r180, r90 and robust, and bands too under the augmented condition.
    features: Sequence[str] | None = None
    condition: str = "strict"
    noises: Sequence[str] = DEFAULT_NOISES
    snrs: Sequence[float] = DEFAULT_SNRS
    oracle_level: bool = False
    #: Under the augmented condition: how many times each kind of noisy copy is drawn.
    copies: int = 1

    split: str = "speaker"
    folds: int | None = None
    repeats: int = 1
    #: A second store to test on, in place of a split.
    test_store: str | None = None
    classes: str | Mapping[str, str | None] | None = None
    #: Conditions on the clip table, such as `validity>=0.8`.
    where: Sequence[str] = ()

    #: None is each feature set's own.
    classifier: Any = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    scaling: str | None = None
    rebalance: str = "costs"
    synthesise: float | None = None
    select: str | None = None
    fusion: Sequence[str] = ()
    seed: int = 0

    def command(self, store: object) -> str:
        """The command line that runs this experiment."""
        defaults, words = Experiment(), ["rsaudio", "evaluate", str(store)]
        for name, value in ((each.name, getattr(self, each.name)) for each in fields(self)):
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            if name == "where":
                words += [word for condition in value for word in (flag, condition)]
            elif name == "parameters":
                words += [word for key, grid in value.items() for word in (flag, f"{key}={_listed(grid)}")]
            elif name in _ALWAYS_SHOWN or _listed(value) != _listed(getattr(defaults, name)):
                words += [flag] if value is True else [flag, _listed(value) or "none"]
        return shlex.join(words)

    def __post_init__(self) -> None:
        check_condition(self.condition)
        if self.features is None:
            object.__setattr__(
                self, "features", ["r180", "r90", "robust"] + ["bands"] * (self.condition == "augmented")
            )
        for name in ("features", "noises", "where", "fusion"):
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, value.split(","))
        if not self.features:
            raise UsageError("name at least one feature set")
        if self.test_store is not None and (self.split, self.folds, self.repeats) != ("speaker", None, 1):
            raise UsageError("a test store takes the place of a split, so it goes with none of its options")
        if self.copies < 1 or (self.copies > 1 and self.condition != "augmented"):
            raise UsageError("copies are 1 or more, and only the augmented condition has more than one")
        if not FUSIONS.keys() >= set(self.fusion) or (self.fusion and len(self.features) < 2):
            raise UsageError(f"fusion is by {' or '.join(FUSIONS)}, of two feature sets or more")
