"""The EMO-DB tables of the thesis and of Schuller et al. (2006), ours beside theirs (docs/papers.md).

Their figures are quoted from the two papers. A cell reads "ours (theirs)", and is bold where the two differ by over 5.
"""

from itertools import combinations

import numpy as np

import rsaudio
from bench.common import data_folder, print_header, print_row, run_sections, store_of
from rsaudio import evaluation

SNRS = (20, 15, 10, 5, 0)
# Clean, white from 20 to 0 dB, then babble.
FIGURE_4_3_1 = {
    "i384": "68.8 60.3 59.6 61.1 54.2 48.0 57.7 57.4 53.4 50.8 44.0",
    "r180": "66.4 66.2 65.0 64.9 63.1 60.6 65.2 65.6 65.9 61.9 50.8",
    "i384+r180": "73.2 66.1 62.9 64.9 61.2 55.4 66.4 67.3 62.6 59.4 55.5",
    "r90": "52.5 52.9 52.0 52.2 51.6 45.0 52.5 53.0 54.1 49.8 38.9",
}
FIGURE_4_3_3 = {
    "i384": "65.5 44.4 40.8 36.0 30.0 27.1 49.7 45.2 38.4 30.4 22.3",
    "r180": "66.6 62.3 53.0 39.4 29.7 22.6 64.9 60.7 50.6 35.4 25.8",
    "i384+r90": "68.6 38.4 34.4 30.7 26.8 24.1 46.1 38.7 28.3 21.1 17.1",
    "r90": FIGURE_4_3_1["r90"],
}
TABLE_4_2_2 = {
    0.05: 63.0,
    0.1: 64.3,
    0.15: 64.8,
    0.2: 63.9,
    0.25: 63.8,
    0.3: 63.6,
    0.35: 62.6,
    0.4: 61.1,
    0.45: 59.3,
    0.5: None,
}
TABLE_4_2_6 = dict(zip(range(-4, 5), (62.9, 64.4, 64.4, 67.1, 66.2, 67.7, 64.8, 64.6, 63.6), strict=True))
TABLE_4_2_7 = dict(
    zip((*range(-8, 4), 8), (28.8, 46.5, 53.9, 64.4, 67.8, 69.3, 67.8, 66.5, 65.4, 65.5, 65.5, 65.5, 65.5), strict=True)
)
TABLE_4_2_8 = {"kfold": (73.2, 75.9, 70.8), "speaker": (66.3, 68.8, 63.5)}
# In the order of the combinations of mean, sd, skewness and kurtosis.
TABLE_4_4_1 = (75.4, 63.2, 53.1, 45.7, 76.3, 74.0, 70.6, 66.7, 64.9, 54.2, 74.4, 73.4, 71.0, 65.6, 71.7)

SCHULLER_SNRS = (20, 10, 0, -5, -10)
SCHULLER_1 = (86.7, 83.4, 83.3, 78.6, 72.3, 67.2)
SCHULLER_2 = (86.9, 71.1)
SCHULLER_CLASSES = ("anger", "disgust", "fear", "happiness", "neutral", "sadness", "boredom")
SCHULLER_3 = (
    "119 0 2 6 0 0 0  2 32 1 0 3 0 0  4 1 47 2 1 0 0  14 0 2 40 2 0 0  0 0 1 0 69 2 7  0 0 0 0 1 50 2  0 0 1 2 8 1 67"
)
SCHULLER_4 = (
    "110 4 0 13 0 0 0  7 21 3 3 1 0 3  2 2 43 5 1 0 2  15 5 5 31 2 0 0  "
    "0 3 2 0 48 2 23  0 0 0 0 3 44 6  0 2 0 1 19 7 50"
)
SCHULLER_5 = ((93.7, 84.2, 85.4, 69.0, 88.5, 94.3, 84.8), (7.1, 29.0, 7.3, 15.5, 26.9, 11.3, 21.5))
SCHULLER_GROUPINGS = {"arousal": 97.5, "valence": 92.4}


def beside(ours, theirs):
    text = f"{100 * ours:.1f} ({'none' if theirs is None else theirs})"
    return f"**{text}**" if theirs is not None and abs(100 * ours - float(theirs)) > 5 else text


