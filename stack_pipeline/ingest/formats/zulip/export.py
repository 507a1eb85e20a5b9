"""Reads a Zulip server's export, which is a dump of its database tables."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.ids import digest
from stack_pipeline.core.post import Items, Place
from stack_pipeline.ingest.formats.zulip.message import Conversation, direct, posts, stream
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = (
    r"(realm|user|attachment|analytics|migration_status)\.json"
    r"|(uploads|avatars|emoji|realm_icons)/.*"
)
_PEOPLE = ("zerver_userprofile", "zerver_userprofile_mirrordummy", "zerver_userprofile_crossrealm")
_PERSONAL, _STREAM = 1, 2
_STREAM_LINK = re.compile(r"(https://[\w.:-]+)/#narrow/(?:stream|channel)/(\d+)-([^/\s\"')]*)")
_NOT_A_LETTER = re.compile(r"\.[0-9A-F]{2}|[^A-Za-z0-9]")


@dataclass(frozen=True, slots=True)
class _Realm:
    name: str
    site: str
    mark: str  # tells it from other organisations, where it has no name and no known address
    people: dict[str, str]
    bots: set[str]
    streams: dict[str, Conversation]
    recipients: dict[str, Any]
    members: dict[str, set[str]]  # by recipient
    reactions: dict[str, list[Any]]  # by message


def recognise(source: Source) -> Export | None:
    if not has(source.outline, "zerver_message"):
        return None
    return Export(_read(source.file, source.neighbours), _COMPANIONS)


def _read(file: File, neighbours: NearbyFiles) -> Items:
    realm = neighbours.once(_realm, file.path.parent)
    if not realm.recipients:
        raise file.error("realm.json, which names the people and streams, is not beside it")
    for one in realm.streams.values():
        if one.is_private is not None:
            yield Place(one.id, one.is_private, one.name)
    for number, row in enumerate(find(file, "zerver_message", EACH), start=1):
        sender, recipient = label(row, "sender"), label(row, "recipient")
        is_stream = at(realm.recipients.get(recipient), "type") == _STREAM
        author = realm.people.get(sender) or label(row, "sender_full_name") or f"user {sender}"
        message = (row if has(row) else {}) | {
            "id": at(row, "id"),
            "timestamp": at(row, "date_sent") or at(row, "pub_date"),
            "sender_id": sender,
            "sender_full_name": author,
            "subject": at(row, "subject") if is_stream else "",
            "content": at(row, "content"),
            "last_edit_timestamp": at(row, "last_edit_time") or _last_edit(row),
            "reactions": realm.reactions.get(label(row, "id"), []),
        }
        conversation = _conversation(realm, sender, recipient)
        if not conversation.server:
            conversation = replace(conversation, server=realm.mark)
        yield from posts(message, conversation, sender in realm.bots, f"record {number}")


def _conversation(realm: _Realm, sender: str, recipient: str) -> Conversation:
    row = realm.recipients.get(recipient)
    kind, target = at(row, "type"), label(row, "type_id")
    if kind == _STREAM:
        return realm.streams.get(target) or stream(realm.name, target, f"stream {target}", "")
    members = {sender, target} if kind == _PERSONAL else realm.members.get(recipient, ())
    people = {member: realm.people.get(member) or f"user {member}" for member in members}
    return direct(realm.name, "" if kind == _PERSONAL else recipient, people, realm.site)


def _last_edit(row: Any) -> Any:
    history = at(row, "edit_history")
    if isinstance(history, str):
        with suppress(ValueError, RecursionError):
            history = json.loads(history)
    return at(first(history), "timestamp")


def _realm(neighbours: NearbyFiles, folder: PurePosixPath) -> _Realm:
    tables = neighbours.json(folder / "realm.json") or neighbours.json(folder / "user.json")
    own = first(tables, "zerver_realm")
    name, founded = label(own, "string_id"), label(own, "date_created")
    people = [person for table in _PEOPLE for person in elements(tables, table)]
    bots = [person for person in people if at(person, "is_bot")] + elements(tables, _PEOPLE[-1])
    streams = {label(row, "id"): label(row, "name") for row in elements(tables, "zerver_stream")}
    files = neighbours.matching(folder, r"messages-\d+\.json")
    site = site_in_addresses(people) or linked_site(files, streams, "zerver_message")
    members, reactions = defaultdict(set), defaultdict(list)
    for row in elements(tables, "zerver_subscription"):
        members[label(row, "recipient")].add(label(row, "user_profile"))
    for row in elements(tables, "zerver_reaction"):
        reactions[label(row, "message")].append(row)
    channels = {key: stream(name, key, title, site) for key, title in streams.items() if title}
    for row in elements(tables, "zerver_stream"):
        if (closed := at(row, "invite_only")) is not None and (key := label(row, "id")) in channels:
            channels[key] = replace(channels[key], is_private=closed is not False)
    return _Realm(
        name=name,
        site=site,
        mark=founded and digest(founded)[:8],
        people={label(person, "id"): _name(person) for person in people},
        bots={label(bot, "id") for bot in bots},
        streams=channels,
        recipients={label(row, "id"): row for row in elements(tables, "zerver_recipient")},
        members=members,
        reactions=reactions,
    )


def _name(person: Any) -> str:
    """Return a person's name. A system bot has only an address, like notification-bot@zulip.com."""
    address = label(person, "email").partition("@")[0]
    return label(person, "full_name") or address.replace("-", " ").title()


def site_in_addresses(people: Iterable[Any]) -> str:
    """Infer the server's address from a masked email address such as user8@SERVER."""
    for person in people:
        address = rf"user{re.escape(label(person, 'id'))}@([\w-]+(?:\.[\w-]+)+)"
        if hidden := re.fullmatch(address, label(person, "email")):
            return f"https://{hidden[1]}"
    return ""


def linked_site(files: Iterable[File], streams: Mapping[str, str], *path: str) -> str:
    """Infer the server's address from the first link to one of the export's own streams."""
    for file in files if streams else ():
        for message in find(file, *path, EACH):
            for site, stream_id, slug in _STREAM_LINK.findall(text(message, "content")):
                if stream_id in streams and _letters(slug) == _letters(streams[stream_id]):
                    return str(site)
    return ""


def _letters(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).lower()
