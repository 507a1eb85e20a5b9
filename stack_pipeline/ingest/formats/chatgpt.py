"""Reads ChatGPT's conversations.json, in which each conversation is a tree of drafts."""

import re
from datetime import datetime, timedelta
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

_COMPANIONS = (
    r"(user|user_settings|message_feedback|model_comparisons|shared_conversations|group_chats"
    r"|library_files|shopping|sora|export_manifest)\.json|(file[-_]\w{20}|textdocs/|user-\w{20}).*"
)
_CLOCK_ERROR = timedelta(seconds=1)
_HIDDEN_CONTENT = ("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap")
_NOT_WORDS = ("content.content_type", "content.language")
_NAMED_THING = re.compile('\ue200\\w*entity\ue202\\["[^"]*", ?"([^"]*)"[^\ue200\ue201]*\ue201')
_CITATION = re.compile(" ?(?:\ue200[^\ue200\ue201]*\ue201|【[\\d:]+†[^【】]*】)|[\ue200-\ue206]")


def recognise(source: Source) -> Export | None:
    if not isinstance(at(first(source.outline), "mapping"), dict):
        return None
    path = (EACH,) if isinstance(source.outline, list) else ()
    return Export(_read(source.file, path), _COMPANIONS)


def _read(file: File, path: tuple[str, ...]) -> Items:
    for chat in find(file, *path):
        chat_id = label(chat, "conversation_id") or label(chat, "id")
        title = label(chat, "title") or "Untitled"
        conversation = f"chatgpt-{chat_id or digest(title, at(chat, 'create_time'))}"
        created_at, question = None, None
        for node_id, message in _visible_branch(chat):
            if not _is_visible(message):
                continue
            role, place = label(message, "author", "role"), f"{title}, {node_id}"
            if not (body := _message_text(message)):
                if unread := other_fields({"content": at(message, "content")}, _NOT_WORDS):
                    yield SetAside(place, NO_TEXT, message, role, conversation, unread=unread)
                continue
            created_at = _time_after(created_at, message) or time(chat, "create_time")
            if not created_at:
                yield SetAside(place, NO_ID_OR_TIME, message, role, conversation)
                continue
            yield Post(
                id=f"chatgpt-{node_id}",
                created_at=created_at,
                author=role,
                content=body,
                conversation_id=conversation,
                conversation_name=title,
                reply_to=None if role == "user" else question,
                url=f"https://chatgpt.com/c/{chat_id}" if chat_id else None,
                is_private=True,
            )
            question = f"chatgpt-{node_id}" if role == "user" else question


def _time_after(before: datetime | None, message: Any) -> datetime | None:
    """Return a turn's time, corrected if clock drift puts it just before the previous turn."""
    own = time(message, "create_time")
    if own and before and own.tzinfo == before.tzinfo and before - own < _CLOCK_ERROR:
        return max(own, before)
    return own or before


def _visible_branch(chat: Any) -> list[tuple[str, Any]]:
    """Return the ids and messages of the branch that the app shows, in order."""
    nodes = at(chat, "mapping")
    if not isinstance(nodes, dict):
        return []
    node_id = label(chat, "current_node")
    if node_id not in nodes:
        parents = {label(node, "parent") for node in nodes.values()}
        leaves = [name for name in reversed(nodes) if name not in parents]
        node_id = max(leaves, key=lambda name: _seconds(nodes[name]), default="")
    branch = {}
    while node_id in nodes and node_id not in branch:
        branch[node_id] = at(nodes[node_id], "message")
        node_id = label(nodes[node_id], "parent")
    return list(reversed(branch.items()))


def _seconds(node: Any) -> float:
    seconds = at(node, "message", "create_time")
    return seconds if isinstance(seconds, int | float) else 0


def _is_visible(message: Any) -> bool:
    return (
        label(message, "author", "role") not in ("", "system", "tool")
        and label(message, "recipient") in ("", "all")
        and not at(message, "metadata", "is_visually_hidden_from_conversation")
        and at(message, "content", "content_type") not in _HIDDEN_CONTENT
    )


def _message_text(message: Any) -> str:
    parts = elements(message, "content", "parts") or [at(message, "content")]
    body = "\n".join(filter(None, (text(part) or text(part, "text") for part in parts)))
    files = [label(file, "name") for file in elements(message, "metadata", "attachments")]
    pictures = [""] * sum(
        has(part, "asset_pointer") and "audio" not in label(part, "content_type") for part in parts
    )
    return with_attachments(
        _CITATION.sub("", _NAMED_THING.sub(r"\1", body)).strip(), files or pictures
    )
