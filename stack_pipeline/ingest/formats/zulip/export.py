"""Zulip: a server's export, and the JSON of zulip-archive. A topic is a thread."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside
from stack_pipeline.ingest.formats.zulip.text import from_html, from_markdown, split_reply
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Neighbours, Source

_COMPANIONS = (
    r"(realm|user|attachment|analytics|migration_status)\.json"
    r"|(uploads|avatars|emoji|realm_icons)/.*"
)
_PEOPLE = ("zerver_userprofile", "zerver_userprofile_mirrordummy", "zerver_userprofile_crossrealm")
_ANNOUNCER = "Notification Bot"
_PERSONAL, _STREAM = 1, 2


@dataclass(frozen=True, slots=True)
class _Realm:
    name: str
    people: dict[str, Any]
    bots: set[str]
    streams: dict[str, str]
    recipients: dict[str, Any]
    members: dict[str, set[str]]  # by recipient


def recognise(source: Source) -> Export | None:
    file, top = source.file, source.outline
    if has(top, "zerver_message"):
        return Export(_server_export(file, source.neighbours), _COMPANIONS)
    is_topic = has(first(top), "sender_full_name", "timestamp", "content")
    if is_topic and isinstance(top, list):
        root = file.path.parent.parent
        return Export(_archived_topic(file, source.neighbours), r"stream_index\.json", root)
    return None


def _server_export(file: File, neighbours: Neighbours) -> Items:
    realm = neighbours.once(_realm, file.path.parent)
    if not realm.recipients:
        raise file.error("realm.json, which names the people and streams, is not beside it")
    for number, record in enumerate(find(file, "zerver_message", EACH), start=1):
        sender = label(record, "sender")
        conversation, name, is_stream = _conversation(realm, sender, label(record, "recipient"))
        for item in _items(
            record,
            f"record {number}",
            time(record, "date_sent") or time(record, "pub_date"),
            realm.people.get(sender) or label(record, "sender_full_name") or f"user {sender}",
            from_markdown(text(record, "content")),
            (f"zulip-{realm.name}-{conversation}", name),
            label(record, "subject") if is_stream else "",
        ):
            if isinstance(item, Post):
                item.is_bot, item.edited_at = sender in realm.bots, _last_edit(record)
            yield item


def _archived_topic(file: File, neighbours: Neighbours) -> Items:
    stream_id, _, folder_name = file.path.parent.name.partition("-")
    names = neighbours.once(_archived_streams, file.path.parent.parent)
    name = names.get(stream_id) or _unescaped(folder_name or stream_id).replace("-", " ")
    for number, record in enumerate(find(file, EACH), start=1):
        yield from _items(
            record,
            f"record {number}",
            time(record, "timestamp"),
            label(record, "sender_full_name"),
            from_html(text(record, "content")),
            (f"zulip-{stream_id}", name),
            label(record, "subject") or _unescaped(file.path.stem),
        )


def _items(
    record: Any,
    place: str,
    created_at: datetime | None,
    author: str,
    said: str,
    stream: tuple[str, str],
    topic: str,
) -> Items:
    conversation, name = stream
    if not label(record, "id") or not created_at:
        yield SetAside(place, NO_ID_OR_TIME, record, author, conversation)
    elif author != _ANNOUNCER:
        parent, content = split_reply(said)
        topic = topic.removeprefix("✔ ")  # Resolving a topic renames it.
        yield Post(
            id=f"{conversation}-{label(record, 'id')}",
            id_scope="local",  # Each server counts from 1.
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=name,
            thread_id=f"zulip-{digest(conversation, topic.casefold())}" if topic else None,
            thread_title=topic,
            reply_to=f"{conversation}-{parent}" if parent else None,
            is_bot=author.endswith(" Bot"),
        )


def _conversation(realm: _Realm, sender: str, recipient: str) -> tuple[str, str, bool]:
    """Its id, its name, and whether it is a stream."""
    row = realm.recipients.get(recipient)
    kind, target = at(row, "type"), label(row, "type_id")
    if kind == _STREAM:
        return target, realm.streams.get(target) or f"stream {target}", True
    members = {sender, target} if kind == _PERSONAL else realm.members.get(recipient, set())
    own_id = "dm-" + "-".join(sorted(members)) if kind == _PERSONAL else f"group-{recipient}"
    names = sorted(realm.people.get(member) or f"user {member}" for member in members)
    return own_id, ", ".join(names) or "Direct messages", False


def _last_edit(record: Any) -> datetime | None:
    history = at(record, "edit_history")
    if isinstance(history, str):
        with suppress(ValueError, RecursionError):
            history = json.loads(history)
    return time(record, "last_edit_time") or time(first(history), "timestamp")


def _realm(neighbours: Neighbours, folder: PurePosixPath) -> _Realm:
    tables = neighbours.json(folder / "realm.json") or neighbours.json(folder / "user.json")
    people = [person for table in _PEOPLE for person in elements(tables, table)]
    bots = [person for person in people if at(person, "is_bot")] + elements(tables, _PEOPLE[-1])
    members: dict[str, set[str]] = {}
    for row in elements(tables, "zerver_subscription"):
        members.setdefault(label(row, "recipient"), set()).add(label(row, "user_profile"))
    return _Realm(
        name=label(first(tables, "zerver_realm"), "string_id"),
        people={label(person, "id"): _name(person) for person in people},
        bots={label(bot, "id") for bot in bots},
        streams={label(s, "id"): label(s, "name") for s in elements(tables, "zerver_stream")},
        recipients={label(row, "id"): row for row in elements(tables, "zerver_recipient")},
        members=members,
    )


def _name(person: Any) -> str:
    """System bots are listed by address alone, as in notification-bot@zulip.com."""
    address = label(person, "email").partition("@")[0]
    return label(person, "full_name") or address.replace("-", " ").title()


def _archived_streams(neighbours: Neighbours, folder: PurePosixPath) -> dict[str, str]:
    streams = at(neighbours.json(folder / "stream_index.json"), "streams")
    return {label(s, "id"): name for name, s in streams.items()} if has(streams) else {}


def _unescaped(name: str) -> str:
    return unquote(re.sub(r"\.(?=[0-9A-F]{2})", "%", name))
