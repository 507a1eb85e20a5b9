"""The Claude engine: the local engine drafts, and Claude reviews and writes."""

from collections.abc import Mapping, Sequence

from stack_pipeline.core.records import (
    Boundary,
    Link,
    Message,
    Placement,
    StackDay,
    Summary,
    Transcript,
    UnitsOfDay,
)
from stack_pipeline.core.settings import Settings
from stack_pipeline.models.llm.gateway import Gateway
from stack_pipeline.models.llm.gateway.credentials import api_key
from stack_pipeline.pipeline.engines.claude.passes.cases import Judge
from stack_pipeline.pipeline.engines.claude.passes.draft import Draft
from stack_pipeline.pipeline.engines.claude.passes.linking import review_links
from stack_pipeline.pipeline.engines.claude.passes.pairing import review_pairs
from stack_pipeline.pipeline.engines.claude.passes.placing import review_placements
from stack_pipeline.pipeline.engines.claude.passes.writing import write_summaries
from stack_pipeline.pipeline.engines.protocol import Engine
from stack_pipeline.store.workspace import Workspace


class ReviewedEngine:
    """An engine whose drafts go before a judge: Claude, or the one that only counts the cost."""

    def __init__(self, settings: Settings, local: Engine, judge: Judge) -> None:
        self.usage = judge.gateway.usage
        self._settings = settings
        self._local = local
        self._judge = judge

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        links = {link.key: link for link in self._local.validate(transcripts)}
        drafts = [Draft(transcript, links) for transcript in transcripts]
        review_links(drafts, self._judge)
        review_pairs(drafts, self._judge)
        return [link for draft in drafts for link in draft.links.values()]

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        return review_placements(day, self._local.assign(day), self._judge)

    def profile(self, previous: bytes, messages: Sequence[Message]) -> bytes:
        return self._local.profile(previous, messages)

    def summarise(self, stacks: Sequence[StackDay]) -> list[Summary]:
        return write_summaries(stacks, self._local, self._judge, self._settings)

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        return self._local.boundaries(transcript, stack_of)


class ClaudeEngine(ReviewedEngine):
    def __init__(self, workspace: Workspace, local: Engine, max_cost: float | None = None) -> None:
        api_key()  # a missing key is reported before any work is done
        super().__init__(workspace.settings, local, Judge(Gateway(workspace, max_cost)))
