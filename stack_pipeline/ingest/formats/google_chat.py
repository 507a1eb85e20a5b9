"""Reads Google Chat from Google Takeout, which has a folder for each space or direct chat."""

import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, time
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, link, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, other_fields, text
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.parsing.layout import format_quote
from stack_pipeline.ingest.parsing.spelled_dates import PERIOD_OF, hour_of_day, spelled_date
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = r"[^/]+/[^/]+/(File-.*|(group_info|user_info|unsentmessages)\.json)"
_CLOCK = re.compile(
    r"(?<!\d)(\d\d?)(?:[:.]|\s?(?:h|時|时|시|นาฬิกา)\s?)(\d\d?)(?:[:.]|\s?(?:min|分|분|นาที)\s?)(\d\d?)"
)
_LONGEST_TIME = 150
_ENVELOPE = (
    *("creator", "created_date", "updated_date", "topic_id", "message_id", "message_state"),
    *("reactions", "previous_message_versions", "quoted_message_metadata", "message_labels"),
    *("annotations.start_index", "annotations.length"),
)
_INTEGRATION = "gsuite_integration_metadata"
_KNOWN_INTEGRATIONS = ("tasks_data", "calendar_event_data", "call_data")


def recognise(source: Source) -> Export | None:
    record = first(source.outline, "messages")
    is_dated = any(has(record, name) for name in ("created_date", "updated_date", "deleted_date"))
    if not is_dated or not (has(record, "creator") or has(record, "message_state")):
        return None
    file = source.file
    return Export(_read(file, source.neighbours), _COMPANIONS, file.path.parent.parent.parent)


def _read(file: File, neighbours: NearbyFiles) -> Items:
    folder, info = file.path.parent.name, neighbours.json(file.path.parent / "group_info.json")
    members = sorted(label(member, "name") for member in elements(info, "members"))
    name = label(info, "name") or ", ".join(members) or folder
    # A space has a name, and does not say who may join. A group chat has only members.
    is_direct = folder.startswith("DM") or bool(members and not label(info, "name"))
    # Every message has a topic, which is a thread only if another shares it.
    sizes = Counter(label(record, "topic_id") for record in find(file, "messages", EACH))
    repeats: Counter[str] = Counter()
    id_by_text: dict[str, str] = {}
    for number, record in enumerate(find(file, "messages", EACH), start=1):
        path, topic = label(record, "message_id"), label(record, "topic_id")
        conversation = f"gchat-{path.partition('/')[0] if '/' in path else folder.split(' ')[-1]}"
        author, created_at = label(record, "creator", "name"), _first_time(record)
        if not created_at:
            yield SetAside(f"record {number}", NO_ID_OR_TIME, record, author, conversation)
            continue
        if not (own_id := path.rpartition("/")[2]):  # Older exports have no ids.
            repeats[moment := digest(author, created_at)] += 1
            own_id = f"{moment}-{repeats[moment]}"
        quotation = at(record, "quoted_message_metadata")
        parent = id_by_text.get(_quote_key(quotation)) if quotation else None
        id_by_text[_quote_key(record)] = f"{conversation}-{own_id}"
        kind = "dm" if folder.startswith("DM") else "room"
        address = label(record, "creator", "email").lower()
        content = _message_text(record, "" if parent else text(quotation, "text"))
        has_words = bool(_message_text(record, "") if quotation else content)
        is_call = not has_words and any(has(one, "call_data") for one in _integrations(record))
        post = Post(
            id=f"{conversation}-{own_id}",
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=name,
            thread_id=f"{conversation}-{topic}" if topic and sizes[topic] > 1 else None,
            reply_to=parent,
            edited_at=_parse_stamp(text(record, "updated_date")),
            url=f"https://chat.google.com/{kind}/{path}" if "/" in path else None,
            is_bot=at(record, "creator", "user_type") == "Bot",
            author_id=f"gchat-{address}" if address else None,
            reactions=sum(
                len(elements(one, "reactor_emails")) or 1 for one in elements(record, "reactions")
            ),
            is_private=is_direct or None,
            kind="deletion" if at(record, "message_state") == "DELETED" else "message",
            unread=_unread_integrations(record) if has_words else other_fields(record, _ENVELOPE),
        )
        yield post.as_withdrawn() if is_call else post


