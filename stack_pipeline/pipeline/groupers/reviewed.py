"""The local grouper, and then a language model's reviews of it.

A writer takes apart the units and the stacks that hold several subjects. With `--engine claude` it
also chooses among the likeliest stacks for a unit, which is the dearest review.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Placement,
    Transcript,
    Unit,
    UnitsOfDay,
)
from stack_pipeline.llm.cases import Judge
from stack_pipeline.llm.tasks.links import review_links
from stack_pipeline.llm.tasks.placements import review_placements
from stack_pipeline.llm.tasks.review import Draft, visible_day
from stack_pipeline.llm.tasks.subjects import review_subjects
from stack_pipeline.pipeline.groupers.protocol import Grouper
from stack_pipeline.pipeline.writers import Writer
from stack_pipeline.store.sharing.screen import Screen


class ReviewedGrouper:
    """The model gets only the messages that `screen` shows. The others keep the local result."""

    def __init__(self, judge: Judge, local: Grouper, titler: Writer, screen: Screen) -> None:
        self._screen = screen
        self._local = local
        self._judge = judge
        self._titler = titler

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        links = {link.key: link for link in self._local.validate(transcripts)}
        shown = self._screen.shown
        parts = (
            replace(t, context=shown(t.context), messages=shown(t.messages)) for t in transcripts
        )
        drafts = [Draft(part, links) for part in parts if part.messages]
        review_links(drafts, self._judge)
        links |= {link.key: link for draft in drafts for link in draft.links.values()}
        return list(links.values())

    def profile(self, unit: Unit) -> bytes:
        return self._local.profile(unit)

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        placed, shown = self._local.assign(day), visible_day(day, self._screen)
        if self._judge.gateway.settings.llm_groups:
            placed = review_placements(shown, placed, self._judge, self._titler.summarise)
        return review_subjects(shown, placed, self._judge)

    def merge_profiles(self, previous: bytes, units: Sequence[Unit]) -> bytes:
        return self._local.merge_profiles(previous, units)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        return self._local.boundaries(transcript, stack_of)
