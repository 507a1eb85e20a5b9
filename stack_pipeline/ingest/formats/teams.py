"""Reads Microsoft Teams: pages of Graph's messages, or the files of the admin export tool."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, urlencode

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Place, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time, total
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.html import Element, parse_html, render
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.parsing.layout import format_forward
from stack_pipeline.ingest.source import Export, NearbyFiles, Source

_COMPANIONS = r"(teams|users)/((teams|users)\w+|[^/]+/(team|channel|meeting)\w*_[^/]+)\.json"
_CHATS = ("@thread.v2", "@unq.gbl.spaces")  # how their ids end
_CARD_TEXTS = ("title", "subtitle", "text", "value")
# Teams mentions a person once for each word of their name.
_NEXT_WORD = re.compile(r'</at>(?:&nbsp;|\s)<at id="(\d{1,4})">')


def recognise(source: Source) -> Export | None:
    top = source.outline
    record = _camel_case(first(top, "value") or first(top))
    if not has(record, "createdDateTime", "messageType", "body"):
        return None
    file = source.file
    return Export(_read(file, source.neighbours), _COMPANIONS, file.path.parent.parent.parent)


def _read(file: File, neighbours: NearbyFiles) -> Items:
    names = neighbours.once(_names, file.path.parent)
    yield from neighbours.once(_channels, file.path.parent)
    for number, message in enumerate(_records(file), start=1):
        if label(message, "messageType") != "message":
            continue
        place, own_id = _place(message) or file.path.stem, label(message, "id")
        conversation, created_at = f"teams-{place}", time(message, "createdDateTime")
        if not own_id or not created_at:
            yield SetAside(
                f"record {number}", NO_ID_OR_TIME, message, _author(message), conversation
            )
            continue
        root, subject = label(message, "replyToId"), label(message, "subject")
        parent = label(_attached(message, "messageReference"), "messageId")
        yield Post(
            id=f"{conversation}-{own_id}",
            created_at=created_at,
            author=_author(message),
            content=_message_text(message, "" if root else subject),
            conversation_id=conversation,
            conversation_name=names.get(place, place),
            thread_id=f"{conversation}-{root}" if root else None,
            names_root=True,
            reply_to=f"{conversation}-{parent}" if parent else None,
            edited_at=time(message, "lastEditedDateTime"),  # A reaction moves lastModified too.
            url=text(message, "webUrl") or _url(message),
            is_bot=bool(at(message, "from", "application") and not at(message, "from", "user")),
            author_id=_author_id(message),
            reactions=total(message, "reactions"),
            is_private=bool(label(message, "chatId") or place.endswith(_CHATS)) or None,
            kind="deletion" if at(message, "deletedDateTime") else "message",
        )


def _records(file: File) -> Iterator[Any]:
    path = (EACH,) if file.head().lstrip().startswith("[") else ("value", EACH)
    for record in map(_camel_case, find(file, *path)):
        yield record
        yield from elements(record, "replies")


def _camel_case(value: Any) -> Any:
    """Lower the first letter of every key, which the export tool capitalises."""
    if isinstance(value, dict):
        return {key[:1].lower() + key[1:]: _camel_case(inner) for key, inner in value.items()}
    return [_camel_case(inner) for inner in value] if isinstance(value, list) else value


def _names(neighbours: NearbyFiles, folder: PurePosixPath) -> dict[str, str]:
    """Map the ids of channels and chats to names. An unlisted one is named after its writers."""
    listed, writers = {}, defaultdict(set)
    channels = neighbours.json(folder / f"channels_{folder.name}.json")
    files = neighbours.matching(folder, r"[^/]+\.json")
    for records in (elements(_camel_case(channels)), *map(_records, files)):
        for record in records:
            if name := label(record, "displayName") or label(record, "topic"):
                listed[label(record, "id")] = name
            elif name := _author(record):
                writers[_place(record)].add(name)
    return {place: ", ".join(sorted(names)[:5]) for place, names in writers.items()} | listed


def _channels(neighbours: NearbyFiles, folder: PurePosixPath) -> list[Place]:
    """Return the privacy of a team's channels. Only a standard one is as open as its team."""
    teams = elements(_camel_case(neighbours.json(folder.parent / "teamsList.json")))
    team = next((one for one in teams if label(one, "groupsId") == folder.name), None)
    privacy = label(team, "privacy").lower()
    places = []
    for one in elements(_camel_case(neighbours.json(folder / f"channels_{folder.name}.json"))):
        kind = label(one, "membershipType").lower()
        is_private = kind not in ("", "standard") or privacy not in ("", "public")
        if is_private or (kind and privacy):
            places.append(Place(f"teams-{label(one, 'id')}", is_private, label(one, "displayName")))
    return places


