"""The local grouper drafts, and Claude reviews what it is unsure of."""

from collections.abc import Mapping, Sequence

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Placement,
    Transcript,
    UnitsOfDay,
)
from stack_pipeline.models.llm.cases import Judge
from stack_pipeline.pipeline.groupers.claude.draft import Draft
from stack_pipeline.pipeline.groupers.claude.linking import review_links
from stack_pipeline.pipeline.groupers.claude.pairing import review_pairs
from stack_pipeline.pipeline.groupers.claude.placing import review_placements
from stack_pipeline.pipeline.groupers.claude.splitting import review_subjects
from stack_pipeline.pipeline.groupers.protocol import ExtendProfile, Grouper
from stack_pipeline.pipeline.writers.protocol import Writer


class ClaudeGrouper:
    def __init__(self, judge: Judge, local: Grouper, titler: Writer) -> None:
        self._local = local
        self._judge = judge
        self._titler = titler

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        links = {link.key: link for link in self._local.validate(transcripts)}
        drafts = [Draft(transcript, links) for transcript in transcripts]
        review_links(drafts, self._judge)
        review_pairs(drafts, self._judge)
        return [link for draft in drafts for link in draft.links.values()]

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        placements = review_placements(day, self._local.assign(day), self._judge, self._titler)
        return review_subjects(day, placements, self._judge)

    def profiler(self, day: UnitsOfDay) -> ExtendProfile:
        return self._local.profiler(day)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        return self._local.boundaries(transcript, stack_of)
