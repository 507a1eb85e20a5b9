"""What the stages ask of an engine. Each answer depends on its arguments alone."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Message,
    Placement,
    StackDay,
    Summary,
    Transcript,
    UnitsOfDay,
    Usage,
)


class Engine(Protocol):
    usage: Usage

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        """A link for each of the day's messages, to an earlier one of its transcript or to none."""

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        """A placement for each unit, in order."""

    def profile(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        """A stack's `StackState.profile` once a day has added these messages to it."""

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        """The new summary of each stack, in order."""

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        """The day's messages that start an episode. `stack_of` covers the context too."""
