"""rsaudio demo"""

import os
import shlex
import tempfile
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated

import typer


def _free_name() -> Path:
    names = (Path(f"rsaudio-demo{f'-{number}' * (number > 1)}.html") for number in count(1))
    folder = Path() if os.access(".", os.W_OK) else Path(tempfile.gettempdir())
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER]",
            help="Keep every file in this new or empty folder.  [default: keep the report alone, here]",
        ),
    ] = None,
) -> None:
    """Synthesise a small corpus, and run the main commands on it."""
    from rsaudio import synthesis
    from rsaudio.cli import app
    from rsaudio.cli.terminal import show
    from rsaudio.errors import UsageError

    def run(*arguments: object) -> None:
        words = [str(argument) for argument in arguments]
        show("", f"$ rsaudio {shlex.join(words)}")
        if code := app(words, prog_name="rsaudio", standalone_mode=False):
            raise typer.Exit(code)

    if folder is not None and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder}: the demo needs a new or empty folder")
    with ExitStack() as stack:
        report = folder / "report.html" if folder else _free_name()
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rsaudio-demo-")))
        show(
            "This corpus is synthetic: strings of vowels by six voices in four speaking styles, in files named",
            "as EMO-DB's are. It shows how the commands work; its scores say nothing about real speech.",
        )
        corpus, store = folder / "corpus", folder / "demo.h5"
        synthesis.write_corpus(corpus)
        run("extract", corpus, store)
        run("evaluate", store, "--condition", "strict", "--snr", "10,0", "--report", report)
        show("", f"The report is in {report}")
        run("train", store, folder / "demo.model")
        show("", "Now a voice that the model has not heard, in each style, and then noise alone.")
        synthesis.write_strangers(folder / "new")
        run("predict", folder / "demo.model", folder / "new")
