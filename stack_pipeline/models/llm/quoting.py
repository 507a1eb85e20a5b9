"""Chat text as data in a prompt: always one quoted line, which cannot open or close a tag."""

import json
import re

from stack_pipeline.core.records import Message
from stack_pipeline.core.text import shorten

_NAME_CHARACTERS = 80
# What JSON leaves raw, but a reader could take for a tag, a line break or nothing at all.
_STRUCTURAL = re.compile("[<\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def quote(text: str, limit: int | None = None) -> str:
    """The text as a JSON string. A cut is stated after the closing quote."""
    kept = text[:limit]
    quoted = _STRUCTURAL.sub(_escaped, json.dumps(kept, ensure_ascii=False))
    return quoted if kept == text else f"{quoted} [{len(text) - len(kept)} characters cut]"


def quote_name(name: str) -> str:
    return quote(name, _NAME_CHARACTERS)


def message_line(label: object, message: Message, limit: int) -> str:
    """For example `12 "Ann": "Ship it"`. Replies cite the label, never a message's own id."""
    return f"{label} {quote_name(message.author)}: {quote(message.content, limit)}"


def left_out(count: int) -> str:
    return f"[{count} left out]"


def plain_line(written: str, limit: int) -> str:
    """Claude's own text as one short printable line; empty if it has no letter or digit."""
    line = shorten(_CONTROL.sub(" ", written), limit)
    return line if any(map(str.isalnum, line)) else ""


def _escaped(match: re.Match[str]) -> str:
    return "\\u003c" if match.group() == "<" else json.dumps(match.group())[1:-1]
