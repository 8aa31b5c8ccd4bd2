"""The sections of bench.speed on large corpora."""

import sys
import time
from pathlib import Path

import numpy as np
import soundfile

from bench.common import RSAUDIO, print_header, print_row, process, scratch_folder, talk

_PEER = """import glob, opensmile
options = {"num_workers": 2, "multiprocessing": True}
smile = opensmile.Smile(opensmile.FeatureSet.IS09, opensmile.FeatureLevel.Functionals, **options)
smile.process_files(sorted(glob.glob("corpus/*/*.wav")))"""


def write_corpus(folder, clips, seconds):
    """Different cuts of real speech, in a hundred folders."""
    source, length = talk(400), round(8000 * seconds)
    source += np.random.default_rng(0).normal(0, 1e-4, len(source)).astype(np.float32)  # so that no cut is silent
    for number, start in enumerate(np.linspace(0, len(source) - length, clips).astype(int)):
        (path := Path(folder, "corpus", f"{number % 100}", f"{number}.wav")).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, source[start : start + length], 8000)


def corpora():
    print_header("Whole processes, two workers each", "`rsaudio extract`, s", "IS09's `process_files`, s", "Ratio")
    for clips, seconds in ((500, 3), (20_000, 1.5)):
        with scratch_folder() as folder:
            write_corpus(folder, clips, seconds)
            ours = process(*RSAUDIO, "extract", "corpus", "out.h5", "--jobs", 2, folder=folder).seconds
            theirs = process(sys.executable, "-c", _PEER, folder=folder).seconds
        print_row(f"{clips:,} clips of {seconds} s", f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.2f}")


def growth():
    print_header("Clips of 0.1 s: ms per clip, and peak MB", "`extract`", "`extract` again", "`info`")
    for clips in (20_000, 200_000):
        with scratch_folder() as folder:
            write_corpus(folder, clips, 0.1)
            commands = (["extract", "corpus"], ["extract", "corpus"], ["info"])
            runs = [process(*RSAUDIO, *command, "out.h5", folder=folder) for command in commands]
        print_row(f"{clips:,}", *(f"{1000 * run.seconds / clips:.3f}; {run.megabytes:.0f}" for run in runs))


def overlapping_classes(clips):
    """Five classes in Aibo's shares, in 180 correlated features, by 50 speakers."""
    rng = np.random.default_rng(0)
    mixing, centres = rng.normal(size=(180, 180)) / np.sqrt(np.arange(1, 181))[:, None], rng.normal(0, 0.06, (5, 180))
    labels = rng.choice(5, clips, p=[0.09, 0.21, 0.56, 0.07, 0.07])
    return (
        ((rng.normal(size=(clips, 180)) + centres[labels]) @ mixing).astype(np.float32),
        labels,
        np.arange(clips) % 50,
    )


def hold_out(clips, recipe=None):
    """Seconds to scale, tune and fit on that many clips and to test on half as many; and the UR."""
    from rsaudio.evaluation import evaluate

    features, labels, speakers = overlapping_classes(clips * 3 // 2)
    start = time.perf_counter()
    result = evaluate(
        features, labels, speakers, split=[(np.arange(clips), np.arange(clips, len(labels)))], recipe=recipe, jobs=1
    )
    return time.perf_counter() - start, result["clean"].ur


def classifier():
    from sklearn.svm import SVC

    from rsaudio.evaluation import Recipe

    class Timed(SVC):
        def fit(self, features, labels, sample_weight=None):
            start = time.perf_counter()
            super().fit(features, labels, sample_weight)
            fits.append(time.perf_counter() - start)
            return self

    fits = []
    (ours, our_ur), (_, their_ur) = hold_out(10_000), hold_out(10_000, Recipe(Timed(kernel="linear")))
    print_header("Linear SVM, 180 features, one core", "Seconds", "UR in %")
    print_row("10,000 clips: the default, with its tuning and testing", f"{ours:.1f}", f"{100 * our_ur:.1f}")
    print_row(
        '10,000 clips: one fit of `SVC(kernel="linear")`',
        f"{fits[0]:.1f} ({fits[0] / ours:.0f} times)",
        f"{100 * their_ur:.1f}",
    )
    run = process(sys.executable, "-c", "from bench.scale import hold_out; print(*hold_out(100_000))")
    seconds, ur = map(float, run.output.split())
    print_row(f"100,000 clips: the default, in {run.megabytes:.0f} MB", f"{seconds:.1f}", f"{100 * ur:.1f}")
