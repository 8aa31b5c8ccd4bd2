"""Speed and memory, as ratios within one run. Name sections to run only those."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

import rsaudio
from bench.common import (
    RSAUDIO,
    data_folder,
    print_header,
    print_machine,
    print_row,
    process,
    race,
    scratch_folder,
    smile,
    speech,
)


def each(function, clips, rate=8000, **options):
    function(clips[0], rate, **options)
    return lambda: [function(clip, rate, **options) for clip in clips]


def report_race(what, seconds, ours, theirs):
    print_row(what, f"{seconds / ours:,.0f}x real time", f"{seconds / theirs:,.1f}x real time", f"{theirs / ours:.2f}")


def peers():
    sys.modules["gdist"] = ModuleType("gdist")  # naplib's brain-surface helper, which NumPy 2 cannot load
    from naplib.features import auditory_spectrogram

    clips = speech()
    seconds = sum(map(len, clips)) / 8000
    print_header("One core, the same EMO-DB arrays", "rsaudio", "Peer", "Ratio")
    peer = smile("IS09")
    ours, usual, bare = race(each(rsaudio.extract, clips), each(peer.process_signal, clips), each(peer, clips))
    report_race("`extract` against IS09's `process_signal`", seconds, ours, usual)
    report_race("`extract` against IS09 called bare, with no DataFrame", seconds, ours, bare)
    few = speech(16000, step=40)  # the one rate that naplib works at
    times = race(
        each(rsaudio.auditory_spectrogram, few, 16000, analysis_rate=16000, frame_ms=8, tau_ms=8),
        each(auditory_spectrogram, few, 16000, frame_len=8, tc=8, factor="linear"),
    )
    report_race("`auditory_spectrogram` against naplib's, 16 kHz, 8 ms frames", sum(map(len, few)) / 16000, *times)


def workers():
    clips = speech()

    def pooled(count):
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda clip: rsaudio.extract(clip, 8000), clips))

    print_header("Two workers against one", "Ratio")
    one, two = race(lambda: pooled(1), lambda: pooled(2))
    print_row("`extract` on a thread pool", f"{one / two:.2f}")
    with scratch_folder() as folder:
        one, two = (
            process(
                *RSAUDIO,
                "extract",
                data_folder() / "emodb",
                f"{jobs}.h5",
                "--noise",
                "white",
                "--jobs",
                jobs,
                folder=folder,
            ).seconds
            for jobs in (1, 2)
        )
    print_row("`rsaudio extract --noise white` on EMO-DB, whole process", f"{one / two:.2f}")


def lengths():
    talk = np.concatenate(speech())
    hour = np.resize(talk, 3600 * 8000)
    silence = np.zeros_like(talk[:480_000])
    silence[:800] = talk[4000:4800]
    inputs = {
        "3 s": list(talk[: 100 * 24_000].reshape(100, -1)),
        "0.3 s": list(talk[: 300 * 2400].reshape(300, -1)),
        "a minute": list(talk[: 5 * 480_000].reshape(5, -1)),
        "an hour": [hour],
    }
    runs = {name: each(rsaudio.extract, clips) for name, clips in inputs.items()}
    runs["a minute of digital silence, untrimmed"] = each(rsaudio.extract, [silence] * 5, vad=False)
    seconds = [sum(map(len, clips)) / 8000 for clips in inputs.values()] + [300]
    costs = np.divide(race(*runs.values()), seconds)
    print_header("Clip", "ms per second of audio", "Against 3 s")
    for name, cost in zip(runs, costs, strict=True):
        print_row(name, f"{1000 * cost:.2f}", f"{cost / costs[0]:.2f}")
    print_header("`rsaudio extract` on one file", "Seconds", "Peak MB")
    with scratch_folder() as folder:
        for minutes in (1, 60, 180):
            soundfile.write(Path(folder, "long.wav"), np.resize(hour, minutes * 60 * 8000), 8000)
            run = process(*RSAUDIO, "extract", "long.wav", f"{minutes}.h5", folder=folder)
            print_row(f"{minutes} min", f"{run.seconds:.1f}", f"{run.megabytes:.0f}")


def main_job():
    print_header("EMO-DB, whole processes, all cores", "Seconds", "Peak MB")
    with scratch_folder() as folder:
        for what, arguments in (
            ("`rsaudio extract`", ["extract", data_folder() / "emodb", "out.h5"]),
            ("`rsaudio evaluate`, computing ten noisy copies", ["evaluate"]),
            ("`rsaudio evaluate` again", ["evaluate"]),
        ):
            run = process(*RSAUDIO, *arguments, folder=folder)
            print_row(what, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")


SECTIONS = {section.__name__: section for section in (peers, workers, lengths, main_job)}

if __name__ == "__main__":
    print_machine("opensmile", "naplib")
    with threadpool_limits(1):
        for name in sys.argv[1:] or SECTIONS:
            SECTIONS[name]()
