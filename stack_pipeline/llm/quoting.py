"""Puts chat text in a prompt as data: always one quoted line, which cannot open or close a tag."""

import json
import re

from stack_pipeline.core.records import Message
from stack_pipeline.text.cleaning import shorten

_NAME_CHARACTERS = 80
_QUOTED_CHARACTERS = 30
# Markdown's, and Zulip's with the line that says whose it is. A > in code is a prompt.
_QUOTATION = re.compile(
    r"^(?:@[^\n]{1,300}(?:said|\)):\n{1,2})?"
    r"(?:(?P<fence>`{3,9})quote\n(?P<fenced>.*?)(?:^(?P=fence)$|\Z)|(?P<marked>(?:^>[^\n]*\n?)+))\n*"
    r"|(?P<code>```.*?(?:```|\Z))",
    re.DOTALL | re.MULTILINE,
)
# What JSON leaves raw, but a reader could take for a tag, a line break or nothing at all.
_STRUCTURAL = re.compile("[<\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def quote(text: str, limit: int | None = None) -> str:
    """Return the text as a JSON string, followed by a note if it was cut to `limit`."""
    kept = text[:limit]
    quoted = _STRUCTURAL.sub(_escaped, json.dumps(kept, ensure_ascii=False))
    return quoted if kept == text else f"{quoted} [{len(text) - len(kept)} characters cut]"


def quote_name(name: str) -> str:
    return quote(name, _NAME_CHARACTERS)


def message_line(label: object, message: Message, limit: int) -> str:
    """Return a line such as `12 "Ann": "Ship it"`. Replies cite the label, and never an id."""
    return (
        f"{label} {quote_name(message.author)}: {quote(shorten_quotations(message.content), limit)}"
    )


def shorten_quotations(content: str) -> str:
    """Cut each quotation in a reply to its start, so that the author's own text has room."""

    def start(found: re.Match[str]) -> str:
        quoted = found["fenced"] or found["marked"] or ""
        return (
            f"> {shorten(quoted.replace('>', ' '), _QUOTED_CHARACTERS)}\n" if quoted else found[0]
        )

    rest = _QUOTATION.sub(lambda found: found["code"] or "", content)
    return _QUOTATION.sub(start, content) if rest.strip() else content


def omission_note(count: int) -> str:
    return f"[{count} left out]"


def clean_model_text(written: str, limit: int) -> str:
    """Return a model's text as one short printable line, or "" if it has no letter or digit."""
    line = shorten(_CONTROL.sub(" ", written), limit)
    return line if any(map(str.isalnum, line)) else ""


def _escaped(match: re.Match[str]) -> str:
    return "\\u003c" if match.group() == "<" else json.dumps(match.group())[1:-1]
