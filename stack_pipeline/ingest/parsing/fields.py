"""Reads JSON of unknown shape. What is missing, or of the wrong type, reads as empty."""

from datetime import datetime
from typing import Any

from stack_pipeline.ingest.parsing.times import parse_time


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


def elements(value: object, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def first(value: object, *path: str) -> Any:
    """Return the first element of a list, or the value itself if it is not a list."""
    found = at(value, *path)
    return next(iter(found), None) if isinstance(found, list) else found


def total(value: object, *path: str) -> int:
    """Sum the `count` of each element of a list, such as reactions. A missing count is 1."""
    counts = (at(tally, "count") for tally in elements(value, *path))
    return sum(count if type(count) is int and 0 <= count < 10**6 else 1 for count in counts)
