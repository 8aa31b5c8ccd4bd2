"""Clips, mixtures and feature sets, through an executor into the store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rsaudio.audio.noise import BABBLE, check_snr, load_noise
from rsaudio.corpus import Corpus
from rsaudio.extraction.clips import update_clips
from rsaudio.extraction.workspace import Workspace
from rsaudio.features import parts
from rsaudio.runtime import Runtime
from rsaudio.settings import Settings
from rsaudio.store import Catalogue, StoreWriter

__all__ = ["DEFAULT_NOISES", "DEFAULT_SNRS", "Workspace", "extract_corpus"]

DEFAULT_NOISES = ("white", BABBLE)
DEFAULT_SNRS = (20.0, 15.0, 10.0, 5.0, 0.0)


def extract_corpus(
    corpus: Corpus,
    store: Path,
    *,
    features: Sequence[str] = ("r180",),
    noises: Sequence[str] = (),
    snrs: Sequence[float] = DEFAULT_SNRS,
    seed: int = 0,
    oracle_level: bool = False,
    settings: Mapping[str, Any] | None = None,
    replace_clips: bool = False,
    runtime: Runtime | None = None,
) -> tuple[Catalogue, int]:
    """Make `store` hold the corpus, computing only what it lacks. Returns its catalogue and the clips analysed.

    `settings` are fields of `Settings`; the others stay as the store has them.
    """
    runtime = runtime or Runtime()
    sets = [each for expression in features for each in parts(expression)]
    snrs = list(map(check_snr, snrs))
    with StoreWriter.open(store) as writer:
        chosen = replace(Settings() if writer.store is None else writer.store.settings, **(settings or {}))
        for name in set(noises) - {BABBLE}:
            load_noise(name, chosen.analysis_rate)  # a wrong name fails before the long work
        analysed = update_clips(writer, corpus, chosen, sets, runtime, replace_clips)
        workspace = Workspace(writer, runtime)
        if noises and (clips := workspace.catalogue.clips):
            analysed = max(analysed, workspace.fill(sets, workspace.mixtures(noises, snrs, seed, oracle_level), clips))
        return workspace.catalogue, analysed
