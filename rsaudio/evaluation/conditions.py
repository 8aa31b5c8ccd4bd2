"""What training may know of the noise that testing will bring (thesis 3.3.2)."""

from rsaudio.errors import UsageError

CONDITIONS = {
    "strict": "trained on clean speech only; test clips are scaled as the training clips were",
    "slack": "trained on clean speech, but uses test statistics: each noise and SNR is scaled on all its clips",
    "clarity": "trained on clean speech, but uses test statistics: all clips, training and test, are scaled together",
    "matched": "trained and tested in the same noise and SNR, so the test noise is known in training",
    "augmented": "trained on clean speech plus copies in rsaudio's own noise, which has no test recording or voice",
}


def check_condition(name: str) -> None:
    if name not in CONDITIONS:
        raise UsageError(f"unknown condition {name!r}: choose from {', '.join(CONDITIONS)}")
