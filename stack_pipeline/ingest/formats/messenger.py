"""Reads Meta's downloads of Messenger and Instagram, and Messenger's of encrypted chats."""

import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from difflib import SequenceMatcher
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import (
    ATTACHMENT,
    NAMED_BY_GUESS,
    NO_ID_OR_TIME,
    Items,
    Post,
    SetAside,
    link,
    with_attachments,
)
from stack_pipeline.ingest.formats.generic.names import fields_of
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    first,
    has,
    label,
    other_fields,
    seconds,
    text,
    time,
    total,
)
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source

_NOT_CHAT = r"(?!messages/[^/]+/[^/]+/message_\d+\.json$)"
# The rest of a download holds posts and comments, which would pass for generic records.
_REST_OF_A_DOWNLOAD = (
    rf"your_\w+_activity/{_NOT_CHAT}.*|(\w+_information|connections|preferences|apps_and_\w+)/.*"
)
_CHAT_FOLDER = re.compile(r".*_\d{9,}")
_MEDIA = ("photos", "videos", "gifs", "files", "audio_files", "media")
_ENVELOPE = (
    "content",
    "text",
    "sender_name",
    "senderName",
    "timestamp_ms",
    "timestamp",
    "type",
    "reactions",
    "ip",
)
_EDITED = " (edited)"
_EDIT_SECONDS = 15 * 60  # Instagram allows no later edit.
_MIN_LIKENESS = 0.75  # A wrong join loses a message, and a missed one only repeats it.
_MIN_BEGINNING = 8  # characters
_MESSAGES_COMPARED, _CHARACTERS_COMPARED = 10, 500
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
_INSTAGRAM_NOTICE = re.compile(
    r"\S+ wasn['’]t notified about this message because they['’]re in quiet mode\.?"
    r"|This poll is no longer available\."
)
_SENT_SOMETHING = re.compile(r".{1,80} (sent|shared) an? (attachment|link|photo|story|post)\.")


def recognise(source: Source) -> Export | None:
    top, file = source.outline, source.file
    if has(top, "participants", "messages", "threadName"):
        return Export(_encrypted(file, top), r"media/.*")
    record = first(top, "messages") or first(top)
    is_whole = has(top, "participants", "messages") and (
        has(record, "timestamp_ms") or has(top, "thread_path")
    )
    if not (is_whole or _is_metas(record)):
        return None
    if not (is_whole or has(top, "thread_path") or _CHAT_FOLDER.fullmatch(file.path.parent.name)):
        return Export(_download(file, top, own_id=""), may_be_renamed=True)
    # The number in a chat's folder stays when the chat is renamed or archived.
    own_id = re.split("[_/]", label(top, "thread_path") or file.path.parent.name)[-1]
    items, root = _download(file, top, f"messenger-{own_id}"), file.path.parent.parent.parent.parent
    if re.fullmatch(r"your_\w+_activity", root.name):
        return Export(items, _REST_OF_A_DOWNLOAD, root.parent)
    return Export(items, rf"{_NOT_CHAT}messages/.*|.*/.*_\d+/files/.*", root)


def _is_metas(record: Any) -> bool:
    """Check for Meta's own fields, and none of those that only a generic record has."""
    generic = {"created_at", "conversation_id", "conversation_name"}
    return has(record, "sender_name", "timestamp_ms") and generic.isdisjoint(fields_of(record))


def _download(file: File, top: Any, own_id: str) -> Items:
    """Read a chat's file. If someone cut away its id, the chat goes by its title or its writers."""
    path = (EACH,) if isinstance(top, list) else ("messages", EACH)
    records = [_fix_mojibake(record) for record in find(file, *path)]
    writers = sorted({label(record, "sender_name") for record in records} - {""})
    name = _fix_mojibake(label(top, "title")) or ", ".join(writers[:5]) or file.path.parent.name
    items = _items(reversed(records), own_id or NAMED_BY_GUESS + digest("messenger", name), name)
    yield from items if "your_facebook_activity" in file.path.parts else _with_edits_joined(items)


def _with_edits_joined(items: Items) -> Items:
    """Apply to its message each edit that Instagram wrote as a second record, with no link."""
    all_items = list(items)
    recent: defaultdict[str, deque[Post]] = defaultdict(lambda: deque(maxlen=_MESSAGES_COMPARED))
    posts = [(n, one) for n, one in enumerate(all_items) if isinstance(one, Post)]
    for index, post in sorted(posts, key=lambda pair: seconds(pair[1].created_at)):
        if post.kind != "message":
            continue
        theirs = recent[post.author]
        first = max(theirs, key=partial(_likeness, post), default=None) if post.edited_at else None
        if first and _likeness(post, first) >= _MIN_LIKENESS:
            first.content, first.edited_at = post.content, post.created_at
            first.reactions = max(first.reactions or 0, post.reactions or 0)
            all_items[index] = post.as_withdrawn()
        else:
            theirs.appendleft(post)
    yield from all_items


def _likeness(edit: Post, earlier: Post) -> float:
    """Return from 0 to 1 how alike two texts are, or 0 if one cannot be an edit of the other."""
    age = seconds(edit.created_at) - seconds(earlier.created_at)
    if age > _EDIT_SECONDS or earlier.content.startswith(ATTACHMENT):
        return 0
    old, new = (one.content[:_CHARACTERS_COMPARED].casefold() for one in (earlier, edit))
    likeness = SequenceMatcher(None, old, new, autojunk=False).ratio()
    is_continued = len(old) >= _MIN_BEGINNING and new.startswith(old)  # No word would be lost.
    return max(likeness, _MIN_LIKENESS) if is_continued else likeness


def _encrypted(file: File, top: Any) -> Items:
    # The number after a chat's name only counts the files of one download.
    name = re.sub(r"_\d+$", "", label(top, "threadName"))
    people = sorted(map(label, find(file, "participants", EACH)))
    conversation = f"messenger-{digest(name, *(people if len(people) < 3 else []))}"
    yield from _items(find(file, "messages", EACH), conversation, name)


def _items(records: Iterable[Any], conversation: str, name: str) -> Items:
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
        has_words = content and not _SENT_SOMETHING.fullmatch(content)
        post.unread = () if has_words else other_fields(record, _ENVELOPE)
        yield post.as_withdrawn() if _INSTAGRAM_NOTICE.fullmatch(body.strip()) else post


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
    return with_attachments(body, files)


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
