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
    Talk,
    UnitsOfDay,
    Usage,
)


class Engine(Protocol):
    usage: Usage

    def validate(self, talks: Sequence[Talk]) -> list[Link]:
        """A link for each of the day's messages, to an earlier one of its talk or to none."""

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        """A placement for each unit, in order."""

    def profile(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        """A stack's `StackState.profile` once a day has added these messages to it."""

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        """The new account of each stack, in order."""

    def boundaries(self, talk: Talk, stack_of: Mapping[int, str]) -> list[Boundary]:
        """The day's messages that start an episode. `stack_of` covers the context too."""
