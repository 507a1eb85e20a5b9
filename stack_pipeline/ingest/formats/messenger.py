"""Reads Meta's downloads of Messenger and Instagram, and Messenger's of encrypted chats."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time, total
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source

_NOT_CHAT = r"(?!messages/[^/]+/[^/]+/message_\d+\.json$)"
# The rest of a download holds posts and comments, which would pass for generic records.
_REST_OF_A_DOWNLOAD = (
    rf"your_\w+_activity/{_NOT_CHAT}.*|(\w+_information|connections|preferences|apps_and_\w+)/.*"
)
_MEDIA = ("photos", "videos", "gifs", "files", "audio_files", "media")
_EDITED = " (edited)"
# A notice of something that a person did. It follows their name, or "You".
_ACTION_NOTICE = re.compile(
    r"(?:reacted \S+ to (?:your|\S+) message|liked a message|(?:left|joined|created) the "
    r"(?:group|(?:video |audio )?(?:call|chat))|(?:added|removed) .+ (?:to|from) the group"
    r"|named the group .+|changed the (?:group (?:photo|name)|(?:chat )?theme)\b.*"
    r"|set (?:the|your|his|her|their) (?:own )?(?:nickname|emoji|quick reaction)\b.*"
    r"|(?:un)?pinned a message|started an? (?:video |audio )?(?:call|chat)"
    r"|missed (?:an?|your) (?:video |audio )?(?:call|chat)(?: from .+)?"
    r"|are now connected on Messenger)\.?"
)
_BARE_NOTICE = re.compile(r"Reacted \S+ to your message|Liked a message")
_SENT_SOMETHING = re.compile(r".{1,80} (sent|shared) an? (attachment|link|photo|story|post)\.")


def recognise(source: Source) -> Export | None:
    top, file = source.outline, source.file
    if has(top, "participants", "messages", "threadName"):
        return Export(_encrypted(file, top), r"media/.*")
    record = first(top, "messages")
    if not has(top, "participants", "messages") or not (
        has(record, "timestamp_ms") or has(top, "thread_path")
    ):
        return None
    root = file.path.parent.parent.parent.parent
    if re.fullmatch(r"your_\w+_activity", root.name):
        return Export(_download(file, top), _REST_OF_A_DOWNLOAD, root.parent)
    return Export(_download(file, top), rf"{_NOT_CHAT}messages/.*|.*/.*_\d+/files/.*", root)


def _download(file: File, top: Any) -> Items:
    # The number in a chat's folder stays when the chat is renamed or archived.
    own_id = re.split("[_/]", label(top, "thread_path") or file.path.parent.name)[-1]
    name = _fix_mojibake(label(top, "title")) or file.path.parent.name
    records = [_fix_mojibake(record) for record in find(file, "messages", EACH)]
    yield from _items(reversed(records), f"messenger-{own_id}", name)


def _encrypted(file: File, top: Any) -> Items:
    # The number after a chat's name only counts the files of one download.
    name = re.sub(r"_\d+$", "", label(top, "threadName"))
    people = sorted(map(label, find(file, "participants", EACH)))
    conversation = f"messenger-{digest(name, *(people if len(people) < 3 else []))}"
    yield from _items(find(file, "messages", EACH), conversation, name)


def _items(records: Iterator[Any], conversation: str, name: str) -> Items:
    repeats: Counter[str] = Counter()
    for number, record in enumerate(records, start=1):
        author = label(record, "sender_name") or label(record, "senderName")
        created_at = time(record, "timestamp_ms") or time(record, "timestamp")
        body = text(record, "content") or text(record, "text")
        is_unsent = at(record, "is_unsent") or at(record, "isUnsent")
        if not is_unsent and _is_notice(record, author, body):
            continue
        if not created_at:
            yield SetAside(f"record {number}", NO_ID_OR_TIME, record, author, conversation)
            continue
        # A time to the millisecond is as good as an id, and outlasts a change of name.
        repeats[moment := digest(created_at)] += 1
        own_id, content = f"messenger-{moment}-{repeats[moment]}", _message_text(record, body)
        post = Post(own_id, created_at, author, content, conversation, name, is_private=True)
        post.edited_at = created_at if body.endswith(_EDITED) else None
        post.reactions = total(record, "reactions")
        post.kind = "deletion" if is_unsent else "message"
        yield post


def _is_notice(record: Any, author: str, body: str) -> bool:
    kinds = ("Call", "Subscribe", "Unsubscribe", "placeholder")
    if has(record, "call_duration") or label(record, "type") in kinds:
        return True
    body = body.strip()
    subjects = (f"{name} " for name in (author, author.partition(" ")[0], "You"))
    actions = (body.removeprefix(subject) for subject in subjects if body.startswith(subject))
    return bool(_BARE_NOTICE.fullmatch(body)) or any(map(_ACTION_NOTICE.fullmatch, actions))


def _message_text(record: Any, body: str) -> str:
    media = [*(one for kind in _MEDIA for one in elements(record, kind)), at(record, "sticker")]
    files = [PurePosixPath(text(one, "uri").partition("?")[0]).name for one in media if one]
    url, caption = text(record, "share", "link"), text(record, "share", "share_text")
    shared = "" if url and url in body else link(caption, url)
    if (shared or files) and _SENT_SOMETHING.fullmatch(body):
        body = ""
    body = "\n".join(filter(None, [body.removesuffix(_EDITED), shared]))
    return with_attachments(body, files if body or files else [""])


def _fix_mojibake(value: Any) -> Any:
    """Decode a value's strings, in which Meta escapes each byte of UTF-8 as a character."""
    if isinstance(value, dict):
        return {key: _fix_mojibake(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_fix_mojibake(inner) for inner in value]
    if isinstance(value, str):
        with suppress(UnicodeError):
            return unicodedata.normalize("NFC", value).encode("latin-1").decode()
    return value
