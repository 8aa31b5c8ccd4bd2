"""A store that computes what it lacks from the audio that it points to."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsaudio.audio.babble import MOST_CLIPS, MOST_SECONDS, Babble, mix_track
from rsaudio.audio.frontend import frame
from rsaudio.audio.noise import BABBLE, Mixture, Noise, check_snr, load_noise
from rsaudio.audio.reading import decode
from rsaudio.audio.sources import open_audio
from rsaudio.corpus import Clip
from rsaudio.errors import StoreError, UsageError
from rsaudio.extraction import pools
from rsaudio.extraction.matrices import Location, Matrices, front_end_key
from rsaudio.features import FeatureSet
from rsaudio.runtime import Runtime
from rsaudio.store import BabbleTracks, Store, StoreWriter, UnwritableError
from rsaudio.wording import count
from rsaudio_ext.arrays import Floats


class Workspace:
    def __init__(self, writer: StoreWriter, runtime: Runtime, audio_root: Path | None = None) -> None:
        assert writer.store is not None
        self._writer, self._runtime = writer, runtime
        self.store: Store = writer.store
        self.name = self.store.path
        self.catalogue = self.store.catalogue
        self.settings = self.store.settings
        self._root = self.catalogue.root if audio_root is None else Path(os.path.abspath(audio_root))
        if self.catalogue.front_end != front_end_key(self.settings):
            self.catalogue = replace(self.catalogue, front_end=front_end_key(self.settings), babble=None)
        self._babble: Babble | None = None
        self._locations: dict[tuple[str, Mixture | None], Location] = {}

    @classmethod
    @contextmanager
    def open(cls, path: Path, runtime: Runtime, audio_root: Path | None = None) -> Iterator["Workspace"]:
        """Open a store. Where it cannot be written, what is computed goes to a temporary copy."""
        if not path.is_file() or path.stat().st_size == 0:
            Store(path)  # says why it is not a store
        with ExitStack() as stack:
            try:
                writer = stack.enter_context(StoreWriter.open(path))
            except UnwritableError as reason:
                runtime.note(f"{reason}, so anything computed now will not be kept.")
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / path.name
                writer = stack.enter_context(StoreWriter.open(copy, based_on=path))
            yield cls(writer, runtime, audio_root)

    def _check_audio_is_there(self, clips: Sequence[Clip]) -> None:
        if missing := sorted({clip.file for clip in clips if not os.path.exists(os.path.join(self._root, clip.file))}):
            raise StoreError(
                f"{self.name}: it needs its audio for this, but {self._root / missing[0]} is missing "
                f"({count(len(missing), 'file')} in all). If the audio has moved, name its folder with --audio-root; "
                "if files were removed, run `rsaudio extract` again"
            )

    def _check_unchanged(self, clip: Clip, content: str, failure: str | None = None) -> None:
        if content != clip.content:
            cause = failure or "it has changed since it was extracted"
            raise StoreError(f"{self._root / str(clip)}: {cause}; run `rsaudio extract` again to update {self.name}")

    def _utterance(self, clip: Clip) -> Floats:
        with open_audio(self._root / clip.file) as source:
            recording = decode(source, self.settings, start=clip.start, end=clip.end, identify=True)
        self._check_unchanged(clip, recording.content)
        framing = frame(recording.samples, replace(self.settings, vad=True, normalize=True))
        stop = min(framing.stop, framing.start + MOST_SECONDS * self.settings.analysis_rate)
        return recording.samples[framing.start : stop] * np.float32(framing.gain)

    def _mix_babble(self) -> BabbleTracks:
        by_content = {clip.content: clip for clip in self.catalogue.clips}
        members = pools.deal(self.catalogue.clips)
        if not members:
            raise StoreError(f"{self.name}: no clip has a single speaker, so there is nothing to make babble of")
        tracks = []
        for pool in sorted(set(members.values())):
            clips = [by_content[content] for content in sorted(members) if members[content] == pool][:MOST_CLIPS]
            self._check_audio_is_there(clips)
            tracks.append(mix_track([self._utterance(clip) for clip in clips], self.settings.analysis_rate))
        return BabbleTracks(tracks, dict.fromkeys(by_content, 0) | members)

    def _kept_babble(self) -> BabbleTracks | None:
        kept = self.catalogue.babble
        members = None if kept is None else pools.extend(kept.members, self.catalogue.clips)
        return None if kept is None or members is None else BabbleTracks(kept.tracks, members)

    def pools(self) -> Mapping[str, int]:
        """Each clip's pool of the built-in babble, by content hash, without mixing it."""
        if kept := self._kept_babble():
            return kept.members
        return {clip.content: 0 for clip in self.catalogue.clips} | pools.deal(self.catalogue.clips)

    def babble(self) -> Babble:
        """The built-in babble, mixed on first use and kept from then on."""
        if self._babble is None:
            kept = self._kept_babble() or self._mix_babble()
            self.catalogue, self._babble = replace(self.catalogue, babble=kept), Babble.of(kept.tracks, kept.members)
        return self._babble

    def mixtures(self, noises: Sequence[str], snrs: Sequence[float], seed: int, oracle: bool) -> list[Mixture]:
        """Each noise, by name or path, at each SNR."""
        loaded: dict[str, Noise] = {}
        for name in sorted(noises, key=lambda name: name == BABBLE):  # a wrong name fails before any work
            loaded[name] = self.babble() if name == BABBLE else load_noise(name, self.settings.analysis_rate)
        distinct = list({(loaded[name].name, loaded[name].content): loaded[name] for name in noises}.values())
        if len({noise.name for noise in distinct} | {"clean"}) <= len(distinct):
            raise UsageError(
                f"results name a noise by its file name, and these do not differ: clean, {', '.join(noises)}"
            )
        return [Mixture(noise, snr, seed, oracle) for noise in distinct for snr in dict.fromkeys(map(check_snr, snrs))]

    def fill(self, sets: Sequence[FeatureSet], mixtures: Sequence[Mixture | None], clips: Sequence[Clip]) -> int:
        """Compute and keep what the store lacks of these. Returns how many clips were analysed."""
        matrices = Matrices(
            self._writer, self._root, self.settings, [(each, mixture) for mixture in mixtures for each in sets]
        )
        jobs = matrices.jobs(clips)
        self._check_audio_is_there([job.clip for job in jobs])
        for clip, outcome in matrices.run(jobs, self._runtime, "Extracting"):
            self._check_unchanged(clip, outcome.content, outcome.failure)
        if jobs:
            self.catalogue = replace(self.catalogue, root=self._root)
        # Identities in the journal are an interrupted `extract`, which will want its rows.
        self.store = self._writer.commit(self.catalogue, keep_journal=bool(self._writer.journal.identities))
        self._locations |= matrices.locations
        return len(jobs)

    def matrix(self, sets: Sequence[FeatureSet], mixture: Mixture | None, rows: ArrayLike) -> Floats:
        """Those sets side by side, for those rows of the clip table, after `fill`."""
        places = [self._locations[each.name, mixture] for each in sets]
        return np.hstack(
            [
                self.store.values(place.key)[self.store.rows(place.key).searchsorted(np.asarray(rows)), place.columns]
                for place in places
            ]
        )
