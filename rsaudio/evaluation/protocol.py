"""Training and testing over folds and test conditions."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray

from rsaudio.errors import EvaluationError, UsageError
from rsaudio.evaluation.conditions import check_condition
from rsaudio.evaluation.lda import LDA
from rsaudio.evaluation.model import Map, Model, Training
from rsaudio.evaluation.recipe import Recipe
from rsaudio.evaluation.results import Result, Tuning
from rsaudio.evaluation.scaling import SCALERS, per_speaker
from rsaudio.evaluation.splits import Fold, make_folds, without_twins
from rsaudio.runtime import Runtime, as_runtime

Matrix = NDArray[Any]

CLEAN = "clean"


class Copy(NamedTuple):
    """The features of every clip in a noise that is meant for training."""

    features: ArrayLike
    #: Marks the clips whose speakers can be heard in that noise. A fold that tests any of them does without the copy.
    voices: ArrayLike | None = None


def is_unheard(voices: ArrayLike | None, fold: Fold) -> bool:
    return voices is None or not np.asarray(voices)[fold.test].any()


def _column(values: ArrayLike, clips: int, name: str) -> Matrix:
    if np.shape(values) != (clips,):
        raise UsageError(f"{name} has the shape {np.shape(values)}, but there are {clips} clips")
    return np.asarray(values)


@dataclass(frozen=True)
class Protocol:
    """The clips of an evaluation, and what a fold may be trained on."""

    tests: Mapping[Hashable, Matrix]
    #: Class numbers, from 0.
    labels: Matrix
    groups: Matrix
    validity: Matrix
    condition: str
    recipe: Recipe
    augment: Sequence[Copy]
    matched: Mapping[Hashable, Sequence[Copy]]
    seed: int
    validate: bool

    def new_scaler(self) -> Any:
        return SCALERS[self.recipe.scaler_name][0]()

    def _sources(self, fold: Fold, name: Hashable) -> list[Matrix]:
        if self.condition == "augmented":
            return [
                self.tests[CLEAN],
                *(np.asarray(copy.features) for copy in self.augment if is_unheard(copy.voices, fold)),
            ]
        if name not in self.matched:
            return [self.tests[name]]
        usable = [np.asarray(copy.features) for copy in self.matched[name] if is_unheard(copy.voices, fold)]
        if not usable:
            raise EvaluationError(f"a test speaker can be heard in every training copy of {name}")
        return usable[:1]

    @cached_property
    def shared_scaler(self) -> Any:
        return self.new_scaler().fit(self.tests[CLEAN])

    def fit(self, fold: Fold, name: Hashable = CLEAN, map_: Map = map) -> tuple[Any, Model]:
        """The scaler and the model of one fold; `name` is the test condition that a matched model is for."""
        sources = self._sources(fold, name)
        features, rows = np.vstack([source[fold.train] for source in sources]), np.tile(fold.train, len(sources))
        scaler = self.shared_scaler if self.condition == "clarity" else self.new_scaler().fit(features)
        features = scaler.transform(features)
        clips = Training(features, self.labels[rows], self.groups[rows], self.validity[rows])
        return scaler, Model(
            self.recipe, clips, self.labels.max() + 1, seed=self.seed, validate=self.validate, map_=map_
        )


def _matrix(values: ArrayLike, name: object, like: Matrix | None = None) -> Matrix:
    matrix = np.asarray(values, np.float32)
    if matrix.ndim != 2 or not matrix.size or (like is not None and matrix.shape != like.shape):
        raise UsageError(
            f"the {name} features have the shape {matrix.shape}, not "
            f"{'(clips, columns)' if like is None else like.shape}"
        )
    if not np.isfinite(matrix).all():
        raise UsageError(f"the {name} features hold values that are NaN or infinite")
    return matrix


def prepare(
    features: ArrayLike,
    labels: ArrayLike,
    speakers: ArrayLike | None = None,
    *,
    noisy: Mapping[Any, ArrayLike] | None = None,
    condition: str = "strict",
    recipe: Recipe | None = None,
    validity: ArrayLike | None = None,
    augment: Sequence[Copy | ArrayLike] = (),
    matched: Mapping[Any, Sequence[Copy]] | None = None,
    seed: int = 0,
    validate: bool = False,
) -> Protocol:
    """Check the arguments of `evaluate` that do not concern the split."""
    check_condition(condition)
    recipe, clean = recipe or Recipe(), _matrix(features, CLEAN)
    if (condition == "augmented") != (len(augment) > 0):
        raise UsageError("the augmented condition, and no other, trains on the noisy copies in `augment`")
    if recipe.scaler_name == "speaker" and speakers is None:
        raise EvaluationError("scaling per speaker needs speaker ids")
    groups = (
        np.arange(len(clean))
        if speakers is None
        else np.unique(_column(speakers, len(clean), "speakers"), return_inverse=True)[1]
    )

    def checked(values: ArrayLike, name: object) -> Matrix:
        matrix = _matrix(values, name, clean)
        return per_speaker(matrix, groups) if recipe.scaler_name == "speaker" else matrix

    def copies(given: Iterable[Any]) -> list[Copy]:
        wrapped = (each if isinstance(each, Copy) else Copy(each) for each in given)
        return [Copy(checked(copy.features, "training"), copy.voices) for copy in wrapped]

    return Protocol(
        {name: checked(values, name) for name, values in {CLEAN: clean, **(noisy or {})}.items()},
        np.unique(_column(labels, len(clean), "labels"), return_inverse=True)[1],
        groups,
        np.ones(len(clean)) if validity is None else _column(validity, len(clean), "validity"),
        condition,
        recipe,
        copies(augment),
        {name: copies(given) for name, given in (matched or {}).items()},
        seed,
        validate,
    )


def check_folds(folds: Sequence[Fold], labels: ArrayLike, identities: ArrayLike) -> list[Fold]:
    """The folds without the training clips that are test clips too, if each still has two classes to learn."""
    codes, classes = np.unique(np.asarray(identities), return_inverse=True)[1], np.asarray(labels)
    checked = [without_twins(fold, codes) for fold in folds]
    for fold in checked:
        if len(found := np.unique(classes[fold.train])) < 2:
            raise EvaluationError(
                "a training fold has "
                f"{f'only the class {found[0]}' if len(found) else 'no clips that are not test clips too'}, so there "
                "is nothing to learn"
            )
    return checked


class _Outcome(NamedTuple):
    predicted: Matrix
    decisions: Matrix | None
    tuning: Tuning


def _without_checks(runtime: Runtime) -> Map:
    """The runtime's map, with scikit-learn's checks off: they take longer than the small fits that they guard."""

    def ordered(function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterable[Any]:
        def unchecked(task: Any) -> Any:
            with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
                return function(task)

        return runtime.ordered(unchecked, tasks)

    return ordered


def _run(protocol: Protocol, folds: Sequence[Fold], runtime: Runtime) -> dict[Hashable, list[_Outcome]]:
    tested = np.unique(np.concatenate([fold.test for fold in folds]))
    rows = {"slack": tested, "clarity": np.arange(len(protocol.labels))}.get(protocol.condition)
    scalers = (
        {}
        if rows is None
        else {name: protocol.new_scaler().fit(values[rows]) for name, values in protocol.tests.items()}
    )
    served = [[name] for name in protocol.tests] if protocol.condition == "matched" else [list(protocol.tests)]
    tasks = [(fold, names) for names in served for fold in folds]
    # With few folds, the workers take grid points instead.
    parallel = _without_checks(runtime)
    outer, inner = (parallel, map) if len(tasks) >= runtime.workers else (map, parallel)

    with runtime.progress("Evaluating", len(tasks)) as advance:

        def test(task: tuple[Fold, list[Hashable]]) -> dict[Hashable, _Outcome]:
            fold, names = task
            scaler, model = protocol.fit(fold, names[0], inner)
            outcomes = {}
            for name in names:
                scaled, decisions = scalers.get(name, scaler).transform(protocol.tests[name][fold.test]), None
                if isinstance(model.estimator, LDA) and protocol.recipe.select is None:
                    decisions = np.full((len(scaled), protocol.labels.max() + 1), -np.inf)
                    decisions[:, model.estimator.classes_] = model.estimator.decision_function(scaled)
                    decisions /= model.estimator.strength
                outcomes[name] = _Outcome(
                    model.predict(scaled), decisions, Tuning(model.parameters, model.search, model.held_out)
                )
            advance(1)
            return outcomes

        done = list(outer(test, tasks))
    return {name: [each[name] for each in done if name in each] for name in protocol.tests}


def evaluate(
    features: ArrayLike,
    labels: ArrayLike,
    speakers: ArrayLike | None = None,
    *,
    noisy: Mapping[Any, ArrayLike] | None = None,
    condition: str = "strict",
    split: str | Iterable[tuple[ArrayLike, ArrayLike]] = "speaker",
    recipe: Recipe | None = None,
    validity: ArrayLike | None = None,
    partitions: ArrayLike | None = None,
    identities: ArrayLike | None = None,
    augment: Sequence[Copy | ArrayLike] = (),
    matched: Mapping[Any, Sequence[Copy]] | None = None,
    validate: bool = False,
    seed: int = 0,
    jobs: int | Runtime | None = None,
) -> dict[Any, Result]:
    """Score a recipe on `features`, under the name "clean", and on each matrix of `noisy`.

    Every matrix is (clips, columns), with the same clips in the same order.

    split: one of `SPLITS`, or (training rows, test rows) pairs from `make_folds` or scikit-learn.
    identities: equal for clips that are the same audio; by default, those with the same features.
    augment: the noisy copies that the augmented condition trains on.
    matched: for a name in `noisy`, other copies that the matched condition may train on in its place.
    validate: score the recipe inside each training fold even if it has nothing to tune, as `expert` needs.

    >>> rng = np.random.default_rng(0)
    >>> labels, speakers = np.arange(60) % 2, np.arange(60) // 10
    >>> evaluate(rng.normal(size=(60, 4)) + 6 * labels[:, None], labels, speakers)["clean"].ur
    1.0
    """
    protocol = prepare(
        features,
        labels,
        speakers,
        noisy=noisy,
        condition=condition,
        recipe=recipe,
        validity=validity,
        augment=augment,
        matched=matched,
        seed=seed,
        validate=validate,
    )
    if isinstance(split, str):
        split = make_folds(split, labels, speakers, partitions, seed=seed)
    if identities is None:
        identities = np.array([hashlib.sha1(row.tobytes()).digest() for row in np.asarray(features, np.float32)])
    folds = check_folds([Fold(np.asarray(train), np.asarray(test)) for train, test in split], labels, identities)
    rows = np.concatenate([fold.test for fold in folds])
    shared: dict[str, Any] = {
        "classes": np.unique(np.asarray(labels)).tolist(),
        "rows": rows,
        "folds": np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        "truth": protocol.labels[rows],
        "speakers": None if speakers is None else np.asarray(speakers)[rows],
        "validity": protocol.validity[rows],
        "seed": seed,
    }
    return {
        name: Result(
            predicted=np.concatenate([each.predicted for each in outcomes]),
            decisions=None
            if outcomes[0].decisions is None
            else np.concatenate([np.asarray(each.decisions) for each in outcomes]),
            tunings=[each.tuning for each in outcomes],
            **shared,
        )
        for name, outcomes in _run(protocol, folds, as_runtime(jobs)).items()
    }
