"""Merging and dropping classes."""

from collections.abc import Iterable, Mapping

from rsaudio.emotions import common_name
from rsaudio.errors import UsageError
from rsaudio.wording import some

# As Schuller et al. (2006) group EMO-DB and DES, where neutral speech counts as negative.
GROUPINGS = {
    "arousal": {
        "active": "anger contempt disgust emphatic excitement fear frustration happiness surprise",
        "passive": "boredom calm neutral sadness",
    },
    "valence": {
        "positive": "excitement happiness positive surprise",
        "negative": "anger boredom calm contempt disgust emphatic fear frustration neutral sadness",
    },
}


def class_mapping(rule: str | Mapping[str, str | None], labels: Iterable[str]) -> dict[str, str]:
    """Each label's new class, or "" to drop it. `rule` is a mapping, one of `GROUPINGS`, or text.

    >>> class_mapping("calm=neutral,disgust=", ["calm", "disgust", "sad"])
    {'calm': 'neutral', 'disgust': '', 'sad': 'sad'}
    """
    present = sorted(set(labels))
    if isinstance(rule, str) and rule in GROUPINGS:
        groups = {emotion: group for group, emotions in GROUPINGS[rule].items() for emotion in emotions.split()}
        if unknown := [label for label in present if common_name(label) not in groups]:
            raise UsageError(
                f"the {rule} of {some(unknown)} is not known; give the mapping in full, as in "
                "anger=active,sadness=passive"
            )
        return {label: groups[common_name(label)] for label in present}
    if isinstance(rule, str):
        pairs = [pair.partition("=") for pair in rule.split(",")]
        if not all(sign for _, sign, _ in pairs):
            raise UsageError(
                f"classes are grouped by {' or '.join(GROUPINGS)}, or by pairs such as calm=neutral,disgust= : not by "
                f"{rule!r}"
            )
        rule = {old.strip(): new.strip() for old, _, new in pairs}
    if unknown := sorted(set(rule) - set(present)):
        raise UsageError(f"there is no class {some(unknown)}: the classes are {some(present, 30)}")
    return {label: rule.get(label, label) or "" for label in present}
