"""rsaudio evaluate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from rsaudio.cli import options
from rsaudio.errors import UsageError
from rsaudio.wording import count


def _the_one_store() -> Path:
    from rsaudio.store import find_stores

    stores = find_stores(Path())
    if not stores:
        raise UsageError("there is no store in this folder: name one, or make one with `rsaudio extract SOURCE STORE`")
    if len(stores) > 1:
        raise UsageError(f"there are several stores in this folder, so name one: {', '.join(map(str, stores))}")
    return stores[0]


def _show(report: dict[str, Any]) -> None:
    from rsaudio.cli.terminal import show, show_table

    corpus, classes = report["corpus"], len(report["corpus"]["classes"])
    show(
        f"{report['settings']['store']}: {count(corpus['clips'], 'clip')}, {count(corpus['speakers'], 'speaker')}, "
        f"{count(classes, 'class')}",
        *(f"{topic.capitalize()}: {text}" for topic, text in report["protocol"].items()),
        f"Unweighted recall (UR) in %, with 95% intervals from resampling speakers; chance is {100 / classes:.1f}",
        "",
    )
    rows: dict[tuple[str, str], list[str]] = {}
    for cell in report["results"]:
        low, high = (100 * value for value in cell["ur_ci"])
        snr = "" if cell["snr"] is None else f"{cell['snr']:g} dB"
        rows.setdefault((cell["noise"], snr), []).append(f"{100 * cell['ur']:.1f} [{low:4.1f}, {high:4.1f}]")
    systems = dict.fromkeys(cell["features"] for cell in report["results"])
    show_table(["noise", "SNR", *systems], [[*place, *scores] for place, scores in rows.items()])


def evaluate(
    store: Annotated[
        Path | None, typer.Argument(metavar="[STORE]", help="[default: the one store in this folder]")
    ] = None,
    condition: Annotated[str, typer.Option(metavar="NAME", help="strict or slack.")] = "strict",
    features: Annotated[str, typer.Option(metavar="SET,...", help="Sets to compare; + joins sets.")] = "r180,r90",
    noise: Annotated[str, typer.Option(metavar="NOISE,...", help=f"none, {options.NOISE_HELP}")] = "white,babble",
    snr: options.Snrs = options.DEFAULT_SNRS,
    oracle_level: options.OracleLevel = False,
    seed: options.Seed = 0,
    audio_root: options.AudioRoot = None,
    jobs: options.Jobs = None,
    json_file: options.JsonFile = None,
) -> None:
    """Score a classifier on unseen speakers in noise. What the store lacks is computed and kept."""
    store = store or _the_one_store()
    options.check_output(json_file, store)

    from rsaudio import experiment
    from rsaudio.cli.terminal import Terminal, write_json

    plan = experiment.Experiment(
        options.names(features, "--features"),
        condition,
        options.noises(noise),
        options.numbers(snr, "--snr"),
        oracle_level,
        seed,
    )
    report = experiment.run(store, plan, Terminal(jobs), audio_root)
    _show(report)
    if json_file is not None:
        write_json(json_file, report)
