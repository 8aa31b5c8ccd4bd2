"""Speed and memory, as ratios within one run (docs/speed.md). Name sections to run only those."""

import runpy
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from unittest import mock

import numpy as np
import soundfile
import soxr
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
    run_sections,
    scratch_folder,
    smile,
    speech,
    talk,
)
from bench.scale import classifier, corpora, growth

SETS = ("r180", "bands", "i384", "large")


def each(function, clips, rate=8000, **options):
    function(clips[0], rate, **options)
    return lambda: [function(clip, rate, **options) for clip in clips]


def report_race(what, seconds, ours, theirs):
    print_row(what, f"{seconds / ours:,.0f}", f"{seconds / theirs:,.1f}", f"{theirs / ours:.2f}")


def peers():
    sys.modules["gdist"] = ModuleType("gdist")  # naplib's brain-surface helper, which NumPy 2 cannot load
    from naplib.features import auditory_spectrogram

    twin = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "twin.py"))

    clips, is09, compare = speech(step=2), smile("IS09"), smile("ComParE_2016")
    seconds = sum(map(len, clips)) / 8000
    times = race(
        *(each(rsaudio.extract, clips, features=name) for name in SETS),
        each(is09.process_signal, clips),
        each(is09, clips),
    )
    (r180, bands, i384, large, usual, bare), (comparing,) = times, race(each(compare.process_signal, clips), rounds=1)
    print_header("One core, the same EMO-DB arrays; times real time", "rsaudio", "Peer", "Ratio")
    report_race("`r180` against IS09's `process_signal`", seconds, r180, usual)
    report_race("`r180` against IS09 called bare, with no DataFrame", seconds, r180, bare)
    report_race("`bands` against `r180`", seconds, bands, r180)
    report_race("`i384` against IS09", seconds, i384, usual)
    report_race("`large` against ComParE_2016", seconds, large, comparing)
    few = speech(16000, step=40)  # the one rate that naplib works at
    times = race(
        each(rsaudio.auditory_spectrogram, few, 16000, analysis_rate=16000, frame_ms=8, tau_ms=8),
        each(auditory_spectrogram, few, 16000, frame_len=8, tc=8, factor="linear"),
    )
    report_race("`auditory_spectrogram` against naplib's, 16 kHz, 8 ms frames", sum(map(len, few)) / 16000, *times)
    frames = rsaudio.auditory_spectrogram(talk(3), 8000)
    for name in ("cortical", "rate_scale"):
        ours, plain = getattr(rsaudio, name), twin[name]
        ours(frames[:10])
        times = race(lambda ours=ours: ours(frames)) + race(lambda plain=plain: plain(frames), rounds=1)
        report_race(f"`{name}` of 3 s against the plain NumPy twin", 3, *times)


def avx2():
    from rsaudio_ext._compile import LANES

    if LANES == 8:
        print("\nThis processor has no AVX-512, so the figures above are those of AVX2.")
        return
    features = "+avx2,+fma,+avx,+sse4.2"
    print(
        process(
            sys.executable, "-m", "bench.speed", "peers", NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES=features
        ).output
    )


