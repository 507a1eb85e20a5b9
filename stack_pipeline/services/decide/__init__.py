"""Decide: a dialogue that asks for the user's own approach, then sets it beside the archive."""

from stack_pipeline.services.decide.turns import Reply, decide, default_user, reply_json

__all__ = ["Reply", "decide", "default_user", "reply_json"]
