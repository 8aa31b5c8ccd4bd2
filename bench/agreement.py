"""i384 against openSMILE's IS09, and the voice contours of large against Praat, on EMO-DB."""

import numpy as np

import rsaudio
from bench.common import print_header, print_row, run_sections, smile, speech, store_of


def opensmile():
    # The peer rounds to 16 bits, and resampling takes some peaks past full scale.
    clips, peer = [0.8 * clip for clip in speech()], smile("IS09")
    ours = np.array([rsaudio.extract(clip, 8000, features="i384", vad=False, normalize=False) for clip in clips])
    theirs = np.array([peer(clip, 8000).ravel() for clip in clips])
    r = np.array(
        [np.corrcoef(pair)[0, 1] if np.ptp(pair, axis=1).all() else 0 for pair in zip(ours.T, theirs.T, strict=True)]
    )
    names = np.array(rsaudio.feature_names("i384"))
    families = {
        "Energy": "rms",
        "MFCC": "mfcc",
        "Zero crossings": "zcr",
        "Those three": ("rms", "mfcc", "zcr"),
        "Harmonicity": "harm",
        "F0": "f0",
    }
    print_header("Correlation with IS09 across clips", "Columns", "Median", "Least", "Under 0.9")
    for family, prefixes in families.items():
        own = np.array([name.startswith(prefixes) for name in names])
        print_row(
            family,
            own.sum(),
            f"{np.median(r[own]):.4f}",
            f"{r[own].min():.2f} (`{names[own][r[own].argmin()]}`)",
            (r[own] < 0.9).sum(),
        )


def _beside_praat(clip, rate):
    """Pairs of (ours, Praat's) by measure: per frame for pitch, formants and HNR, and per clip for the others."""
    import parselmouth
    from parselmouth.praat import call

    ours, sound = (
        rsaudio.contours(clip, rate, analysis_rate=rate, vad=False),
        parselmouth.Sound(clip.astype(float), rate),
    )
    pitch = sound.to_pitch_ac(0.01, 60, pitch_ceiling=600)
    formants = sound.to_formant_burg(0.01, *((4, 4000) if rate == 8000 else (5, 5500)))
    harmonicity, epochs = (
        sound.to_harmonicity_cc(0.01, 60, periods_per_window=2),
        call([sound, pitch], "To PointProcess (cc)"),
    )
    theirs = np.nan_to_num([pitch.get_value_at_time(time, interpolation="NEAREST") for time in ours["time"]])
    both = (theirs > 0) & (ours["pitch"] > 0)
    times, cycles = ours["time"][both], ours["epoch_interval"] > 0
    return {
        "voiced": (ours["pitch"] > 0, theirs > 0),
        "pitch": (ours["pitch"][both], theirs[both]),
        **{
            f"F{n}": (ours[f"f{n}_frequency"][both], [formants.get_value_at_time(n, time) for time in times])
            for n in (1, 2, 3)
        },
        "HNR": (
            ours["hnr"][both],
            [value if (value := harmonicity.get_value(time, "NEAREST")) > -50 else np.nan for time in times],
        ),
        "jitter": ([ours["jitter"][cycles].mean()], [call(epochs, "Get jitter (local)", 0, 0, 0.0001, 0.02, 1.3)]),
        "shimmer": (
            [ours["shimmer"][cycles].mean()],
            [call([sound, epochs], "Get shimmer (local)", 0, 0, 0.0001, 0.02, 1.3, 1.6)],
        ),
    }


def praat():
    table = {}
    for rate in (8000, 16000):
        clips = [_beside_praat(clip, rate) for clip in speech(rate)]
        pairs = {name: np.hstack([clip[name] for clip in clips]) for name in clips[0]}
        pairs = {name: pair[:, np.isfinite(pair).all(axis=0)] for name, pair in pairs.items()}
        errors = {name: np.abs(np.divide(*pairs[name]) - 1) for name in ("pitch", "F1", "F2", "F3")}
        hnr = pairs["HNR"]
        rows = {
            "Frames with the same voicing": f"{np.mean(np.equal(*pairs['voiced'])):.1%}",
            "Gross pitch errors (over 20%)": f"{np.mean(errors['pitch'] > 0.2):.1%}",
            **{f"{name}, median difference": f"{np.median(values):.1%}" for name, values in errors.items()},
            "HNR, median difference; r": f"{np.median(hnr[0] - hnr[1]):+.1f} dB; {np.corrcoef(hnr)[0, 1]:.2f}",
        }
        for name in ("jitter", "shimmer"):
            rows[f"{name.capitalize()} per clip: ratio; r"] = (
                f"{np.median(np.divide(*pairs[name])):.2f}; {np.corrcoef(pairs[name])[0, 1]:.2f}"
            )
        for name, cell in rows.items():
            table.setdefault(name, []).append(cell)
    print_header("Against Praat", "8 kHz", "16 kHz")
    for name, cells in table.items():
        print_row(name, *cells)


def recall():
    print_header("Clean EMO-DB, each speaker left out", "UR in %")
    for cell in rsaudio.evaluate_store(store_of("emodb"), features="i384,large", noises=[])["results"]:
        print_row(f"`{cell['features']}`", f"{100 * cell['ur']:.1f}")


if __name__ == "__main__":
    run_sections(opensmile, praat, recall)
