"""Dealing a store's speakers into the pools of the built-in babble."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rsaudio.audio.babble import POOLS
from rsaudio.corpus import Clip


def _voices(clips: Sequence[Clip]) -> dict[str, list[str]]:
    """Content hashes by speaker; a clip without one is a voice of its own. Audio of two speakers is left out."""
    speakers = defaultdict(set)
    for clip in clips:
        speakers[clip.content].add(clip.speaker or f"\0{clip.content}")
    voices = defaultdict(list)
    for content, names in sorted(speakers.items()):
        if len(names) == 1:
            voices[names.pop()].append(content)
    return dict(sorted(voices.items()))


def deal(clips: Sequence[Clip]) -> dict[str, int]:
    """The pool of each content hash that may go into a track."""
    return {content: turn % POOLS for turn, contents in enumerate(_voices(clips).values()) for content in contents}


def extend(members: Mapping[str, int], clips: Sequence[Clip]) -> dict[str, int] | None:
    """`members` with later clips in their speakers' pools; None if new speaker ids put a voice in two."""
    extended, pools = dict(members), max(members.values()) + 1
    for voice, contents in _voices(clips).items():
        dealt = {members[content] for content in contents if content in members}
        if len(dealt) > 1:
            return None
        extended |= dict.fromkeys(contents, dealt.pop() if dealt else zlib.crc32(ascii(voice).encode()) % pools)
    return {clip.content: 0 for clip in clips} | extended