def thesis(features, **options):
    return rsaudio.evaluate_store(
        store_of("emodb"), features=features, **{"noises": [], "oracle_level": True, **options}
    )["results"]


def robustness():
    noises = ["white", str(data_folder() / "noise" / "babble.flac")]
    for title, condition, figure in (("Figure 4.3.1", "slack", FIGURE_4_3_1), ("Figure 4.3.3", "strict", FIGURE_4_3_3)):
        cells = thesis(list(figure), condition=condition, noises=noises, snrs=SNRS)
        print_header(f"{title}: UR, {condition}", "clean", *(f"{snr} dB" for snr in SNRS))
        for name, published in figure.items():
            row = list(map(beside, (cell["ur"] for cell in cells if cell["features"] == name), published.split()))
            print_row(f"`{name}`, white", *row[:6])
            print_row(f"`{name}`, babble", "", *row[6:])
    print_header("`i384`, strict, with unbounded scaling", "clean", *(f"{snr} dB" for snr in SNRS))
    cells = thesis("i384", noises=["white"], snrs=SNRS, scaling="minmax-unbounded")
    print_row("white", *map(beside, (cell["ur"] for cell in cells), FIGURE_4_3_3["i384"].split()))


def parameters():
    def recall(features, classifier, **fixed):
        return thesis(features, classifier=classifier, parameters=fixed)[0]["ur"]

    print_header("Table 4.2.2: nu", *TABLE_4_2_2)
    print_row("`r180`, UR", *(beside(recall("r180", "nu-svm", nu=nu), ur) for nu, ur in TABLE_4_2_2.items()))
    for title, features, table in (("4.2.6", "r180", TABLE_4_2_6), ("4.2.7", "i384", TABLE_4_2_7)):
        print_header(f"Table {title}: log2 C", *table)
        print_row(
            f"`{features}`, UR", *(beside(recall(features, "svm", C=2.0**power), ur) for power, ur in table.items())
        )
    print_header("Table 4.2.8: `r180`, clarity", "UR", "WR", "GR")
    for split, published in TABLE_4_2_8.items():
        (cell,) = thesis("r180", condition="clarity", split=split)
        print_row(f"`--split {split}`", *map(beside, (cell["ur"], cell["wr"], cell["gr"]), published))


def moments():
    chosen = [group for size in range(1, 5) for group in combinations(("mean", "sd", "skewness", "kurtosis"), size)]
    cells = thesis([f"r360:stat={'/'.join(group)}" for group in chosen], condition="clarity", split="kfold")
    print_header("Table 4.4.1: clarity, 10 stratified folds", "UR")
    for group, cell, published in zip(chosen, cells, TABLE_4_4_1, strict=True):
        print_row(", ".join(group), beside(cell["ur"], published))


def ensembles():
    """The thesis ran these on Aibo, so there are no figures to set beside them."""
    print_header("Clean EMO-DB, strict", "UR of each", "Committee", "Expert")
    for title, members in {
        "`r180`, `i384`, `r180+i384`": ["r180", "i384", "r180+i384"],
        "Scales 0.5, 1, 2, 4, 8": [f"r180:scale={scale}" for scale in rsaudio.SCALES],
        "Rates 2-4, 8-16, 32-64, 128-256, 512": [
            f"r180:rate={rates}" for rates in ("2-4", "8-16", "32-64", "128-256", "512")
        ],
        "Rates 2-32, 64-512, all": ["r180:rate=2-32", "r180:rate=64-512", "r180"],
    }.items():
        *each, committee, expert = (
            f"{100 * cell['ur']:.1f}" for cell in thesis(members, fusion=["committee", "expert"])
        )
        print_row(title, ", ".join(each), committee, expert)
    sizes = (180, 127, 89, 47, 13, 6)
    print_header("Principal components of `r180`", *sizes)
    print_row("UR", *(f"{100 * thesis('r180', select=f'pca:{size}')[0]['ur']:.1f}" for size in sizes))


def run(features, snrs, **options):
    """Schuller et al.'s protocol."""
    clips = ["validity>=0.8", "naturalness>=0.6"]
    protocol = {"condition": "matched", "split": "kfold", "where": clips, "noises": ["white"], "snrs": snrs}
    return rsaudio.evaluate_store(store_of("emodb", 16000), features=features, **protocol, **options)["results"]


