"""Reads CSV, TSV, JSON and JSON lines with the usual field names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache, partial
from itertools import islice
from typing import Any

from stack_pipeline.core.post import (
    UNKNOWN_AUTHOR,
    Items,
    Misreading,
    Place,
    Post,
    SetAside,
    with_attachments,
)
from stack_pipeline.ingest.formats.generic.names import (
    LISTED,
    NO_VALUE,
    are_message_fields,
    fields_of,
    name_in,
    stated_privacy,
    unknown_fields,
)
from stack_pipeline.ingest.formats.generic.nesting import is_message, json_records
from stack_pipeline.ingest.formats.generic.people import people_beside
from stack_pipeline.ingest.parsing.fields import at, first, has, label, total
from stack_pipeline.ingest.parsing.tables import MISALIGNED, SURPLUS, find_table
from stack_pipeline.ingest.parsing.times import date_parts, infer_date_order, parse_time
from stack_pipeline.ingest.source import Export, Source

Records = Callable[[], Iterable[tuple[str, Any]]]  # each after its place; called for each pass

DEFAULT_CONVERSATION = "chat"
_NO_CONTENT = "no text (content)"
_FILE_NAMES = ("fileName", "filename", "file_name", "name", "url")
_NO_FILES = ("", "[]", "false", "no", "f", "n")
_YES = ("true", "yes", "1", "t", "y")
_ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+\d\d")  # what a spreadsheet leaves of a long id
_COUNT = re.compile(r"(\d{1,9})(?:[.,]0+)?")
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?$")
_MESSAGE_WITHIN_RECORDS = 100


def recognise(source: Source) -> Export | None:
    records: Records
    if source.outline is not None:
        records = partial(
            json_records,
            source.file,
            source.outline,
            source.neighbours.once(people_beside, source.file.path.parent),
        )
        sample = [one for _, one in islice(records(), _MESSAGE_WITHIN_RECORDS)]
        is_dated = any(is_message(one) and "created_at" in fields_of(one) for one in sample)
        if not is_dated and has(unknown := first(source.outline, "messages")):
            # It is some app's export, so a table beside it is an upload and not the chat.
            refusal = (
                "its messages have no time (created_at) or no text (content) under a known name, "
                f"only {', '.join(list(unknown)[:8])[:200]}; rename those fields"
            )
            return Export(iter(()), r".*\.[ct]sv", refusal=refusal)
        if not any(map(is_message, sample)):
            return None
    elif table := find_table(source.file, source.head, are_message_fields):
        records = table.rows
    else:
        return None
    return Export(read(records, source.file, source.date_order))


def read(records: Records, source: object, date_order: str | None) -> Items:
    """Yield a post or a set-aside record for each record. `source` names it in errors."""

    def values(field: str) -> Iterator[Any]:
        return (fields_of(r).get(field) for _, r in records() if isinstance(r, Mapping))

    @cache
    def order() -> str:
        dates = filter(None, map(date_parts, values("created_at")))
        return infer_date_order(dates, source, date_order, in_sequence=False)

    has_ids = any(map(_id, values("id")))
    for place, record in records():
        if not isinstance(record, Mapping):
            yield SetAside(place, "not a record with named fields", record)
            continue
        fields = fields_of(record)
        yield from _place(fields, is_aligned=SURPLUS not in record)
        post = MISALIGNED if SURPLUS in record else _post(fields, order)
        if isinstance(post, Post) and has_ids and post.id_scope == "moment":
            post = "no id, though other records have one"
        if isinstance(post, str):
            own = {name: value for name, value in record.items() if name != LISTED}
            whose = _author(fields), _conversation(fields)[0]
            unread = unknown_fields(record) if post == _NO_CONTENT else ()
            yield SetAside(place, post, own, *whose, unread=unread)
        else:
            post.unread = unknown_fields(record) if post.is_blank else ()
            yield post


def _place(fields: dict[str, Any], is_aligned: bool) -> Iterator[Place]:
    """Yield the privacy that a record states for its conversation, even if it is no message."""
    if (is_private := stated_privacy(fields)) is None or not is_aligned:
        return
    own_id, name = _conversation(fields)
    # All files that name no conversation share one, so none of them can open it for the others.
    if is_private or own_id != DEFAULT_CONVERSATION:
        yield Place(own_id, is_private, name)


def _post(fields: dict[str, Any], order: Callable[[], str]) -> Post | str:
    """Return the record's message, or the reason why it has none."""
    stamp = fields.get("created_at")
    if not label(stamp):
        return "no time (created_at)"
    if not (created_at := _time(stamp, fields.get("clock"), order)):
        return f"unreadable time (created_at) {str(stamp)[:40]!r}"
    deleted = fields.get("deleted")
    is_deleted = bool(deleted and (_is_yes(deleted) or parse_time(deleted, order)))
    content = fields.get("content")
    if not is_deleted and ("content" not in fields or isinstance(content, dict | list)):
        return _NO_CONTENT
    conversation_id, conversation_name = _conversation(fields)
    own_id = _id(fields.get("id"))
    root = _reference(fields.get("thread_root_id"), own_id)
    thread = root or _reference(fields.get("thread_id"), own_id)
    written, author = "" if content is None else str(content), _author(fields)
    text = written or with_attachments("", _file_names(fields.get("files")))
    unlisted = name_in(fields.get("author"))
    parent = fields.get("reply_to") or at(fields, "listed", "answers")
    return Post(
        id=own_id,
        id_scope="local" if own_id else "moment",
        created_at=created_at,
        author=author or UNKNOWN_AUTHOR,
        content=text,
        conversation_id=conversation_id,
        conversation_name=conversation_name,
        thread_id=thread or None,
        # A thread's label that equals a message's id names it, unless small numbers met by chance.
        names_root=bool(root or (thread and not (thread.isdigit() and len(thread) < 7))),
        reply_to=_reference(parent, own_id) or None,
        thread_title=label(fields.get("thread_title")) or None,
        edited_at=_edit_time(fields, created_at, order),
        url=label(fields.get("url")) or None,
        is_bot=_is_yes(fields.get("is_bot") or at(fields, "author", "is_bot")),
        author_id=_author_id(fields),
        reactions=_reactions(fields.get("reactions")),
        kind="deletion" if is_deleted else "message",
        formerly=Misreading(unlisted, written) if (author, text) != (unlisted, written) else None,
    )


