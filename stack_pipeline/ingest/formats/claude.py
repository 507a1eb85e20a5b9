"""Reads Claude's conversations.json."""

from datetime import UTC
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, NO_TEXT, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    first,
    has,
    label,
    other_fields,
    text,
    time,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source

_COMPANIONS = r"(users|projects|memories|projects/[^/]+)\.json"
_START = "00000000-0000-4000-8000-000000000000"  # the parent of a first turn
_KNOWN_BLOCKS = ("text", "thinking", "tool_use", "tool_result", "token_budget")
_ENVELOPE = (
    *("uuid", "parent_message_uuid", "sender", "index", "created_at", "updated_at", "stop_reason"),
    *("sync_sources", "input_mode", "content.start_timestamp", "content.stop_timestamp"),
)


def recognise(source: Source) -> Export | None:
    if not has(first(source.outline), "chat_messages"):
        return None
    path = (EACH,) if isinstance(source.outline, list) else ()
    return Export(_read(source.file, path), _COMPANIONS)


def _read(file: File, path: tuple[str, ...]) -> Items:
    for chat in find(file, *path):
        chat_id, title = label(chat, "uuid"), label(chat, "name") or "Untitled"
        conversation = f"claude-{chat_id or digest(title, at(chat, 'created_at'))}"
        url = f"https://claude.ai/chat/{chat_id}" if chat_id else None
        posts = []
        for number, record in enumerate(_visible_branch(chat), start=1):
            own_id, sender = label(record, "uuid"), label(record, "sender")
            created_at, body = time(record, "created_at"), _message_text(record)
            place, unread = f"{title}, turn {number}", _unread(record, body)
            if not own_id or not created_at:
                yield SetAside(place, NO_ID_OR_TIME, record, sender, conversation)
            elif unread and not body:
                yield SetAside(place, NO_TEXT, record, sender, conversation, unread=unread)
            elif body:
                moment = created_at.replace(tzinfo=created_at.tzinfo or UTC)
                post = Post(f"claude-{own_id}", moment, sender, body, conversation, title)
                post.url, post.is_private, post.unread = url, True, unread
                posts.append(post)
        question = None
        for post in sorted(posts, key=lambda post: (post.created_at, post.author != "human")):
            if post.author == "human":
                question = post.id
            else:
                post.reply_to = question
            yield post


def _visible_branch(chat: Any) -> list[Any]:
    """Return the turns that the app shows. Older exports name no parents, and have one branch."""
    turns = elements(chat, "chat_messages")
    parents = {label(turn, "uuid"): label(turn, "parent_message_uuid") for turn in turns}
    if not all(parents.values()) or not parents.keys() & parents.values():
        return turns
    own_id = label(chat, "current_leaf_message_uuid")
    if own_id not in parents:
        inner = set(parents.values())
        leaves = [turn for turn in reversed(turns) if label(turn, "uuid") not in inner]
        own_id = label(max(leaves, key=lambda turn: text(turn, "created_at"), default={}), "uuid")
    shown = {""}  # A turn with no id is set aside, not lost.
    while own_id in parents and own_id not in shown:
        shown.add(own_id)
        own_id = parents[own_id]
    # A branch that stops short of the first turn has lost a link, so the rest cannot be told.
    return [turn for turn in turns if label(turn, "uuid") in shown] if own_id == _START else turns


def _message_text(record: Any) -> str:
    blocks = [text(b, "text") for b in elements(record, "content") if at(b, "type") == "text"]
    body = "\n\n".join(filter(None, map(str.strip, blocks))) or text(record, "text").strip()
    uploads = [*elements(record, "attachments"), *elements(record, "files")]
    return with_attachments(body, dict.fromkeys(label(file, "file_name") for file in uploads))


def _unread(record: Any, body: str) -> tuple[str, ...]:
    """Name the fields of blocks of unknown kinds, and of a turn without text all others too."""
    unknown = [one for one in elements(record, "content") if at(one, "type") not in _KNOWN_BLOCKS]
    return other_fields(
        ({} if body or not has(record) else record) | {"content": unknown}, _ENVELOPE
    )
