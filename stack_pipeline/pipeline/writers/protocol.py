"""What the stages ask of a writer. Its answer depends on its arguments alone."""

from collections.abc import Sequence
from typing import Protocol

from stack_pipeline.core.records import StackDay, Summary


class Writer(Protocol):
    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        """The new summary of each stack, in order.

        An offline writer must treat each stack by itself, as they are shared among processes.
        """
