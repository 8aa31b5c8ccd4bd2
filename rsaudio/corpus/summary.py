"""A table of clips in words."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from rsaudio.corpus.clips import Clip
from rsaudio.wording import count, some

_MOST_CLASSES = 30


def duration(seconds: float) -> str:
    return f"{seconds / 3600:.2f} hours" if seconds >= 360 else f"{seconds:.1f} s"


def describe(clips: Sequence[Clip], seconds: float) -> list[str]:
    speakers = {clip.speaker for clip in clips} - {""}
    labels = Counter(clip.label for clip in clips)
    unlabelled = labels.pop("", 0)
    classes = some((f"{label} {number:,}" for label, number in sorted(labels.items())), _MOST_CLASSES)
    voices = count(len(speakers), "speaker") if speakers else "no speaker ids"
    return [
        f"{count(len(clips), 'clip')}, {duration(seconds)}, {voices}",
        f"{count(len(labels), 'class')}: {classes}" + (f"; {unlabelled:,} unlabelled" if unlabelled else "")
        if labels
        else "No labels",
    ]


def twins(clips: Sequence[Clip]) -> list[str]:
    """A line on audio that is there under several names, if any is."""
    by_content = defaultdict(list)
    for clip in clips:
        by_content[clip.content].append(clip)
    groups = sorted(" = ".join(sorted(map(str, group))) for group in by_content.values() if len(group) > 1)
    return [f"The same audio under several names, never put on both sides of a split: {some(groups)}"] if groups else []
