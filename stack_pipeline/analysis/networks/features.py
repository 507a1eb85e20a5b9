"""The named inputs of a network."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indexes = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Named = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Features:
    """Arrays of one shape, each with a name such as "time.distance": its family, then its own."""

    names: tuple[str, ...]
    values: Floats  # the first axis runs over the names

    @classmethod
    def of(cls, **families: Mapping[str, NDArray[Any]]) -> "Features":
        names = sum((_format(f"{family}.{{}}", tuple(own)) for family, own in families.items()), ())
        rows = [row for own in families.values() for row in own.values()]
        return cls(names, np.array(rows, np.float32))

    def __add__(self, other: "Features") -> "Features":
        return Features(self.names + other.names, np.concatenate([self.values, other.values]))

    def __getitem__(self, name: str) -> Floats:
        row: Floats = self.values[self.names.index(name)]
        return row

    def at(self, *index: Indexes | slice, suffix: str = "") -> "Features":
        """Every feature indexed in the same way, with `suffix` after its name."""
        names = _format("{}" + suffix, self.names) if suffix else self.names
        return Features(names, self.values[(slice(None), *index)])


@dataclass(frozen=True, slots=True)
class Choices:
    """A network's input: some subjects, each of which is to be given one of its options or none."""

    subjects: Indexes  # [subject], each named by a message's key
    options: Indexes  # [subject, option], likewise
    offered: Flags  # [subject, option]; false where a row is only padded
    own: Features  # each [subject]
    pairs: Features  # each [subject, option]


def named(pattern: str, names: Iterable[object], rows: Iterable[NDArray[Any]]) -> Named:
    """Each row under its name, which is put in the place of the pattern's `{}`."""
    return dict(zip(_format(pattern, tuple(names)), rows, strict=True))


@cache
def _format(pattern: str, names: tuple[object, ...]) -> tuple[str, ...]:
    return tuple(map(pattern.format, names))
