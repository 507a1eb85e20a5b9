"""The grouper and the writer that a workspace's settings choose."""

from collections.abc import Collection
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from stack_pipeline.analysis.points.claims import CLAIMS_FILE
from stack_pipeline.core.records import Usage
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.sharing import Audience
from stack_pipeline.models.files import GROUPING_FILE, file_hash
from stack_pipeline.pipeline.encodings import Encodings, encoding_version
from stack_pipeline.pipeline.groupers.protocol import Grouper
from stack_pipeline.pipeline.writers import QuotingWriter, Writer
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.lexicon import WORD_WEIGHTS_FILE

if TYPE_CHECKING:
    from stack_pipeline.llm.cases import Judge
    from stack_pipeline.models.embedder import Embedder
    from stack_pipeline.store.sharing.screen import Screen


class Engine:
    """A grouper and a writer with one budget. Each is imported and loaded when it is first used."""

    def __init__(
        self, workspace: Workspace, max_cost: float | None = None, rewrites: bool = False
    ) -> None:
        self.rewrites = rewrites  # whether what a language model has written is done again
        self.usage = Usage()
        self.workspace = workspace
        self.encodings = Encodings(workspace)
        self._max_cost = max_cost

    @cached_property
    def grouper(self) -> Grouper:
        """The grouper that sends nothing anywhere."""
        settings = self.workspace.settings
        if not settings.uses_embeddings:
            from stack_pipeline.pipeline.groupers.rules import RulesGrouper

            return RulesGrouper(settings)
        from stack_pipeline.pipeline.groupers.local import LocalGrouper

        return LocalGrouper(settings, self.encodings)

    def grouper_on(self, day: date) -> Grouper:
        """Return the grouper, with a language model's review on a day that has one."""
        settings = self.workspace.settings
        if not (settings.llm_groups or (settings.uses_embeddings and settings.llm_summarises(day))):
            return self.grouper
        from stack_pipeline.pipeline.groupers.reviewed import ReviewedGrouper

        titler = QuotingWriter(settings, self.encodings)
        return ReviewedGrouper(self.judge, self.grouper, titler, self.screen)

    def writer(self, days: Period, redone: Collection[str] | None = None) -> Writer:
        """Return a writer to give these days to in turn, of all stacks or only of `redone`."""
        settings = self.workspace.settings
        offline = QuotingWriter(settings, self.encodings)
        if not settings.llm_summarises(days.last):
            return offline
        from stack_pipeline.llm.stack_history import StackHistory
        from stack_pipeline.llm.summary_writer import LLMWriter

        history = StackHistory(self.workspace.database, self.screen, days, redone)
        return LLMWriter(self.judge, offline.summarise, history, self.rewrites)

    @cached_property
    def screen(self) -> "Screen":
        """What the language model may see."""
        from stack_pipeline.store.sharing.screen import Screen

        owner = self.workspace.settings.sharing
        with self.workspace.database.read() as connection:
            return Screen(connection, owner, [Audience.called("model", owner)])

    @cached_property
    def judge(self) -> "Judge":
        """The way to the language model.

        For a writer alone, only the run's own cap is an error: after any other, such as a bad key
        or the daily cap, the offline result stands until a later run.
        """
        from stack_pipeline.llm.cases import Judge
        from stack_pipeline.llm.gateway import Gateway
        from stack_pipeline.llm.gateway.budget import RunLimitError
        from stack_pipeline.llm.servers import server_for

        gateway = Gateway(self.workspace, self._max_cost)
        self.usage = gateway.usage
        if not self.workspace.settings.llm_groups:
            return Judge(gateway, stops_on=(RunLimitError,))
        server_for("grouping", self.workspace.settings).key()
        return Judge(gateway)


def embedder_for(settings: Settings) -> "Embedder | None":
    if not settings.uses_embeddings:
        return None
    from stack_pipeline.models.embedder import load_embedder

    return load_embedder(settings.embedding)


def grouper_version(settings: Settings, stage: str) -> object:
    """The weights and settings that change the grouper's answers for a stage."""
    review = None
    if settings.llm_groups:
        writer = settings.writer
        model = writer.model if writer.provider == "openai" else settings.claude.grouping_model
        review = model, settings.claude.affecting(stage)
    local = settings.uses_embeddings and (file_hash(GROUPING_FILE), encoding_version(settings))
    return local, review


def writer_version(settings: Settings) -> object:
    """The weights and settings that change the offline writer's answers.

    A language model is not among them: what one has written is kept when another is chosen.
    """
    return encoding_version(settings), file_hash(WORD_WEIGHTS_FILE), file_hash(CLAIMS_FILE)