def _quote_key(record: Any) -> str:
    """Hash a message's author and text. A quotation has no id, so this finds its message."""
    return digest(label(record, "creator", "name"), text(record, "text"))


def _message_text(record: Any, quotation: str) -> str:
    files = [label(file, "original_name") for file in elements(record, "attached_files")]
    notes = elements(record, "annotations")
    linked = (label(note, "drive_metadata", "title") for note in notes)
    parts = [quotation and format_quote(quotation), text(record, "text")]
    for one in _integrations(record):
        parts += [_task(at(one, "tasks_data")), _event(at(one, "calendar_event_data"))]
    words = "\n".join(filter(None, parts)) or "\n".join(filter(None, map(_chip, notes)))
    return with_attachments(words, [*files, *filter(None, linked)])


def _chip(note: Any) -> str:
    """Return the meeting, link or picture that a message without text consists of."""
    page = at(note, "url_metadata")
    address = text(page, "url", "private_do_not_access_or_else_safe_url_wrapped_value")
    return (
        text(note, "video_call_metadata", "meeting_space", "meeting_url")
        or link(text(page, "title"), address)
        or with_attachments("", [""] * has(page, "image_url"))
    )


def _integrations(record: Any) -> list[Any]:
    return [at(note, _INTEGRATION) for note in elements(record, "annotations")]


def _unread_integrations(record: Any) -> tuple[str, ...]:
    known = [f"{_INTEGRATION}.{name}" for name in _KNOWN_INTEGRATIONS]
    return other_fields({_INTEGRATION: _integrations(record)}, known)


def _task(task: Any) -> str:
    """Say what happened to a task, and give its title and description."""
    own = at(task, "task_properties")
    if at(own, "deleted"):
        heading = "Task deleted"
    elif at(own, "completed"):
        heading = "Task completed"
    elif has(task, "completion_change"):
        heading = "Task reopened"
    else:
        heading = "Task reassigned" if has(task, "assignee_change") else "Task"
    words = "\n".join(filter(None, [text(own, "title"), text(own, "description")]))
    return words and f"{heading}: {words}"


def _event(data: Any) -> str:
    event = at(data, "calendar_event")
    title = text(event, "title")
    times = filter(None, (text(event, edge, "timed") for edge in ("start_time", "end_time")))
    span = " to ".join(times)
    return title and f"Event: {title}{span and f' ({span})'}"


def _first_time(record: Any) -> datetime | None:
    """Return when a message was written, which an edited one states only in earlier versions."""
    versions = [record, *elements(record, "previous_message_versions")]
    names = ("created_date", "updated_date", "deleted_date")
    stamps = filter(None, (text(version, name) for version in versions for name in names))
    return min(filter(None, map(_parse_stamp, stamps)), default=None)


def _parse_stamp(stamp: str) -> datetime | None:
    """Parse a time such as "Friday, May 29, 2026 at 3:00:29 AM UTC", in any language."""
    if len(stamp) > _LONGEST_TIME or not (clock := _CLOCK.search(stamp)):
        return None
    before, after = stamp[: clock.start()], stamp[clock.end() :]
    if not (day := spelled_date(f"{before} {after}")):
        return None
    beside = (re.sub(r"[\W_]|UTC", "", after), re.sub(r".*[\s,]|UTC", "", before.rstrip()))
    period = next(filter(None, (PERIOD_OF.get(word.lower()) for word in beside)), "")
    with suppress(ValueError):
        hour, minute, second = map(int, clock.groups())
        return datetime.combine(day, time(hour_of_day(hour, period), minute, second), UTC)
    return None
