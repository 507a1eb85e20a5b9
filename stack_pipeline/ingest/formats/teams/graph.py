"""Reads Graph's messages: in pages, one to a file, or as the admin export tool saves them."""

from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, urlencode

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Place, Post, SetAside
from stack_pipeline.ingest.formats.teams.directory import Directory
from stack_pipeline.ingest.formats.teams.message import QUOTE, message_text
from stack_pipeline.ingest.formats.teams.records import (
    account,
    camel_case,
    content_of,
    path_to_records,
    place_of,
    records,
)
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time, total
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = (
    r"(teams|users)/((teams|users)\w+|[^/]+/(team|channel|meeting)\w*_[^/]+)\.json"
    r"|(.*/)?hosted_content_[^/]+"  # pictures and code, as the backup script saves them
)
_CHATS = ("@thread.v2", "@unq.gbl.spaces")  # how their ids end
_EVENT = "<systemEventMessage"
_NOTICES = ("systemeventmessage", "chatevent", "typing")


def recognise(source: Source) -> Export | None:
    file, path = source.file, path_to_records(source.outline)
    record = camel_case(first(source.outline, *path[:-1]))
    if has(record, "createdDateTime", "messageType", "body"):
        Directory.of(source.neighbours).add_graph_file(file, path)
        items = _read(file, path, source.neighbours)
        return Export(items, _COMPANIONS, file.path.parent.parent.parent)
    if any(has(record, "id", name) for name in ("displayName", "topic", "chatType")):
        Directory.of(source.neighbours).add_graph_file(file, path)
    # Lists of users and channels look like any app's, so the next formats get their turn.
    is_a_chat = has(record, "id", "topic", "chatType", "createdDateTime")
    return Export(iter(())) if is_a_chat and not has(record, "messages") else None


def _read(file: File, path: tuple[str, ...], neighbours: NearbyFiles) -> Items:
    directory = Directory.of(neighbours)
    yield from neighbours.once(_channels, file.path.parent)
    for number, message in enumerate(records(file, path), start=1):
        if _is_notice(message, directory):
            continue
        place, own_id = place_of(message) or file.path.stem, label(message, "id")
        conversation, created_at = f"teams-{place}", time(message, "createdDateTime")
        sender, kind = label(account(at(message, "from")), "id"), label(message, "messageType")
        app = label(message, "from", "application", "displayName")
        # The id stands in for a name that no file gives, so that two such people stay two.
        author = directory.person(at(message, "from")) or app or sender
        author_id = f"teams-{sender}" if sender else None
        is_known = kind.lower() == "message"
        if not (is_known and own_id and created_at):
            reason = NO_ID_OR_TIME if is_known else f"unknown messageType {kind[:40]!r}"
            whose, (_, unread) = (author, conversation, author_id), message_text(message, directory)
            yield SetAside(f"record {number}", reason, message, *whose, unread)
            continue
        root, parent = label(message, "replyToId"), _quoted_id(message)
        content, unread = message_text(message, directory)
        yield Post(
            id=f"{conversation}-{own_id}",
            created_at=created_at,
            author=author,
            content=content,
            conversation_id=conversation,
            conversation_name=directory.conversation(place),
            thread_id=f"{conversation}-{root}" if root else None,
            names_root=True,
            reply_to=f"{conversation}-{parent}" if parent else None,
            edited_at=time(message, "lastEditedDateTime"),  # A reaction moves lastModified too.
            url=text(message, "webUrl") or _url(message),
            is_bot=bool(at(message, "from", "application") and not at(message, "from", "user")),
            author_id=author_id,
            reactions=total(message, "reactions"),
            is_private=bool(label(message, "chatId") or place.endswith(_CHATS)) or None,
            kind="deletion" if at(message, "deletedDateTime") else "message",
            unread=unread,
        )


def _is_notice(message: Any, directory: Directory) -> bool:
    """Check for an event. Graph may call it `unknownFutureValue`."""
    kind = label(message, "messageType").lower()
    if kind == "message":
        return False
    if kind in _NOTICES or not has(message):
        return True
    is_event = at(message, "eventDetail") or _EVENT in text(message, "body", "content")
    return bool(is_event) or not any(message_text(message, directory))


def _channels(neighbours: NearbyFiles, folder: PurePosixPath) -> list[Place]:
    """Return the privacy of a team's channels. Only a standard one is as open as its team."""
    teams = elements(camel_case(neighbours.json(folder.parent / "teamsList.json")))
    team = next((one for one in teams if label(one, "groupsId") == folder.name), None)
    privacy = label(team, "privacy").lower()
    places = []
    for one in elements(camel_case(neighbours.json(folder / f"channels_{folder.name}.json"))):
        kind = label(one, "membershipType").lower()
        is_private = kind not in ("", "standard") or privacy not in ("", "public")
        if is_private or (kind and privacy):
            places.append(Place(f"teams-{label(one, 'id')}", is_private, label(one, "displayName")))
    return places


def _quoted_id(message: Any) -> str:
    quotes = (one for one in elements(message, "attachments") if at(one, "contentType") == QUOTE)
    return label(content_of(next(quotes, None)), "messageId")


def _url(message: Any) -> str | None:
    own_id, team = label(message, "id"), label(message, "channelIdentity", "teamId")
    in_channel = {"groupId": team, "parentMessageId": label(message, "replyToId") or own_id}
    query = urlencode(
        in_channel if team else {"context": '{"contextType":"chat"}'}, errors="ignore"
    )
    path = quote(f"{place_of(message)}/{own_id}", errors="ignore")
    return f"https://teams.microsoft.com/l/message/{path}?{query}" if place_of(message) else None
