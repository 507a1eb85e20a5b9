"""Dagster's entry point. It serves the workspace that `$STACKS_WORKSPACE` names, or the default."""

from stack_pipeline.orchestration.build import build_definitions
from stack_pipeline.workspace import Workspace

__all__ = ["defs"]

defs = build_definitions(Workspace())
