"""Reads the JSON of the browser extension Teams Chat Exporter. Its ids are Graph's."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.formats.teams.directory import Directory
from stack_pipeline.ingest.parsing.downloads import name_as_saved
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    first,
    has,
    label,
    other_fields,
    text,
    total,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.parsing.layout import format_forward, format_table
from stack_pipeline.ingest.parsing.times import parse_time
from stack_pipeline.ingest.source import Export, Source

_FILE_NAME = re.compile(r"(?:TeamsExport_)?(.+?)(?:_\d{4}-\d\d-\d\d_[\d-]{8})?(?:-PARTIAL)?", re.S)
_CHANNEL = "@thread.tacv2"  # how its id ends
_NO_AUTHOR = ("[forwarded]", "[unknown]")
_ATTACHMENT_FIELDS = {
    f"attachments.{name}"
    for name in ("href", "label", "type", "size", "owner", "dataUrl", "metaText")
}
_ENVELOPE = {
    *("id", "threadId", "author", "timestamp", "messageType", "importance", "mentions"),
    *("avatar", "avatarId", "avatarUrl", "reactions", "replyTo", "edited", "deleted", "system"),
}
_UNSET = ("", "false", "f", "no", "n", "0", "0.0", "null", "none", "na", "n/a", "nan")
_WORD = re.compile(r"\w+")
_ELLIPSIS = re.compile(r"(…|\.\.\.)$")
_CUT_FROM_LENGTH = 100  # A quotation of this length may be cut short without an ellipsis.
_QUOTED_WITHIN_MESSAGES = 200  # of one author, if the quotation is cut short


def recognise(source: Source) -> Export | None:
    directory, file = Directory.of(source.neighbours), source.file
    if not (chat := add_to_directory(file, source.outline, directory)):
        return None
    messages = enumerate(find(file, "messages", EACH), start=1)
    numbered = ((f"record {number}", message) for number, message in messages)
    return Export(read(numbered, *chat, directory), companions_of(file))


def add_to_directory(file: File, outline: Any, directory: Directory) -> tuple[str, str] | None:
    """Return the chat's id and title and note them, or None if this is not the extension's JSON."""
    meta, message = at(outline, "meta"), first(outline, "messages")
    own_id = label(meta, "conversationId")
    is_marked = own_id.startswith(("19:", "48:")) or (has(meta, "title") and has(message, "system"))
    if not (is_marked and has(message, "author", "timestamp")):
        return None
    chat = own_id, label(meta, "title") or title_of(file)
    directory.add_extension_file(file, *chat)
    return chat


def title_of(file: File) -> str:
    """Return the chat's title, from the file's name or, in a zip of many chats, the folder's."""
    name = name_as_saved(file)
    name = file.path.parent.name if name == "messages" else name
    return found[1] if (found := _FILE_NAME.fullmatch(name)) else name


def companions_of(file: File) -> str:
    """Return a pattern for the same chat in the extension's formats for reading."""
    return rf"{re.escape(file.path.stem)}\.(txt|html)"


def read(
    numbered: Iterable[tuple[str, Any]],
    own_id: str,
    title: str,
    directory: Directory,
    date_order: Callable[[], str] = lambda: "ymd",
) -> Items:
    """Yield the posts for messages, each after its place. `own_id` is "" if the file lacks it."""
    written = [(where, one) for where, one in numbered if not _is_notice(one)]
    place = own_id or directory.place_holding(one for _, one in written) or title
    conversation, name = f"teams-{place}", directory.conversation(place)
    roots = {
        label(one, "threadId") for _, one in written if label(one, "threadId") != label(one, "id")
    }
    quoted = _Quotations()
    for where, message in written:
        author = "" if label(message, "author") in _NO_AUTHOR else label(message, "author")
        if not (created_at := parse_time(at(message, "timestamp"), date_order)):
            yield SetAside(where, NO_ID_OR_TIME, message, author, conversation)
            continue
        number = label(message, "id") or _milliseconds(created_at)
        root = number if number in roots else label(message, "threadId")
        parent = label(message, "replyTo", "id") or quoted.find(at(message, "replyTo"))
        quoted.add(message, number)
        content, unread = _message_text(message)
        yield Post(
            id=f"{conversation}-{number}",
            # Where the extension reads the page and not the service, it makes some ids up.
            id_scope="global" if label(message, "id").isdigit() else "local",
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=name,
            thread_id=f"{conversation}-{root}" if root in roots and root.isdigit() else None,
            names_root=True,
            reply_to=f"{conversation}-{parent}" if parent else None,
            edited_at=created_at if is_set(at(message, "edited")) else None,
            reactions=total(message, "reactions"),
            is_private=not place.endswith(_CHANNEL) or None,
            kind="deletion" if is_set(at(message, "deleted")) else "message",
            unread=unread,
        )


