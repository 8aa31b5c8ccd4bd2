"""The words that corpora use for the same emotions."""

_WORDS = {
    "anger": "angry ang",
    "boredom": "bored",
    "calm": "",
    "contempt": "",
    "disgust": "disgusted dis",
    "excitement": "excited exc",
    "fear": "fearful anxiety fea",
    "frustration": "frustrated fru",
    "happiness": "happy joy hap",
    "neutral": "neutrality neu",
    "sadness": "sad",
    "surprise": "surprised sur",
}
_EMOTIONS = {word: emotion for emotion, others in _WORDS.items() for word in (emotion, *others.split())}


def is_emotion(word: str) -> bool:
    return word.casefold() in _EMOTIONS


def common_name(label: str) -> str:
    """One name for `angry` and `anger`; any other label stays as it is."""
    return _EMOTIONS.get(label.casefold(), label)
