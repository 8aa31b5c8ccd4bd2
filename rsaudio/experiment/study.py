"""The clips, folds and mixtures of an experiment, and its features as arrays."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsaudio.audio.noise import BABBLE, ColouredNoise, Mixture
from rsaudio.corpus import Clip
from rsaudio.corpus.summary import twins
from rsaudio.errors import EvaluationError, UsageError
from rsaudio.evaluation import Copy, make_folds
from rsaudio.evaluation.protocol import check_folds, is_unheard
from rsaudio.evaluation.splits import Fold
from rsaudio.experiment.choice import choose
from rsaudio.experiment.options import Experiment
from rsaudio.experiment.systems import System, system
from rsaudio.extraction import Workspace
from rsaudio.runtime import Runtime
from rsaudio_ext.arrays import Floats

Mask = NDArray[np.bool_]
#: A test condition: the noise's name, and the SNR.
Place = tuple[str, Any]

_TRAINING_SNRS = (-3.0, 15.0)
_COLOURED_COPIES = 2


class TrainingMixture(NamedTuple):
    mixture: Mixture
    #: The clips whose speakers are in its noise.
    voices: Mask | None = None


@dataclass(frozen=True, eq=False)
class _Part:
    """One store's share of the clips."""

    workspace: Workspace
    #: Rows of the store's table, and where they stand among the study's clips.
    rows: NDArray[np.int64]
    places: NDArray[np.int64]


