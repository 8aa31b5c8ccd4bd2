"""Fitting a calibrated linear model on a store."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special

from rsaudio.errors import UsageError
from rsaudio.evaluation import calibration_error, evaluate
from rsaudio.evaluation.calibration import fit_temperature
from rsaudio.evaluation.protocol import CLEAN, check_folds, is_unheard, prepare
from rsaudio.evaluation.splits import Fold, without_twins
from rsaudio.experiment import Experiment, Study
from rsaudio.experiment.report import protocol, versions
from rsaudio.recognizer.model_file import LinearModel
from rsaudio.runtime import Runtime
from rsaudio.settings import FRONT_END_VERSION
from rsaudio.wording import some


def fit(
    store: Path, experiment: Experiment, hold_out: Collection[str], runtime: Runtime, audio_root: Path | None
) -> LinearModel:
    """Cross-validate for the scores and the calibration, then fit on every clip that is not held out."""
    with Study.open(store, experiment, runtime, audio_root) as study:
        (system,), speakers = study.systems, np.array([clip.speaker for clip in study.clips])
        if system.columns != list(range(sum(len(each.columns(study.settings.analysis_rate)) for each in system.sets))):
            raise UsageError("a model takes whole feature sets, not subsets")
        if unknown := set(hold_out) - set(speakers):
            raise UsageError(
                f"there is no speaker {some(sorted(unknown))} to hold out: the speakers are "
                f"{some(np.unique(speakers), 30)}"
            )
        held = np.isin(speakers, list(hold_out))
        final = without_twins(Fold(np.flatnonzero(~held), np.flatnonzero(held)), study.identities)
        inside = (Fold(*(np.intersect1d(rows, final.train) for rows in fold)) for fold in study.folds)
        folds = check_folds([*(fold for fold in inside if len(fold.test)), final], study.labels, study.identities)[:-1]
        study.augment = [each for each in study.augment if is_unheard(each.voices, final)]
        study.fill()
        arguments = study.arguments(system)

    # Calibration hears held-out speakers in the training noises, never in the noises that are scored.
    places: list[Any] = [CLEAN, *arguments["noisy"]]
    copies = {number: copy.features for number, copy in enumerate(arguments["augment"])}
    results = evaluate(
        **arguments | {"noisy": arguments["noisy"] | copies}, split=folds, identities=study.identities, jobs=runtime
    )
    calibrating = [results[name] for name in (CLEAN, *copies)]
    temperature = fit_temperature(
        np.vstack([np.asarray(each.decisions) for each in calibrating]),
        np.concatenate([each.truth for each in calibrating]),
    )
    scaler, model = prepare(**arguments).fit(final)

    scores = []
    for place in places:
        result, (noise, snr) = results[place], (CLEAN, None) if place == CLEAN else place
        error = calibration_error(
            scipy.special.softmax(np.asarray(result.decisions) / temperature, axis=1), result.truth
        )
        scores.append(
            {"noise": noise, "snr": snr, "ur": result.ur, "ur_ci": list(result.ur_ci), "wr": result.wr, "ece": error}
        )
    weights = model.estimator.coef_ / scaler.scale_
    temperature *= model.estimator.strength
    return LinearModel(
        np.unique(study.labels)[model.estimator.classes_].tolist(),
        weights / temperature,
        (model.estimator.intercept_ - weights @ scaler.mean_) / temperature,
        [(each.name, str(each.version)) for each in system.sets],
        replace(study.settings, channel=None),
        FRONT_END_VERSION,
        {
            "clips": len(final.train),
            "speakers": len(set(speakers[final.train]) - {""}),
            "seed": experiment.seed,
            "protocol": protocol(study),
            "scores": scores,
            "versions": versions(),
        },
    )
