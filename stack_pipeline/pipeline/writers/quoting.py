"""The default writer, which quotes the chat and sends nothing anywhere."""

from collections.abc import Sequence

from stack_pipeline.analysis.points.stacks import summarise_stacks
from stack_pipeline.core.records import StackDay, Summary
from stack_pipeline.core.settings import Settings


class QuotingWriter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        return summarise_stacks(stacks, self._settings.summaries)
