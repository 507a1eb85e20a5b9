"""All that the commands print. Chat text never reaches the terminal as control codes."""

import json
import re
import sys
from datetime import UTC, date, datetime

import typer

from stack_pipeline.core.errors import InputError, StacksError

# C0 and C1 codes but for tab and line feed, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_RAW_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say_json(value: object) -> None:
    print(to_json(value, indent=2))


def to_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=_iso)
    return _RAW_IN_JSON.sub(lambda raw: f"\\u{ord(raw.group()):04x}", text)


def confirm(question: str, yes: bool) -> None:
    """Raise unless the user agrees, at the prompt or with --yes."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"{question} Add --yes to agree.")
    if not typer.confirm(printable(question), err=True):
        raise StacksError("cancelled")


def _iso(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} is not JSON")
