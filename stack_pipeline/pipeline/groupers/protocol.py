"""What the stages ask of a grouper. Each answer depends on its arguments alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Message,
    Placement,
    Transcript,
    UnitsOfDay,
)

ExtendProfile = Callable[[bytes, Sequence[Message]], bytes]


class Grouper(Protocol):
    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        """A link for each of the day's messages, to an earlier one of its transcript or to none."""

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        """A placement for each unit, in order."""

    def profiler(self, day: UnitsOfDay) -> ExtendProfile:
        """What adds some of the day's messages to a stack's `StackState.profile`."""

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        """The day's messages that start an episode. `stack_of` covers the context too."""
