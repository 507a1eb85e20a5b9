"""Decide: a dialogue that asks for the user's own approach, then sets it beside the archive."""

from stack_pipeline.services.decide.routing import StatedKind
from stack_pipeline.services.decide.turns import (
    Change,
    Reply,
    change,
    decide,
    default_user,
    reply_json,
)

__all__ = ["Change", "Reply", "StatedKind", "change", "decide", "default_user", "reply_json"]
