"""Reads JSON of unknown shape. What is missing, or of the wrong type, reads as empty."""

import re
import unicodedata
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

from stack_pipeline.ingest.parsing.times import parse_time

_FIELDS_NAMED, _LONGEST_NAME = 4, 40


def at(value: object, *path: str) -> Any:
    """Return the value at a path of keys, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def has(value: object, *names: str) -> bool:
    return isinstance(value, dict) and all(name in value for name in names)


def text(value: object, *path: str) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def label(value: object, *path: str) -> str:
    """Return an id or a name as a string, even if the file writes it as a number."""
    found = at(value, *path) if path else value
    if type(found) is str:
        return found.strip()
    if found is None or isinstance(found, bool | dict | list) or found != found:
        return ""
    return str(int(found) if isinstance(found, float) and found.is_integer() else found)


def time(value: object, *path: str) -> datetime | None:
    return parse_time(at(value, *path))


def seconds(moment: datetime | None) -> float:
    """Return a number by which times sort, whether they have a zone, lack one or are missing."""
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else 0


def elements(value: object, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def first(value: object, *path: str) -> Any:
    """Return the first element of a list, or the value itself if it is not a list."""
    found = at(value, *path)
    return next(iter(found), None) if isinstance(found, list) else found


def total(value: object, *path: str) -> int:
    """Sum the `count` of each element of a list, such as reactions. A missing count is 1."""
    counts = (label(tally, "count") for tally in elements(value, *path))
    return sum(int(count) if count.isdecimal() and len(count) < 7 else 1 for count in counts)


def plain_name(name: object) -> str:
    """Return the name of a field or column without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).lower())


def other_fields(record: object, known: Container[str] = ()) -> tuple[str, ...]:
    """Name the fields of a record that hold a value and are not `known`, as paths with dots.

    `known` has paths too. The fields with the most words come first, and only a few are named.
    """
    words: dict[str, int] = {}
    waiting = [("", record)]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict):
            inner = ((f"{path}.{str(key)[:_LONGEST_NAME]}", one) for key, one in value.items())
            waiting += reversed([pair for pair in inner if pair[0][1:] not in known])
        elif isinstance(value, list):
            waiting += [(path, one) for one in reversed(value)]
        elif path and (shown := label(value)):
            words[path[1:]] = max(words.get(path[1:], 0), len(shown.split()))
    return tuple(sorted(words, key=lambda path: -words[path])[:_FIELDS_NAMED])
