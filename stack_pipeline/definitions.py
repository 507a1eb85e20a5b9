"""Dagster's entry point, and all of the public Python interface."""

from pathlib import Path

from dagster import Definitions

from stack_pipeline.defs.build import build_definitions
from stack_pipeline.store.workspace import Workspace

__all__ = ["definitions_for", "defs"]


def definitions_for(workspace: str | Path) -> Definitions:
    """One workspace's definitions, for a deployment that gives each its own code location."""
    return build_definitions(Workspace(Path(workspace)))


# For the workspace that `$STACKS_WORKSPACE` names, or the default one.
defs = build_definitions(Workspace())
