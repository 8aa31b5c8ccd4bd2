"""The words that corpora use for their training and test partitions."""

from collections.abc import Iterable

TRAINING = frozenset({"train", "training", "ohm"})
TESTING = frozenset({"test", "testing", "test1", "eval", "mont"})
DEVELOPMENT = frozenset({"dev", "devel", "development", "val", "valid", "validation"})


def tested(partitions: Iterable[str]) -> list[bool]:
    """Marks the test partition, or the development partition where there is none."""
    names = [name.lower() for name in partitions]
    words = DEVELOPMENT if TESTING.isdisjoint(names) else TESTING
    return [name in words for name in names]