def stages():
    """Where r180's time goes, against its vector arithmetic at the rate of a loop of bare multiply-adds."""
    from rsaudio_ext import cortex, scales
    from rsaudio_ext._compile import LANES

    spent, work = Counter(), Counter()

    def timed(name, function, operations):
        def call(*arguments, **options):
            start = time.perf_counter()
            result = function(*arguments, **options)
            spent[name] += time.perf_counter() - start
            work[name] += operations(*arguments)
            return result

        return call

    def scale_operations(frames, start, size, overlap=0, follows=False):
        return scales._WEIGHTS.size * (min(len(frames) - start, size) - (overlap if follows else max(-start, 0)))

    def rate_operations(blocks, size, _skip, rows, _remaining, bounds, responses, bandwidths, shifts, *_):
        points, bins = size >> shifts, (bandwidths * size // (2 * responses.shape[2]))[:, None]
        per_group = (8 * bins + 2 * 3.5 * points * np.log2(points) + 2 * 6 * (rows >> shifts)).sum(
            axis=0
        ) + 3.5 * size * np.log2(size)
        return LANES * per_group @ np.diff(bounds)

    clips = speech(step=2)
    run, seconds = each(rsaudio.extract, clips), sum(map(len, clips)) / 8000
    with mock.patch.multiple(
        cortex,
        spectrogram=timed(
            "Cochlea and envelope", cortex.spectrogram, lambda signal, _: len(signal) * (15 * (128 + LANES) + 33 * 32)
        ),
        filter_scales=timed(
            "Scale filters",
            cortex.filter_scales,
            scale_operations,
        ),
        filter_rates=timed("Rate filters and energy", cortex.filter_rates, rate_operations),
    ):
        (total,) = race(run, rounds=1)
    peak = peak_rate()
    print_header(
        "`r180`, per second of audio",
        "ms",
        "Million operations",
        f"Share of the peak, {peak / 1e9:.0f} billion a second",
    )
    for name, own in spent.items():
        print_row(
            name, f"{1000 * own / seconds:.2f}", f"{work[name] / seconds / 1e6:.0f}", f"{work[name] / own / peak:.0%}"
        )
    print_row("Front end, decimation and Python", f"{1000 * (total - spent.total()) / seconds:.2f}", "", "")


def peak_rate():
    import numba

    from rsaudio_ext._compile import LANES
    from rsaudio_ext._simd import fma, load, load_rows, store_rows

    @numba.njit
    def spin(values, turns):
        total, factor = load_rows(values, 0, LANES, 12), load(values, 0)
        for _ in range(turns):
            total = fma(factor, factor, total)
        store_rows(values, 0, LANES, total)

    return 12 * LANES * 10**7 / race(lambda: spin(np.zeros(12 * LANES, np.float32), 10**7))[0]


def lengths():
    hour = talk(3600)
    inputs = {
        "0.3 s": hour[: 200 * 2400].reshape(200, -1),
        "3 s": hour[: 40 * 24_000].reshape(40, -1),
        "1 min": hour[: 2 * 480_000].reshape(2, -1),
    }
    print_header("ms per second of audio, and against 3 s", *inputs, "1 hour", "1 min of digital silence")
    silence = np.concatenate([hour[4000:4800], np.zeros(479_200, np.float32)])
    for name in SETS:
        runs = [each(rsaudio.extract, clips, features=name) for clips in inputs.values()]
        runs.append(each(rsaudio.extract, [silence], features=name, vad=False))
        times, (long,) = race(*runs), race(lambda name=name: rsaudio.extract(hour, 8000, features=name), rounds=1)
        costs = np.divide([*times[:3], long, times[3]], [60, 120, 120, 3600, 60])
        print_row(f"`{name}`", *(f"{1000 * cost:.2f} ({cost / costs[1]:.2f})" for cost in costs))


def files():
    clips, is09 = talk(90).reshape(30, -1), smile("IS09")
    print_header("Files of 3 s through Python; times real time", "`r180`", "`i384`", "IS09's `process_file`")
    with scratch_folder() as folder:
        for rate, channels, suffix in (
            (8000, 1, "wav"),
            (16000, 1, "wav"),
            (16000, 1, "flac"),
            (48000, 2, "wav"),
            (48000, 2, "flac"),
            (48000, 2, "mp3"),
        ):
            paths = [Path(folder, f"{number}.{suffix}") for number in range(len(clips))]
            for path, clip in zip(paths, clips, strict=True):
                soundfile.write(path, np.outer(soxr.resample(clip, 8000, rate), [1, 0.7][:channels]), rate)
            peer = each(lambda path, _: is09.process_file(str(path)), paths)
            times = race(*(each(rsaudio.extract, paths, None, features=name) for name in ("r180", "i384")), peer)
            print_row(
                f"{rate // 1000} kHz {('mono', 'stereo')[channels - 1]} {suffix.upper()}",
                *(f"{90 / own:,.0f}" for own in times),
            )


def workers():
    clips = speech(step=2)

    def pooled(count):
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda clip: rsaudio.extract(clip, 8000), clips))

    one, two = race(lambda: pooled(1), lambda: pooled(2))
    print_header("Two workers against one", "Ratio")
    print_row("`extract` on a thread pool", f"{one / two:.2f}")


def commands():
    def best(*command, **options):
        return min(process(*command, **options) for _ in range(3))

    def report(what, run):
        print_row(what, f"{run.seconds:.2f}", f"{run.megabytes:.0f}")

    emodb = data_folder() / "emodb"
    print_header("Whole processes, all cores", "Seconds", "Peak MB")
    with scratch_folder() as folder:
        report("`import rsaudio`", best(sys.executable, "-c", "import rsaudio"))
        report("`rsaudio --help`", best(*RSAUDIO, "--help"))
        report(
            "`extract` of one clip, compiling",
            process(*RSAUDIO, "extract", emodb / "03a01Wa.flac", "one.h5", folder=folder, NUMBA_CACHE_DIR=folder),
        )
        soundfile.write(Path(folder, "hour.flac"), soxr.resample(talk(3600), 8000, 16000), 16000)
        report(
            "`extract` of an hour's FLAC at 16 kHz", process(*RSAUDIO, "extract", "hour.flac", "hour.h5", folder=folder)
        )
        for what, *arguments in (
            ("`extract` of EMO-DB", "extract", emodb, "out.h5"),
            ("`evaluate`, computing ten noisy copies", "evaluate", "out.h5"),
            ("`evaluate` again", "evaluate", "out.h5"),
            ("`train`, computing its noisy copies", "train", "out.h5", "model"),
        ):
            report(what, process(*RSAUDIO, *arguments, folder=folder))
        report("`predict` of one clip", best(*RSAUDIO, "predict", "model", emodb / "03a01Wa.flac", folder=folder))


if __name__ == "__main__":
    print_machine("opensmile", "naplib")
    with threadpool_limits(1):
        run_sections(peers, avx2, stages, lengths, files, workers, commands, corpora, growth, classifier)