def _place(message: Any) -> str:
    return label(message, "channelIdentity", "channelId") or label(message, "chatId")


def _author(message: Any) -> str:
    sender = at(message, "from")
    return label(sender, "user", "displayName") or label(sender, "application", "displayName")


def _author_id(message: Any) -> str | None:
    own_id = label(message, "from", "user", "id") or label(message, "from", "application", "id")
    return f"teams-{own_id}" if own_id else None


def _url(message: Any) -> str | None:
    own_id, team = label(message, "id"), label(message, "channelIdentity", "teamId")
    in_channel = {"groupId": team, "parentMessageId": label(message, "replyToId") or own_id}
    query = urlencode(
        in_channel if team else {"context": '{"contextType":"chat"}'}, errors="ignore"
    )
    path = quote(f"{_place(message)}/{own_id}", errors="ignore")
    return f"https://teams.microsoft.com/l/message/{path}?{query}" if _place(message) else None


def _message_text(message: Any, subject: str) -> str:
    body = text(message, "body", "content")
    if label(message, "body", "contentType").lower() == "html":
        body = _readable(_whole_mentions(body, elements(message, "mentions")))
    original = _attached(message, "forwardedMessageReference")
    sender = label(original, "originalMessageSender", "user", "displayName")
    parts = [
        subject,
        body,
        format_forward(sender, _readable(text(original, "originalMessageContent"))),
    ]
    files = []
    for attachment in elements(message, "attachments"):
        kind = text(attachment, "contentType")
        if ".card." in kind:
            parts += _card(_content(attachment))
        elif not kind.endswith("Reference") and label(attachment, "name"):
            files.append(label(attachment, "name"))
    return with_attachments("\n".join(filter(None, parts)), files)


def _whole_mentions(html: str, mentions: list[Any]) -> str:
    whom = {label(mention, "id"): at(mention, "mentioned") for mention in mentions}

    def join(gap: re.Match[str]) -> str:
        return " " if whom.get(gap[1], 0) == whom.get(str(int(gap[1]) - 1)) else gap[0]

    return _NEXT_WORD.sub(join, html)


def _readable(html: str) -> str:
    return render(parse_html(html), _render_element).replace("\xa0", " ").strip()


def _render_element(element: Element, inner: str) -> str | None:
    if element.tag == "at":
        return f"@{inner}"
    if element.tag in ("emoji", "customemoji"):
        return element.get("alt", "") + inner
    if element.tag == "img" and "emoji" not in element.get("itemtype", "").lower():
        return with_attachments("", [""]) + "\n"
    return f"```\n{inner.rstrip()}\n```\n" if element.tag == "codeblock" else None


def _attached(message: Any, kind: str) -> Any:
    attachments = elements(message, "attachments")
    return next((_content(one) for one in attachments if at(one, "contentType") == kind), None)


def _content(attachment: Any) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text(attachment, "content"))
    return None


def _card(card: Any) -> list[str]:
    """Return a card's texts in reading order, without those of its buttons."""
    words, waiting = [], [card]
    while waiting:
        part = waiting.pop()
        words += [text(part, name) for name in _CARD_TEXTS]
        if isinstance(part, dict):
            part = [inner for key, inner in part.items() if key not in ("actions", "buttons")]
        waiting += reversed(elements(part))
    return words
