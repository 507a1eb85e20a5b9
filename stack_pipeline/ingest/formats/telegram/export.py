"""Reads Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, link, with_attachments
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    first,
    has,
    label,
    other_fields,
    text,
    time,
    total,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find, find_numbered, outline
from stack_pipeline.ingest.parsing.layout import format_forward, format_list
from stack_pipeline.ingest.source import Export, Source

_COMPANIONS = r"(chats/chat_\d+/)?files/.*"
_LISTS = ("chats", "left_chats")
_ENVELOPE = (
    *("id", "type", "date", "date_unixtime", "edited", "edited_unixtime", "from", "from_id"),
    *("author", "forwarded_from", "forwarded_from_id", "saved_from", "via_bot", "reactions"),
    *("reply_to_message_id", "reply_to_peer_id", "text.type", "text_entities.type"),
)


def recognise(source: Source) -> Export | None:
    top, file = source.outline, source.file
    if lists := [name for name in _LISTS if has(at(top, name), "list")]:
        return Export(_account(file, lists), _COMPANIONS)
    message = first(top, "messages")
    if has(message, "id", "type", "date") and (has(top, "type") or has(message, "from_id")):
        return Export(_chat(top, find(file, "messages", EACH)), _COMPANIONS)
    return None


def _account(file: File, lists: list[str]) -> Items:
    for name in lists:
        chats = elements(outline(file, name, "list", EACH), name, "list")
        numbered = find_numbered(file, name, "list", EACH, "messages", EACH)
        for (_, index), records in groupby(numbered, lambda found: found[0][:2]):
            chat = chats[index] if index < len(chats) else None
            yield from _chat(chat, (record for _, record in records))


def _chat(chat: Any, records: Iterable[Any]) -> Items:
    chat_id, kind = label(chat, "id"), label(chat, "type")
    name = label(chat, "name") or ("Saved Messages" if "saved" in kind else "Deleted Account")
    conversation = f"telegram-{chat_id or name}"
    has_links = kind.endswith(("supergroup", "channel"))
    # Only a group or channel with a public address is open to all.
    is_private = not kind.startswith("public_") if kind else None
    notices: set[str] = set()
    topics: dict[str, tuple[str, str]] = {}  # a forum's topic and its title, by message
    for number, record in enumerate(records, start=1):
        own_id = label(record, "id")
        if at(record, "type") == "service":
            notices.add(own_id)
            if at(record, "action") == "topic_created":
                topics[own_id] = (f"{conversation}-{own_id}", label(record, "title"))
            continue
        author = label(record, "from") or "Deleted Account"
        created_at = time(record, "date_unixtime") or time(record, "date")
        if not own_id or not created_at:
            yield SetAside(f"{name}, record {number}", NO_ID_OR_TIME, record, author, conversation)
            continue
        parent = "" if at(record, "reply_to_peer_id") else label(record, "reply_to_message_id")
        if parent in topics:
            topics[own_id] = topics[parent]
        thread, title = topics.get(own_id, (None, None))
        content = _message_text(record, author)
        yield Post(
            id=f"{conversation}-{own_id}",
            id_scope="local",  # Each account numbers its private chats by itself.
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=name,
            is_private=is_private,
            thread_id=thread,
            thread_title=title,
            reply_to=f"{conversation}-{parent}" if parent and parent not in notices else None,
            edited_at=time(record, "edited_unixtime") or time(record, "edited"),
            url=f"https://t.me/c/{chat_id}/{own_id}" if has_links else None,
            is_bot=kind == "bot_chat" and label(record, "from_id") in (chat_id, f"user{chat_id}"),
            author_id=_author_id(label(record, "from_id")),
            reactions=total(record, "reactions"),
            unread=() if content else other_fields(record, _ENVELOPE),
        )


def _author_id(sender: str) -> str | None:
    """Return the author id for `from_id`, which old files give as a bare number."""
    return f"telegram-{'user' * sender.isdigit()}{sender}" if sender else None


def _message_text(record: Any, author: str) -> str:
    parts = [
        _joined(at(record, "text") or at(record, "text_entities") or at(record, "rich_message"))
    ]
    if poll := at(record, "poll"):
        answers = map(_joined, elements(poll, "answers"))
        parts.append(format_list(f"Poll: {_joined(at(poll, 'question'))}", answers))
    if tasks := at(record, "todo_list"):
        items = map(_joined, elements(tasks, "answers"))
        parts.append(format_list(f"Checklist: {_joined(at(tasks, 'title'))}", items))
    parts += [text(record, "address"), text(record, "game_description")]
    parts += [text(record, "invoice_information", "description")]
    words, first_author = "\n".join(filter(None, parts)), label(record, "forwarded_from")
    if has(record, "forwarded_from") and first_author != author:
        words = format_forward(first_author, words)
    return with_attachments(words, _media_names(record))


def _media_names(record: Any) -> list[str]:
    if title := text(record, "game_title") or text(record, "invoice_information", "title"):
        return [title]
    if has(record, "location_information") or has(record, "place_name"):
        return [text(record, "place_name") or "location"]
    if has(record, "contact_information"):
        return ["contact"]
    if any(has(record, name) for name in ("photo", "file", "media_type")):
        return [text(record, "sticker_emoji") or text(record, "file_name")]
    return []


def _joined(value: Any) -> str:
    """Flatten a text that comes as a string, a list of runs, or blocks that hold either."""
    if isinstance(value, list):
        return "".join(map(_joined, value))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    if "text" in value:
        shown = _joined(value["text"])
        if at(value, "type") == "pre":
            return f"```\n{shown}\n```"
        return link(shown, text(value, "href"))
    blocks = (block for inner in value.values() for block in elements(inner) or [inner])
    return "\n".join(filter(None, (_joined(b) for b in blocks if isinstance(b, dict | list))))