def _file_names(files: object) -> list[str]:
    """Name attached files, which are given by name or address, by themselves or in objects."""
    names = []
    for one in files if isinstance(files, list) else [files]:
        name = next(filter(None, (label(one, key) for key in _FILE_NAMES)), label(one))
        count = _COUNT.fullmatch(name)
        if count or _is_yes(name):  # The column says only that there are some, or how many.
            names += [""] * (not count or int(count[1]) > 0)
        elif name not in NO_VALUE and name.lower() not in _NO_FILES:
            names.append(name.partition("?")[0].rpartition("/")[2])
    return names


def _author(fields: dict[str, Any]) -> str:
    """Return the name that the record gives, or if that is only an id, the one in a table."""
    own, listed = name_in(fields.get("author")), fields.get("listed")
    return label(listed, "name") if listed and own in ("", label(listed, "id")) else own


def _time(stamp: object, clock: object, order: Callable[[], str]) -> datetime | None:
    """Parse a time, whose time of day may be in a column of its own."""
    if clock and clock != stamp and isinstance(clock, str) and isinstance(stamp, str):
        day = _MIDNIGHT.sub("", stamp.strip())
        if ":" not in day and (":" in clock or not day.isdigit()):
            return parse_time(f"{day} {clock}", order) or parse_time(clock, order)
    return parse_time(stamp, order)


def _edit_time(
    fields: dict[str, Any], created_at: datetime, order: Callable[[], str]
) -> datetime | None:
    if edited := fields.get("edited_at"):
        return created_at if _is_yes(edited) else parse_time(edited, order)
    updated_at = parse_time(fields["updated_at"], order) if fields.get("updated_at") else None
    return None if updated_at == created_at else updated_at


def _reactions(value: object) -> int | None:
    """Count reactions given as a total, as a list, or as counts by emoji."""
    if isinstance(value, dict):
        return sum(_reactions(tally) or 0 for tally in value.values() if not has(tally))
    if isinstance(value, list):
        return total(value)
    number = _COUNT.fullmatch(label(value))
    return int(number[1]) if number else None


def _id(value: object) -> str:
    named = label(value)
    return "" if "+" in named and _ROUNDED.fullmatch(named) else named


def _reference(value: object, own_id: str) -> str:
    """Return the id that a cell refers to. pandas may have written 12 as 12.0."""
    if value is None or (named := _id(value)) in NO_VALUE:
        return ""
    return named.removesuffix(".0") if own_id.isdigit() else named


def _author_id(fields: dict[str, Any]) -> str | None:
    """Return the author id unchanged, so that a record can name an app's account: slack-U123."""
    given = at(fields, "account", "id"), fields.get("author_id"), at(fields, "listed", "id")
    own_id = next((one for one in map(_id, given) if one and one not in NO_VALUE), "")
    return (own_id.removesuffix(".0") if own_id[:-2].isdigit() else own_id) or None


def _conversation(fields: dict[str, Any]) -> tuple[str, str]:
    named = fields.get("conversation_name")
    own_id = label(fields.get("conversation_id"))
    if not own_id and isinstance(named, Mapping):
        own_id = label(named.get("id"))
    name = name_in(named) or own_id or DEFAULT_CONVERSATION
    return own_id or unicodedata.normalize("NFC", name), name


def _is_yes(value: object) -> bool:
    return bool(value) and str(value).strip().lower() in _YES
