"""Slack workspace exports: a folder for each conversation, and in it a file for each day."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside
from stack_pipeline.ingest.formats.slack.text import readable
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.parsing.times import parse_time
from stack_pipeline.ingest.source import Export, Neighbours, Source

_COMPANIONS = (
    r"((org_)?users|channels|groups|dms|mpims|integration_logs|canvases|lists|content_flags"
    r"|file_conversations|huddle_transcripts|[^/]+/canvas_in_the_conversation)\.json|__uploads/.*"
)
_SAID = re.compile(r"|(bot|me)_message|file_(share|comment|mention)|\w+_broadcast|slackbot_\w+")
_NOTICE = re.compile(r"(channel|group|bot|app|reminder|huddle|sh_room|joiner|welcome)_\w+|\w+_item")
_DELETED = ("tombstone", "message_deleted")


@dataclass(frozen=True, slots=True)
class _Directory:
    names: dict[str, str]  # of people and conversations, by id
    bots: set[str]
    ids: dict[str, str]  # of conversations, by folder


def recognise(source: Source) -> Export | None:
    record = first(source.outline)
    if not isinstance(source.outline, list) or not has(record, "ts"):
        return None
    is_a_day = re.match(r"\d{4}-\d\d-\d\d", source.file.path.name)
    is_marked = at(record, "type") == "message" or (is_a_day and has(record, "user", "text"))
    foreign = {"author", "content", "sender", *(() if is_a_day else ("id", "channel"))}
    if record.keys() & foreign or not is_marked:
        return None
    root = source.file.path.parent.parent
    return Export(_read(source.file, source.neighbours, root), _COMPANIONS, root)


def _read(file: File, neighbours: Neighbours, root: PurePosixPath) -> Items:
    directory = neighbours.once(_directory, root)
    folder = file.path.parent.name
    channel = directory.ids.get(folder, folder)
    conversation = f"slack-{channel}"
    for number, record in enumerate(find(file, EACH), start=1):
        message, edited = _as_it_stands(record)
        subtype, ts = label(message, "subtype"), label(message, "ts")
        if _NOTICE.fullmatch(subtype) and not _SAID.fullmatch(subtype):
            continue
        author, created_at = _author(message, directory), parse_time(ts)
        if not created_at or not (subtype in _DELETED or _SAID.fullmatch(subtype)):
            reason = f"an unknown kind, {subtype!r}" if created_at else NO_ID_OR_TIME
            yield SetAside(f"record {number}", reason, record, author, conversation)
            continue
        thread = label(message, "thread_ts")
        url = f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}"
        yield Post(
            id=f"{conversation}-{ts}",
            created_at=created_at,
            author=author,
            content=readable(message, directory.names),
            conversation_id=conversation,
            conversation_name=directory.names.get(channel, folder),
            thread_id=f"{conversation}-{thread}" if thread else None,
            names_root=True,
            edited_at=parse_time(edited) or time(message, "edited", "ts"),
            url=url if folder in directory.ids else None,
            is_bot=_is_bot(message, directory),
            kind="deletion" if subtype in _DELETED else "message",
        )


def _as_it_stands(record: Any) -> tuple[Any, str]:
    """The message that an entry of the edit log is about, and the time of the edit."""
    subtype = at(record, "subtype")
    if subtype not in ("message_changed", "message_deleted", "message_replied"):
        return record, ""
    if subtype != "message_deleted" and has(at(record, "message"), "ts"):
        message = record["message"]
        is_dated = has(message, "edited") or subtype == "message_replied"
        return message, "" if is_dated else label(record, "ts")
    before = at(record, "original") or at(record, "previous_message") or at(record, "previous")
    ts = label(record, "original_ts") or label(before, "ts") or label(record, "deleted_ts")
    message = record | {
        "ts": ts or label(record, "ts"),
        "subtype": subtype if subtype == "message_deleted" else "",
        "user": at(before, "user") or at(record, "user") or at(record, "editor_id"),
        "thread_ts": at(before, "thread_ts") or at(record, "thread_ts"),
    }
    return message, label(record, "ts")


def _author(message: Any, directory: _Directory) -> str:
    user = label(message, "user") or label(message, "comment", "user")
    return (
        directory.names.get(user)
        or _name(at(message, "user_profile"))
        or label(message, "username")
        or label(message, "bot_profile", "name")
        or ("Slackbot" if user == "USLACKBOT" else user)
        or label(message, "bot_id")
    )


def _is_bot(message: Any, directory: _Directory) -> bool:
    user = label(message, "user")
    if user in directory.names:  # A person who posts through an app has a bot_id too.
        return user in directory.bots
    return (
        bool(at(message, "bot_id"))
        or user == "USLACKBOT"
        or (at(message, "subtype") == "bot_message")
    )


def _name(person: Any) -> str:
    profile = at(person, "profile") or person
    names = (text(profile, "display_name"), text(profile, "real_name"), text(person, "real_name"))
    return next(filter(str.strip, names), text(person, "name"))


def _directory(neighbours: Neighbours, root: PurePosixPath) -> _Directory:
    # Enterprise Grid keeps each workspace in teams/NAME, two folders below its people.
    lists = (root.parent.parent / "org_users.json", root / "org_users.json", root / "users.json")
    people = [person for path in lists for person in elements(neighbours.json(path))]
    names = {label(person, "id"): _name(person) for person in people if label(person, "id")}
    bots = {label(person, "id") for person in people if at(person, "is_bot")} | {"USLACKBOT"}
    ids = {}
    for kind in ("channels", "groups", "mpims", "dms"):
        for channel in elements(neighbours.json(root / f"{kind}.json")):
            if own_id := label(channel, "id"):
                ids[own_id] = ids[label(channel, "name") or own_id] = own_id
                members = (names.get(label(m), label(m)) for m in elements(channel, "members"))
                is_direct = kind in ("mpims", "dms")
                name = ", ".join(sorted(members)) if is_direct else ""
                names[own_id] = name or label(channel, "name") or own_id
    return _Directory(names, bots, ids)
