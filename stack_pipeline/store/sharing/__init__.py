"""Applies the rule of `core.sharing`, and the masking of secrets, to a workspace's data."""

from stack_pipeline.store.sharing.view import seen_by

__all__ = ["seen_by"]
