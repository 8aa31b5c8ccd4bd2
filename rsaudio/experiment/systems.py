"""From an expression such as `r180:stat=sd+i384` to its columns, and the recipe that suits them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rsaudio.errors import UsageError
from rsaudio.evaluation import Recipe, subset
from rsaudio.experiment.options import Experiment
from rsaudio.features import FeatureSet, parts
from rsaudio_ext.filters import RATES, SCALES

_AXES = {"rate": ("rates", RATES), "scale": ("scales", SCALES)}


@dataclass(frozen=True)
class System:
    name: str
    sets: list[FeatureSet]
    #: Among the columns of `sets`, side by side.
    columns: list[int]
    recipe: Recipe


def _chosen(names: Sequence[str], filters: Sequence[str], term: str) -> list[int]:
    wanted: dict[str, Any] = {}
    try:
        for axis, _, values in (each.partition("=") for each in filters):
            if axis == "stat":
                wanted["statistics"] = values.split("/")
            else:
                ranges = [[float(end) for end in each.split("-")] for each in values.split("/")]
                wanted[_AXES[axis][0]] = [
                    value for value in _AXES[axis][1] if any(ends[0] <= value <= ends[-1] for ends in ranges)
                ]
    except (KeyError, ValueError):
        raise UsageError(
            f"{term}: a subset is written like r180:rate=2-32, r180:scale=0.5/8 or r360:stat=mean/sd"
        ) from None
    if not (columns := subset(names, **wanted) if wanted else list(range(len(names)))):
        raise UsageError(f"{term}: no column has those rates, scales and statistics")
    return columns


def system(expression: str, experiment: Experiment, analysis_rate: int) -> System:
    sets: list[FeatureSet] = []
    columns: list[int] = []
    members: list[tuple[list[int], float]] = []
    width, has_voters = 0, False
    for term in expression.split("+"):
        name, *filters = term.strip().split(":")
        sets += parts(name)
        names = sets[-1].columns(analysis_rate)
        chosen, voters = _chosen(names, filters, term), getattr(sets[-1], "voters", ())
        groups = [
            ([at for at, column in enumerate(chosen, len(columns)) if names[column].startswith(prefixes)], weight)
            for prefixes, weight in voters
        ]
        members += [group for group in groups if group[0]] or [
            (list(range(len(columns), len(columns) + len(chosen))), 1)
        ]
        columns += [width + column for column in chosen]
        width, has_voters = width + len(names), has_voters or bool(voters)
    classifier = ("lda" if has_voters else "svm") if experiment.classifier is None else experiment.classifier
    recipe = Recipe(
        classifier,
        experiment.parameters,
        experiment.scaling,
        experiment.rebalance,
        experiment.synthesise,
        experiment.select,
        members,
    )
    return System(expression, sets, columns, recipe)
