"""rsaudio extract"""

from pathlib import Path
from typing import Annotated

import typer

from rsaudio.cli import options
from rsaudio.cli.options import tell
from rsaudio.wording import count

_MOST_FAILURES_SHOWN = 20


def extract(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="A folder, searched at any depth, or one audio file.")
    ],
    store: Annotated[Path, typer.Argument(metavar="STORE", help="The HDF5 store to make or bring up to date.")],
    features: Annotated[str, typer.Option(metavar="SET,...", help="Feature sets.")] = "r180",
    noise: Annotated[
        str | None, typer.Option(metavar="NOISE,...", help=f"Also in these noises: {options.NOISE_HELP}")
    ] = None,
    snr: options.Snrs = options.DEFAULT_SNRS,
    analysis_rate: Annotated[
        int | None, typer.Option(metavar="HZ", help="8000 or 16000.  [default: the store's, or 8000]")
    ] = None,
    vad: Annotated[bool | None, typer.Option(help="Trim silence at the ends.  [default: the store's, or on]")] = None,
    normalize: Annotated[
        bool | None, typer.Option(help="Bring speech to -20 dBFS.  [default: the store's, or on]")
    ] = None,
    antialias: Annotated[
        bool | None, typer.Option(help="Low-pass the envelope.  [default: the store's, or on]")
    ] = None,
    channel: Annotated[
        int | None, typer.Option(metavar="N", help="This channel, from 1; 0 mixes them.  [default: the store's, or 0]")
    ] = None,
    oracle_level: options.OracleLevel = False,
    seed: options.Seed = 0,
    replace: Annotated[
        bool, typer.Option("--replace", help="Allow the store's clips to be dropped for those of SOURCE.")
    ] = False,
    jobs: options.Jobs = None,
) -> None:
    """Turn audio into features in a store, computing only what the store lacks."""
    from rsaudio.cli.terminal import Terminal, show
    from rsaudio.corpus import read_corpus
    from rsaudio.corpus.summary import describe, twins
    from rsaudio.extraction import extract_corpus

    given = {"analysis_rate": analysis_rate, "vad": vad, "normalize": normalize, "antialias": antialias}
    settings: dict[str, int | None] = {name: value for name, value in given.items() if value is not None}
    if channel is not None:
        settings["channel"] = channel or None
    sets, snrs = options.names(features, "--features"), options.numbers(snr, "--snr")
    options.check_output(store, source)
    corpus = read_corpus(source)
    tell("\n".join([f"{source}: {corpus.layout}, {count(len(corpus.clips), 'clip')}", *corpus.notes]))
    catalogue, analysed = extract_corpus(
        corpus,
        store,
        features=sets,
        noises=options.noises(noise),
        snrs=snrs,
        seed=seed,
        oracle_level=oracle_level,
        settings=settings,
        replace_clips=replace,
        runtime=Terminal(jobs),
    )
    for message in twins(catalogue.clips):
        tell(message)
    show(
        f"{store}: {describe(catalogue.clips, sum(clip.seconds for clip in catalogue.clips))[0]}; {analysed:,} "
        "analysed now"
    )
    if failures := catalogue.failures:
        tell(f"{count(len(failures), 'clip')} failed (`rsaudio info` lists them too):")
        for failure in failures[:_MOST_FAILURES_SHOWN]:
            tell(f"  {failure.clip}: {failure.reason}")
        raise typer.Exit(1)
