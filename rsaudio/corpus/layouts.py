"""Corpora that say who feels what in their file names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rsaudio.corpus.clips import Clip


@dataclass(frozen=True)
class NameLayout:
    name: str
    #: Matches the end of a path without its suffix, with the groups `label` and `speaker`.
    pattern: str
    labels: Mapping[str, str]

    def parse(self, file: str) -> Clip | None:
        match = re.search(rf"(?:^|/)(?:{self.pattern})\.\w+$", file, re.IGNORECASE)
        if match is None or (label := self.labels.get(match["label"].lower())) is None:
            return None
        return Clip(file, label=label, speaker=match["speaker"])


def _codes(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


NAME_LAYOUTS = (
    NameLayout(
        "EMO-DB",
        r"(?P<speaker>\d\d)[ab]\d\d(?P<label>[a-z])[a-z]",
        _codes("w=anger l=boredom e=disgust a=fear f=happiness t=sadness n=neutral"),
    ),
    NameLayout(
        "RAVDESS",
        r"0\d-0\d-(?P<label>0\d)-0\d-0\d-0\d-(?P<speaker>\d\d)",
        _codes("01=neutral 02=calm 03=happy 04=sad 05=angry 06=fearful 07=disgust 08=surprised"),
    ),
)
