"""Finds the messages in JSON: one on each line, in a list, or in lists by conversation."""

from collections.abc import Iterator
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.ingest.formats.generic.names import (
    are_message_fields,
    fields_of,
    stated_privacy,
)
from stack_pipeline.ingest.formats.generic.people import (
    TABLES,
    People,
    people_in,
    tables_of,
    with_listed_author,
)
from stack_pipeline.ingest.parsing.fields import elements, first, has
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find

_USUAL_LISTS = ("messages", "data", "records", "items", "rows", "results")
_REPLIES = ("replies", "children")
_INHERITED = ("conversation_id", "conversation_name", "thread_root_id", "thread_id")
_VISIBILITY = "conversation_visibility"


def json_records(file: File, outline: Any, people: People) -> Iterator[tuple[str, Any]]:
    """Yield each record's place and value. `outline` is the file's first value, cut short.

    `people` names the authors that the file's own tables do not.
    """
    path: list[str] = []
    shared: dict[str, Any] = {}
    is_lines = file.path.suffix.lower() in (".jsonl", ".ndjson")
    # Follow the only way down, so that a long list is read one record at a time.
    while not is_lines and len(inner := _container_keys(outline)) == 1:
        shared |= _conversation(outline) | _visibility(outline, shared)
        for table in filter(outline.get, TABLES):
            people = people | people_in(next(find(file, *path, table), None))
        path, outline = [*path, *inner], outline[inner[0]]
    values = find(file, *path, EACH) if isinstance(outline, list) else find(file, *path)
    records = (record for value in values for record in _unnested(value, shared, people))
    return ((f"record {number}", record) for number, record in enumerate(records, start=1))


def with_visibility(records: list[dict[str, Any]], holder: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the records, each with the privacy that the object around them states."""
    stated = _visibility(holder, {})
    return [record | stated for record in records]


def is_message(value: object) -> bool:
    """Check whether a value is a message, and not a conversation that lists messages."""
    if not isinstance(value, dict) or not are_message_fields(tuple(value)):
        return False
    return "messages" not in value or not is_message(first(value, "messages"))


def _unnested(value: Any, shared: dict[str, Any], people: People) -> Iterator[Any]:
    names = _container_keys(value)
    # With a time and an author, it is a message that lacks its text, whatever else it holds.
    if not names or (names != ["messages"] and has(fields_of(value), "created_at", "author")):
        inherits = shared and isinstance(value, dict) and not any(map(fields_of(value).get, shared))
        if inherits:
            value = shared | value
        if shared.get(_VISIBILITY) == "private" and isinstance(value, dict):
            value = value | {_VISIBILITY: "private"}  # even if it names its own conversation
        yield from (with_listed_author(record, people) for record in _with_replies(value))
        return
    people = people | own_people if (own_people := tables_of(value)) else people
    for name in names:
        is_list = isinstance(value[name], list)
        # Lists side by side are conversations, named by their keys.
        own = {"conversation_name": name} if is_list and len(names) > 1 else _conversation(value)
        own |= _visibility(value, shared)
        for inner in value[name] if is_list else [value[name]]:
            yield from _unnested(inner, shared | own, people)


def _with_replies(record: Any) -> Iterator[Any]:
    """Yield a record, then the replies listed in it as messages of its thread."""
    lists = [n for n in record if n.lower().endswith(_REPLIES)] if isinstance(record, dict) else []
    replies = [reply for name in lists for reply in elements(record, name) if is_message(reply)]
    if not replies:
        yield record
        return
    fields = fields_of(record)
    shared = {name: fields[name] for name in _INHERITED if fields.get(name)}
    if not shared.keys() & {"thread_root_id", "thread_id"}:
        shared["thread_id"] = fields.get("id") or digest(fields.get("created_at"))
    yield _inheriting(record, shared)
    for reply in replies:
        yield from _with_replies(_inheriting(reply, shared))


def _inheriting(record: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    own = fields_of(record)
    return record | {name: value for name, value in shared.items() if not own.get(name)}


def _container_keys(value: Any) -> list[str]:
    """Return the keys under which an object holds messages. A message itself has none."""
    if not isinstance(value, dict) or is_message(value):
        return []
    if isinstance(value.get("messages"), list):
        return ["messages"]
    found = [
        name
        for name, one in zip(value, map(first, value.values()), strict=True)
        if (is_message(one) and "created_at" in fields_of(one)) or _container_keys(one)
    ]
    usual = [n for n in value if n.lower() in _USUAL_LISTS and isinstance(value[n], list)]
    return found or usual[:1]


def _visibility(holder: dict[str, Any], shared: dict[str, Any]) -> dict[str, Any]:
    """Return the privacy that an object passes on to its messages. Private is never undone."""
    is_private = stated_privacy(fields_of(holder), holder.get("type"))
    if is_private is None or shared.get(_VISIBILITY) == "private":
        return {}
    return {_VISIBILITY: "private" if is_private else "public"}


def _conversation(holder: dict[str, Any]) -> dict[str, Any]:
    """Return the name and id that a conversation passes on to its messages."""
    if "messages" not in holder:
        return {}
    fields = fields_of(holder)
    found = {
        "conversation_id": fields.get("conversation_id") or fields.get("id"),
        "conversation_name": fields.get("conversation_name")
        or holder.get("title")
        or holder.get("name"),
    }
    return {field: value for field, value in found.items() if value}