class Study:
    """Everything is checked when this is made, before any features are computed."""

    def __init__(self, workspaces: Sequence[Workspace], experiment: Experiment, runtime: Runtime) -> None:
        self.experiment, self.settings = experiment, workspaces[0].settings
        if replace(workspaces[-1].settings, channel=None) != replace(self.settings, channel=None):
            raise EvaluationError(
                f"the stores differ in their front ends: {self.settings} and {workspaces[-1].settings}"
            )
        self.systems = [
            system(name, experiment, self.settings.analysis_rate) for name in dict.fromkeys(experiment.features or ())
        ]
        name = " and ".join(str(each.name) for each in workspaces)
        chosen = choose([each.catalogue.clips for each in workspaces], experiment, name, runtime)
        self.clips: list[Clip] = []
        self._parts = []
        for workspace, table in zip(workspaces, chosen, strict=True):
            self._parts.append(_Part(workspace, np.array(list(table)), len(self.clips) + np.arange(len(table))))
            self.clips += table.values()
        for message in twins(self.clips):
            runtime.note(message)
        self.labels = np.array([clip.label for clip in self.clips])
        self.identities = np.array([clip.content for clip in self.clips])
        self._voices = self._voice_names()
        self.speakers = self._voices if all(clip.speaker for clip in self.clips) else None
        if experiment.scaling == "speaker" and self.speakers is None:
            raise EvaluationError("scaling per speaker needs a speaker id for every clip")
        self.folds = check_folds(self._make_folds(), self.labels, self.identities)
        self._tests = [self._test_mixtures(part) for part in self._parts]
        self.augment = self._augmentation() if experiment.condition == "augmented" else []
        self._matched = self._matched_babble() if experiment.condition == "matched" else {}

    @classmethod
    @contextmanager
    def open(
        cls, store: Path, experiment: Experiment, runtime: Runtime, audio_root: Path | None = None
    ) -> Iterator["Study"]:
        other = None if experiment.test_store is None else Path(experiment.test_store)
        if other is not None and other.exists() and store.exists() and other.samefile(store):
            raise UsageError(f"{other}: the test store is the training store")
        with ExitStack() as stack:
            workspaces = [stack.enter_context(Workspace.open(store, runtime, audio_root))]
            workspaces += [] if other is None else [stack.enter_context(Workspace.open(other, runtime))]
            yield cls(workspaces, experiment, runtime)

    def _voice_names(self) -> NDArray[np.str_]:
        first, last = self._parts[0], self._parts[-1]
        # Speaker 03 of one kind of corpus is not speaker 03 of another.
        apart = first.workspace.catalogue.layout != last.workspace.catalogue.layout
        names = [clip.speaker or clip.content for clip in self.clips]
        return np.array(
            [f"{name} (training)" if apart and at < len(first.rows) else name for at, name in enumerate(names)]
        )

    def _make_folds(self) -> list[Fold]:
        if len(self._parts) > 1:
            return [Fold(self._parts[0].places, self._parts[1].places)]
        options, pools = self.experiment, self._parts[0].workspace.pools()
        return make_folds(
            options.split,
            self.labels,
            self.speakers,
            [clip.partition for clip in self.clips],
            folds=options.folds,
            repeats=options.repeats,
            pools=[pools[clip.content] for clip in self.clips],
            seed=options.seed,
        )

    def _test_mixtures(self, part: _Part) -> dict[Place, Mixture]:
        options = self.experiment
        if part is not self._parts[-1] and options.condition not in ("matched", "clarity"):
            return {}
        mixtures = part.workspace.mixtures(options.noises, options.snrs, options.seed, options.oracle_level)
        return {(mixture.noise.name, mixture.snr): mixture for mixture in mixtures}

    def _babble_copies(self, snr: float | tuple[float, float], copy: int) -> list[TrainingMixture]:
        """A mixture with each pool's track, for the pools that some fold may train on."""
        babble, options = self._parts[0].workspace.babble(), self.experiment
        pools = np.array([babble.members.get(content, -1) for content in self.identities])
        mixtures = (
            TrainingMixture(
                Mixture(track, snr, options.seed, options.oracle_level, copy),
                np.isin(self._voices, self._voices[pools == pool]),
            )
            for pool, track in enumerate(babble.pools)
        )
        return [each for each in mixtures if any(is_unheard(each.voices, fold) for fold in self.folds)]

    def _augmentation(self) -> list[TrainingMixture]:
        options = self.experiment
        coloured = (
            Mixture(ColouredNoise(), _TRAINING_SNRS, options.seed, options.oracle_level, copy + 1)
            for copy in range(_COLOURED_COPIES * options.copies)
        )
        return [
            *map(TrainingMixture, coloured),
            *(each for copy in range(options.copies) for each in self._babble_copies(_TRAINING_SNRS, copy + 1)),
        ]

    def _matched_babble(self) -> dict[Place, list[TrainingMixture]]:
        matched = {}
        for noise, snr in self._tests[-1]:
            if noise == BABBLE:
                copies = self._babble_copies(snr, 1)
                first = {
                    next((at for at, each in enumerate(copies) if is_unheard(each.voices, fold)), None)
                    for fold in self.folds
                }
                if None in first:
                    raise UsageError(
                        "the matched condition cannot use the built-in babble with this split, since a test speaker "
                        "would be heard in training; choose --noise white, a recording, or --split speaker on three "
                        "speakers or more"
                    )
                matched[noise, snr] = [each for at, each in enumerate(copies) if at in first]
        return matched

    def _needs(self, part: _Part) -> dict[Mixture | None, NDArray[np.int64]]:
        """For each mixture, the part's clips that are needed in it, as places in the study."""
        trained, tested = (np.intersect1d(part.places, np.concatenate(side)) for side in zip(*self.folds, strict=True))
        needs: dict[Mixture | None, NDArray[np.int64]] = {None: part.places}
        everywhere = self.experiment.condition in ("matched", "clarity") or self.experiment.scaling == "speaker"
        needs |= dict.fromkeys(self._tests[self._parts.index(part)].values(), part.places if everywhere else tested)
        copies = [*self.augment, *(each for group in self._matched.values() for each in group)]
        return needs | {
            each.mixture: part.places if self.experiment.scaling == "speaker" and len(trained) else trained
            for each in copies
        }

    def fill(self) -> None:
        """Compute what the stores lack."""
        sets = [each for one in self.systems for each in one.sets]
        for part in self._parts:
            groups: dict[bytes, list[Mixture | None]] = {}
            for mixture, places in (needs := self._needs(part)).items():
                groups.setdefault(places.tobytes(), []).append(mixture)
            for mixtures in groups.values():
                if len(places := needs[mixtures[0]]):
                    part.workspace.fill(sets, mixtures, [self.clips[place] for place in places])

    def arguments(self, one: System) -> dict[str, Any]:
        """What `evaluation.prepare` takes, after `fill`. Rows that no fold reads are zero."""
        needs = [self._needs(part) for part in self._parts]

        def matrix(mixtures: Sequence[Mixture | None]) -> Floats:
            values = np.zeros((len(self.clips), len(one.columns)), np.float32)
            for part, need, mixture in zip(reversed(self._parts), reversed(needs), reversed(mixtures), strict=False):
                if len(places := need[mixture]):
                    values[places] = part.workspace.matrix(one.sets, mixture, part.rows[places - part.places[0]])[
                        :, one.columns
                    ]
            return values

        def copies(mixtures: Sequence[TrainingMixture]) -> list[Copy]:
            return [Copy(matrix([each.mixture] * len(needs)), each.voices) for each in mixtures]

        return {
            "features": matrix([None] * len(needs)),
            "labels": self.labels,
            "speakers": self.speakers,
            "validity": [clip.validity for clip in self.clips],
            "noisy": {place: matrix([tests[place] for tests in self._tests if tests]) for place in self._tests[-1]},
            "augment": copies(self.augment),
            "matched": {place: copies(group) for place, group in self._matched.items()},
            "condition": self.experiment.condition,
            "recipe": one.recipe,
            "seed": self.experiment.seed,
        }
