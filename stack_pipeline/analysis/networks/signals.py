"""The named inputs of a network."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indexes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Named = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Signals:
    """Arrays of one shape, each with a name such as "time.distance": its family, then its own."""

    names: tuple[str, ...]
    values: Floats  # the first axis runs over the names

    @classmethod
    def of(cls, **families: Mapping[str, NDArray[Any]]) -> "Signals":
        names = tuple(f"{family}.{name}" for family, own in families.items() for name in own)
        rows = [row for own in families.values() for row in own.values()]
        return cls(names, np.array(rows, np.float32))

    def __add__(self, other: "Signals") -> "Signals":
        return Signals(self.names + other.names, np.concatenate([self.values, other.values]))

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.values[self.names.index(name)]
        return row

    def at(self, *index: Indexes | slice, suffix: str = "") -> "Signals":
        """Every signal indexed in the same way, with `suffix` after its name."""
        names = tuple(name + suffix for name in self.names) if suffix else self.names
        return Signals(names, self.values[(slice(None), *index)])


@dataclass(frozen=True, slots=True)
class Choices:
    """What a network is asked: for each subject, which of its options, or none?"""

    subjects: Indexes  # [subject], each named by a message's key
    options: Indexes  # [subject, option], likewise
    offered: Flags  # [subject, option]; false where a row is only padded
    own: Signals  # each [subject]
    pairs: Signals  # each [subject, option]


def named(pattern: str, names: Iterable[object], rows: Iterable[NDArray[Any]]) -> Named:
    """Each row under its name, which is put in the place of the pattern's `{}`."""
    return {pattern.format(name): row for name, row in zip(names, rows, strict=True)}
