"""CSV, TSV, JSON and JSON lines with the usual field names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from stack_pipeline.sources.fields import at, label
from stack_pipeline.sources.files import File
from stack_pipeline.sources.json_stream import EACH, find
from stack_pipeline.sources.post import UNKNOWN_AUTHOR, Items, Post, SetAside
from stack_pipeline.sources.source import Export, Source
from stack_pipeline.sources.tables import SURPLUS, find_table
from stack_pipeline.sources.times import date_parts, infer_date_order, parse_time

Records = Callable[[], Iterable[tuple[str, Any]]]  # each after its place; called for each pass

DEFAULT_CONVERSATION = "chat"
# Each field's names, the preferred first. Case, spaces and punctuation do not count.
NAMES = {
    "id": "id message_id msg_id uuid",
    "created_at": "created_at timestamp datetime date_time sent_at date_sent posted_at created "
    "create_time ts date time",
    "clock": "time",
    "content": "content markdown_content text message body msg message_text comment",
    "author": "display_name author author_name sender_name user_name sender user from speaker "
    "nick nickname name author_id user_id sender_id role",
    "conversation_id": "conversation_id channel_id chat_id room_id",
    "conversation_name": "conversation_name channel_name chat_name room_name conversation channel "
    "chat room stream",
    "thread_root_id": "thread_root_id root_id",
    "thread_id": "thread_id thread thread_ts",
    "thread_title": "thread_title thread_name",
    "reply_to": "reply_to reply_to_id in_reply_to in_reply_to_id reply_to_message_id parent_id",
    "edited_at": "edited_at edited_timestamp edited updated_at",
    "url": "url permalink link",
    "is_bot": "is_bot bot",
    "deleted": "deleted is_deleted deleted_at",
}
_NESTED_NAMES = ("display_name", "displayName", "nickname", "name", "username", "id")
_LISTS = ("messages", "data", "records", "items", "rows", "results")
_YES = ("true", "yes", "1", "t", "y")


def recognise(source: Source) -> Export | None:
    if source.outline is not None:
        records = _json_records(source.file, source.outline)
    else:
        table = find_table(source.file, source.head, _is_header)
        records = table.rows if table else None
    return Export(read(records, source.file, source.date_order)) if records else None


def _is_header(names: Sequence[str]) -> bool:
    columns = _columns(tuple(names))
    return "content" in columns and bool(columns.keys() & {"created_at", "author", "id"})


def _json_records(file: File, outline: Any) -> Records | None:
    """The file's records, if it is a list of them, holds such a list, or has one on each line."""
    path: tuple[str, ...] = ()
    if isinstance(outline, list):
        path = (EACH,)
    elif not _is_header(list(outline)):
        lists = [name for name, value in outline.items() if isinstance(value, list)]
        likely = [name for name in lists if name.lower() in _LISTS]
        likely += [
            n for n in lists if any(isinstance(r, dict) and _is_header(list(r)) for r in outline[n])
        ]
        path = (likely[0], EACH) if likely else ()

    def records() -> Iterator[tuple[str, Any]]:
        for number, record in enumerate(_flattened(find(file, *path), outline), start=1):
            yield f"record {number}", record

    for _, (_, record) in zip(range(100), records(), strict=False):
        if isinstance(record, dict) and _is_header(list(record)):
            return records
    return None


def read(records: Records, source: object, date_order: str | None) -> Items:
    def values(field: str) -> Iterator[Any]:
        return (_fields(r).get(field) for _, r in records() if isinstance(r, Mapping))

    @cache
    def order() -> str:
        dates = filter(None, map(date_parts, values("created_at")))
        return infer_date_order(dates, source, date_order, in_sequence=False)

    has_ids = any(map(label, values("id")))
    for place, record in records():
        if not isinstance(record, Mapping):
            yield SetAside(place, "not a record with named fields", record)
            continue
        fields = _fields(record)
        post = "more cells than the header has" if SURPLUS in record else _post(fields, order)
        if isinstance(post, Post) and has_ids and post.id_scope == "moment":
            post = "no id, though other records have one"
        if isinstance(post, str):
            yield SetAside(
                place, post, record, _name(fields.get("author")), _conversation(fields)[0]
            )
        else:
            yield post


