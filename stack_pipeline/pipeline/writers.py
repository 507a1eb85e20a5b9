"""A writer says what happened in each stack. The default one quotes, and sends nothing anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from stack_pipeline.analysis.points.stacks import summarise_stack
from stack_pipeline.core.records import Encode, StackDay, Summary
from stack_pipeline.core.settings import Settings


class Writer(Protocol):
    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        """The new summary of each stack, in order.

        An offline writer must treat each stack by itself, as they are shared among processes.
        """


class QuotingWriter:
    def __init__(self, settings: Settings, encode: Encode) -> None:
        self._settings, self._encode = settings, encode

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        return list(map(self._summarise, stacks))

    def _summarise(self, day: StackDay) -> Summary:
        own = summarise_stack(day, self._encode, self._settings.summaries)
        return replace(day.kept, keywords=own.keywords, notes=own.notes) if day.kept else own
