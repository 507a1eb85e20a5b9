"""Picks a workspace's engine. Engines are imported late: a run with nothing new needs none."""

from typing import TYPE_CHECKING

from stack_pipeline.analysis.networks.model_version import model_version
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.engines.protocol import Engine
from stack_pipeline.store.workspace import Workspace

if TYPE_CHECKING:
    from stack_pipeline.models.embedding import Embedder


def load_engine(workspace: Workspace, max_cost: float | None = None) -> Engine:
    if workspace.settings.engine == "rules":
        from stack_pipeline.pipeline.engines.rules import RulesEngine

        return RulesEngine(workspace.settings)
    from stack_pipeline.pipeline.engines.local import LocalEngine

    local = LocalEngine(workspace.settings)
    if workspace.settings.engine == "local":
        return local
    from stack_pipeline.pipeline.engines.claude.engine import ClaudeEngine

    return ClaudeEngine(workspace, local, max_cost)


def embedder_for(settings: Settings) -> "Embedder | None":
    if settings.engine == "rules":
        return None
    from stack_pipeline.models.embedding import load_embedder

    return load_embedder(settings.embedding)


def engine_version(settings: Settings, stage: str) -> object:
    """What makes the engine's answers for a stage differ, for the ledger."""
    if settings.engine == "rules":
        return "rules"
    by_claude = settings.claude.affecting(stage) if settings.engine == "claude" else None
    return model_version(settings.embedding), by_claude
