"""What the stages ask of a grouper. Each answer depends on its arguments alone."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Placement,
    Transcript,
    Unit,
    UnitsOfDay,
)


class Grouper(Protocol):
    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        """A link for each of the day's messages, to an earlier one of its transcript or to none."""

    def profile(self, unit: Unit) -> bytes:
        """All that `assign` and `merge_profiles` need of the unit's texts, as `Unit.profile`."""

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        """A placement for each unit, in order."""

    def merge_profiles(self, previous: bytes, units: Sequence[Unit]) -> bytes:
        """A stack's `StackState.profile` after a day that gave it these units."""

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        """The day's messages that start an episode. `stack_of` covers the context too."""