def schuller():
    cells = run(["large", "bands", "large+bands"], SCHULLER_SNRS)
    print_header("Table 1: accuracy", "clean", *(f"{snr} dB" for snr in SCHULLER_SNRS))
    for name in dict.fromkeys(cell["features"] for cell in cells):
        print_row(f"`{name}`", *map(beside, (cell["wr"] for cell in cells if cell["features"] == name), SCHULLER_1))

    selected = run("large", [-10], select="igr")
    print_header("Table 2: accuracy, best N", "clean", "-10 dB")
    print_row("`large`", *map(beside, (cell["wr"] for cell in selected), SCHULLER_2))
    print_row("Median N", *(round(np.median([fold["size"] for fold in cell["parameters"]])) for cell in selected))
    for title, cell, published in zip(
        ("Table 3: clean", "Table 4: -10 dB"), selected, (SCHULLER_3, SCHULLER_4), strict=True
    ):
        order = [cell["classes"].index(name) for name in SCHULLER_CLASSES]
        print_header(title, *SCHULLER_CLASSES)
        for name, ours, theirs in zip(
            SCHULLER_CLASSES, np.array(cell["confusion"])[np.ix_(order, order)], published.split("  "), strict=True
        ):
            print_row(name, *(f"{one} ({other})" for one, other in zip(ours, theirs.split(), strict=True)))
    print_header("Table 5", *SCHULLER_CLASSES)
    for title, ours, theirs in zip(
        ("Recall, clean", "Loss at -10 dB"),
        (selected[0]["recalls"], selected[1]["recall_loss"]),
        SCHULLER_5,
        strict=True,
    ):
        print_row(title, *map(beside, (ours[name] for name in SCHULLER_CLASSES), theirs))


def groupings():
    print_header("Accuracy, clean", *SCHULLER_GROUPINGS)
    for title, features, options in (
        ("`large`, best N", "large", {"select": "igr"}),
        ("`large`, best N, no class costs", "large", {"select": "igr", "rebalance": "none"}),
        ("`large+bands`", "large+bands", {}),
    ):
        print_row(
            title,
            *(
                beside(run(features, [], classes=name, **options)[0]["wr"], wr)
                for name, wr in SCHULLER_GROUPINGS.items()
            ),
        )


def rebalancing():
    """Table 3.4.1's methods on RAVDESS, made as lopsided as Aibo, with simulated listeners as the training labels."""
    shares = {"neutral": 1, "angry": 0.35, "sad": 0.16, "happy": 0.12, "fearful": 0.08}
    with rsaudio.Store(store_of("ravdess")) as store:
        features, speakers, truth = (
            store.features(),
            store.speakers,
            np.where(store.labels == "calm", "neutral", store.labels),
        )
    classes, methods = np.array(sorted(shares)), ("none", "costs", "smote", "smotev", "smotev-costs")
    scores = {method: [] for method in methods}
    for seed in range(5):
        rng = np.random.default_rng(seed)
        kept = np.flatnonzero(rng.random(len(truth)) < [shares.get(label, 0) for label in truth])
        # Five listeners each hear the acted class with the clip's own chance, and otherwise any class.
        heard = rng.random((len(kept), 5)) < rng.beta(2, 1, (len(kept), 1))
        votes = (np.where(heard, truth[kept, None], rng.choice(classes, heard.shape))[..., None] == classes).sum(axis=1)
        labels, validity = classes[(votes + rng.random(votes.shape)).argmax(axis=1)], votes.max(axis=1) / 5
        folds = evaluation.make_folds("speaker", labels, speakers[kept], folds=6)
        for method in methods:
            result = evaluation.evaluate(
                features[kept],
                labels,
                speakers[kept],
                split=folds,
                validity=validity,
                recipe=evaluation.Recipe(rebalance=method),
            )["clean"]
            scores[method].append((result.ur, result.wr, result.gr, result.up))
    print_header("Table 3.4.1's methods, mean of five draws", "UR", "WR", "GR", "UP")
    for method, values in scores.items():
        print_row(f"`{method}`", *(f"{100 * value:.1f}" for value in np.mean(values, axis=0)))


if __name__ == "__main__":
    run_sections(robustness, parameters, moments, ensembles, schuller, groupings, rebalancing)
