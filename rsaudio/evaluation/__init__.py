"""Testing classifiers on unseen speakers under unseen noise, from any feature arrays."""

from rsaudio.evaluation.conditions import CONDITIONS
from rsaudio.evaluation.protocol import evaluate
from rsaudio.evaluation.results import Result

__all__ = ["CONDITIONS", "Result", "evaluate"]
