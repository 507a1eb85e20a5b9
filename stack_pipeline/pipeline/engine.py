"""The grouper and the writer that a workspace's settings choose."""

from functools import cached_property
from typing import TYPE_CHECKING

from stack_pipeline.core.records import Usage
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.sharing import Audience
from stack_pipeline.models.files import GROUPING_FILE, file_hash
from stack_pipeline.pipeline.encodings import Encodings, encoding_version
from stack_pipeline.pipeline.groupers.protocol import Grouper
from stack_pipeline.pipeline.writers import Writer
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.lexicon import WORD_WEIGHTS_FILE

if TYPE_CHECKING:
    from stack_pipeline.llm.cases import Judge
    from stack_pipeline.models.embedder import Embedder
    from stack_pipeline.store.sharing.screen import Screen


class Engine:
    """A grouper and a writer with one budget. Each is imported and loaded when it is first used."""

    def __init__(self, workspace: Workspace, max_cost: float | None = None) -> None:
        self.usage = Usage()
        self.workspace = workspace
        self.encodings = Encodings(workspace)
        self._max_cost = max_cost

    @cached_property
    def grouper(self) -> Grouper:
        settings = self.workspace.settings
        if not settings.uses_embeddings:
            from stack_pipeline.pipeline.groupers.rules import RulesGrouper

            return RulesGrouper(settings)
        from stack_pipeline.pipeline.groupers.local import LocalGrouper

        if not settings.llm_groups:
            return LocalGrouper(settings, self.encodings)
        from stack_pipeline.pipeline.groupers.claude import ClaudeGrouper
        from stack_pipeline.pipeline.writers import QuotingWriter

        return ClaudeGrouper(
            self.judge,
            LocalGrouper(settings, self.encodings),
            QuotingWriter(settings, self.encodings),
            self.screen,
        )

    @cached_property
    def writer(self) -> Writer:
        from stack_pipeline.pipeline.writers import QuotingWriter

        settings = self.workspace.settings
        if not settings.llm_summarises:
            return QuotingWriter(settings, self.encodings)
        from stack_pipeline.llm.summary_writer import LLMWriter, StackScreen

        screen = StackScreen(self.workspace.database, self.screen)
        return LLMWriter(
            self.judge, QuotingWriter(settings, self.encodings).summarise, settings, screen
        )

    @cached_property
    def screen(self) -> "Screen":
        """What the language model may see."""
        from stack_pipeline.store.sharing.screen import Screen

        owner = self.workspace.settings.sharing
        with self.workspace.database.read() as connection:
            return Screen(connection, owner, [Audience.called("model", owner)])

    @cached_property
    def judge(self) -> "Judge":
        """The way to the language model. It raises if there is no key."""
        from stack_pipeline.llm.cases import Judge
        from stack_pipeline.llm.gateway import Gateway
        from stack_pipeline.llm.servers import server_for

        server_for("grouping", self.workspace.settings).key()
        gateway = Gateway(self.workspace, self._max_cost)
        self.usage = gateway.usage
        return Judge(gateway)


def embedder_for(settings: Settings) -> "Embedder | None":
    if not settings.uses_embeddings:
        return None
    from stack_pipeline.models.embedder import load_embedder

    return load_embedder(settings.embedding)


def grouper_version(settings: Settings, stage: str) -> object:
    """The weights and settings that change the grouper's answers for a stage."""
    by_claude = settings.claude.affecting(stage) if settings.llm_groups else None
    local = settings.uses_embeddings and (file_hash(GROUPING_FILE), encoding_version(settings))
    return local, by_claude


def writer_version(settings: Settings) -> object:
    """The weights and settings that change the writer's answers."""
    by_claude = settings.claude.affecting("summaries") if settings.llm_summarises else None
    return encoding_version(settings), file_hash(WORD_WEIGHTS_FILE), by_claude