def _post(fields: dict[str, Any], order: Callable[[], str]) -> Post | str:
    """The record's message, or the reason why it has none."""
    stamp = fields.get("created_at")
    if not label(stamp):
        return "no time (created_at)"
    clock = fields.get("clock")
    if isinstance(clock, str) and ":" in clock and ":" not in str(stamp):
        stamp = f"{stamp} {clock}"
    if not (created_at := parse_time(stamp, order)):
        return f"unreadable time (created_at) {str(stamp)[:40]!r}"
    deleted = fields.get("deleted")
    is_deleted = bool(deleted and (_is_yes(deleted) or parse_time(deleted, order)))
    content = fields.get("content")
    if not is_deleted and ("content" not in fields or isinstance(content, dict | list)):
        return "no text (content)"
    conversation_id, conversation_name = _conversation(fields)
    own_id = label(fields.get("id"))
    root = _reference(fields.get("thread_root_id"), own_id)
    thread = root or _reference(fields.get("thread_id"), own_id)
    edited = fields.get("edited_at")
    edited_at = (created_at if _is_yes(edited) else parse_time(edited, order)) if edited else None
    return Post(
        id=own_id,
        id_scope="local" if own_id else "moment",
        created_at=created_at,
        author=_name(fields.get("author")) or UNKNOWN_AUTHOR,
        content="" if content is None else str(content),
        conversation_id=conversation_id,
        conversation_name=conversation_name,
        thread_id=thread or None,
        # A thread's label that equals a message's id names it, unless small numbers met by chance.
        names_root=bool(root or (thread and not (thread.isdigit() and len(thread) < 7))),
        reply_to=_reference(fields.get("reply_to"), own_id) or None,
        thread_title=label(fields.get("thread_title")) or None,
        edited_at=edited_at,
        url=label(fields.get("url")) or None,
        is_bot=_is_yes(fields.get("is_bot") or at(fields, "author", "is_bot")),
        kind="deletion" if is_deleted else "message",
    )


def _reference(value: object, own_id: str) -> str:
    """pandas writes a column of whole numbers as 12.0 if some of its cells are empty."""
    named = label(value)
    return named.removesuffix(".0") if own_id.isdigit() else named


def _flattened(records: Iterable[Any], outline: Any) -> Iterator[Any]:
    """A conversation that lists its messages gives them its name and id."""
    top = _inherited(outline) if isinstance(outline, dict) and "messages" in outline else {}
    for record in records:
        if not isinstance(record, dict):
            yield record
        elif isinstance(record.get("messages"), list) and not _is_header(list(record)):
            shared = _inherited(record)
            yield from (shared | r if isinstance(r, dict) else r for r in record["messages"])
        else:
            yield top | record if top and not any(_fields(record).get(f) for f in top) else record


def _inherited(conversation: dict[str, Any]) -> dict[str, Any]:
    fields = _fields(conversation)
    name = fields.get("conversation_name") or conversation.get("title") or conversation.get("name")
    found = {
        "conversation_id": fields.get("conversation_id") or fields.get("id"),
        "conversation_name": name,
    }
    return {field: value for field, value in found.items() if value}


def _conversation(fields: dict[str, Any]) -> tuple[str, str]:
    named = fields.get("conversation_name")
    own_id = label(fields.get("conversation_id"))
    if not own_id and isinstance(named, Mapping):
        own_id = label(named.get("id"))
    name = _name(named) or own_id or DEFAULT_CONVERSATION
    return own_id or name, name


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    fields = {}
    for field, names in _columns(tuple(record)).items():
        for name in names:
            value = fields[field] = record[name]
            if value is not None and value != "":
                break
    return fields


@lru_cache(maxsize=256)
def _columns(names: tuple[str, ...]) -> dict[str, list[str]]:
    plain = {_plain(name): name for name in reversed(names)}
    found = {
        field: [plain[alias] for alias in aliases.replace("_", "").split() if alias in plain]
        for field, aliases in NAMES.items()
    }
    return {field: names for field, names in found.items() if names}


def _plain(name: object) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)).lower())


def _name(value: object) -> str:
    if isinstance(value, dict):
        return next(filter(None, (label(value.get(name)) for name in _NESTED_NAMES)), "")
    return label(value)


def _is_yes(value: object) -> bool:
    return bool(value) and str(value).strip().lower() in _YES
