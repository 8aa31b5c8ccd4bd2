"""Draws the README's two pictures from EMO-DB."""

import rsaudio
from bench.common import data_folder, store_of
from rsaudio import plots

if __name__ == "__main__":
    plots.save(plots.clip(data_folder() / "emodb" / "03a01Wa.flac"), "docs/images/rate-scale.png")
    options = {"noises": ["white", str(data_folder() / "noise" / "babble.flac")], "snrs": [20, 10, 5, 0]}
    report = rsaudio.evaluate_store(store_of("emodb"), features="robust,r180,r90,i384", **options)
    report["results"] += rsaudio.evaluate_store(store_of("emodb"), features="bands", condition="augmented", **options)[
        "results"
    ]
    for cell in report["results"]:
        cell["features"] += ", augmented" if cell["condition"] == "augmented" else ""
    plots.save(plots.curves(report), "docs/images/recall.png")