def is_set(value: object) -> bool:
    """Check that a flag or a cell is neither false nor empty, however a tool spells that."""
    return value.strip().lower() not in _UNSET if isinstance(value, str) else bool(value)


def _is_notice(message: Any) -> bool:
    return is_set(at(message, "system")) or label(message, "author") == "[system]"


def _milliseconds(moment: datetime) -> str:
    """Return the id that Teams gives to a message of this time."""
    with suppress(ValueError, OverflowError):
        return str(round(moment.timestamp() * 1000))
    return ""


def _message_text(message: Any) -> tuple[str, tuple[str, ...]]:
    """Return a message's text, and the fields with content that is not in it."""
    own, attachments = text(message, "text"), elements(message, "attachments")
    sender = label(message, "forwarded", "originalAuthor")
    original = text(message, "forwarded", "originalText")
    if sender and not (original or attachments):  # The extension could not tell the two apart.
        own, original = "", own
    cards, files, unknown = [], [], []
    for one in attachments:
        kind, name = label(one, "kind"), label(one, "label")
        if kind == "preview":
            # A link's preview and a bot's card look alike, but the first is labelled by its site.
            cards += [text(one, "metaText")] * (not name or name not in own)
        elif name or label(one, "href"):
            files.append("" if name == "image" else name)
        if kind != "preview" and (kind or not (name or label(one, "href"))):
            unknown.append(one)
    tables = (_table(one, own) for one in elements(message, "tables"))
    parts = [label(message, "subject"), own, *tables, format_forward(sender, original), *cards]
    whole = with_attachments("\n".join(part for part in parts if part.strip()), files)
    if whole:
        return whole, other_fields({"attachments": unknown}, _ATTACHMENT_FIELDS)
    return "", other_fields(message, _ENVELOPE)


def _table(table: Any, said: str) -> str:
    """Format a table, unless the message's text has all its words."""
    rows = [[*map(label, elements(row))] for row in elements(at(table, "rows") or table)]
    words = {word for row in rows for cell in row for word in _WORD.findall(cell)}
    return "" if words <= set(_WORD.findall(said)) else format_table(rows).rstrip()


class _Quotations:
    """Finds the message that a reply quotes by its author and its words, the latest first."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self._recent: defaultdict[str, deque[str]] = defaultdict(
            lambda: deque(maxlen=_QUOTED_WITHIN_MESSAGES)
        )

    def add(self, message: Any, own_id: str) -> None:
        author, words = _author_and_words(message)
        self._ids[author, words] = own_id
        self._recent[author].appendleft(words)

    def find(self, quotation: Any) -> str:
        author, words = _author_and_words(quotation)
        start = _ELLIPSIS.sub("", words).rstrip()
        is_cut = start != words or len(words) >= _CUT_FROM_LENGTH
        if start and is_cut and (author, words) not in self._ids:
            words = next((one for one in self._recent[author] if one.startswith(start)), words)
        return self._ids.get((author, words), "") if words else ""


def _author_and_words(message: Any) -> tuple[str, str]:
    return label(message, "author"), " ".join(text(message, "text").split())
