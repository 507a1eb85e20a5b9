"""Matrix rooms, as Element exports them or as a plain list of events."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import at, elements, first, has, label, text, time, total
from stack_pipeline.ingest.parsing.files import File
from stack_pipeline.ingest.parsing.json_stream import EACH, find
from stack_pipeline.ingest.source import Export, Source

_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
_SAID = ("m.room.message", "m.sticker", "m.room.encrypted", *_POLLS)
_MEDIA = ("m.image", "m.file", "m.video", "m.audio")
_QUOTED_PARENT = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n")


@dataclass(slots=True)
class Room:
    """What only other events say about an event. What is not given, `survey` finds."""

    id: str = ""
    name: str = ""
    names: dict[str, str] = field(default_factory=dict)  # of members, by id
    senders: dict[str, str] = field(default_factory=dict)  # by event
    reactions: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    redacted: set[str] = field(default_factory=set)

    def survey(self, events: Iterable[Any]) -> None:
        """Look through events before `posts` is given them. Members get their earliest name."""
        latest_name = ""
        for event in events:
            kind, content = at(event, "type"), at(event, "content")
            own_id, relation = label(event, "event_id"), at(content, "m.relates_to")
            self.id = self.id or label(event, "room_id")
            self.senders[own_id] = label(event, "sender")
            if kind == "m.room.name":
                latest_name = label(content, "name")
            elif kind == "m.room.member":
                before = label(event, "unsigned", "prev_content", "displayname")
                if earliest := before or label(content, "displayname"):
                    self.names.setdefault(label(event, "state_key"), earliest)
            elif kind == "m.room.redaction":
                self.redacted.add(_redacts(event))
            elif at(relation, "rel_type") == "m.annotation":
                self.reactions[label(relation, "event_id")].add(own_id)
        self.name = self.name or latest_name or self.id


def recognise(source: Source) -> Export | None:
    top = source.outline
    holder = [name for name in ("messages", "chunk", "events") if has(top, name)][:1]
    if not has(first(top, *holder), "origin_server_ts", "sender"):
        return None
    path = (*holder, EACH) if holder or isinstance(top, list) else ()
    return Export(_read(source.file, path, label(top, "room_name")), r"files/.*")


def _read(file: File, path: tuple[str, ...], name: str) -> Items:
    room = Room(name=name)
    room.survey(find(file, *path))
    room.name = room.name or file.path.stem
    for number, event in enumerate(find(file, *path), start=1):
        yield from posts(event, room, f"event {number}")


def posts(event: Any, room: Room, place: str = "") -> Items:
    """The message, edit or deletion in one event. Give a room's events in their order."""
    kind = label(event, "type")
    if kind == "m.room.member" and (renamed := label(event, "content", "displayname")):
        room.names[label(event, "state_key")] = renamed
    elif kind in _SAID or kind == "m.room.redaction":
        yield from _items(event, place or f"event {label(event, 'event_id')}", room)


def _items(event: Any, place: str, room: Room) -> Items:
    content, sender = at(event, "content"), label(event, "sender")
    own_id, created_at = label(event, "event_id"), time(event, "origin_server_ts")
    author, room_id = room.names.get(sender, sender), label(event, "room_id") or room.id
    conversation = f"matrix-{room_id or room.name}"
    if not own_id or not created_at:
        yield SetAside(place, NO_ID_OR_TIME, event, author, conversation)
        return
    post = Post(own_id, created_at, author, "", conversation, room.name)
    relation = at(content, "m.relates_to")
    if event["type"] == "m.room.redaction":
        post.id, post.kind = _redacts(event), "deletion"
    elif not content or at(event, "unsigned", "redacted_because"):
        post.kind = "deletion"
    elif event["type"] == "m.room.encrypted" or at(content, "msgtype") == "m.bad.encrypted":
        yield SetAside(
            place, "encrypted, and the export could not read it", event, author, conversation
        )
        return
    elif at(relation, "rel_type") == "m.replace":
        post.id, post.kind, post.edited_at = label(relation, "event_id"), "edit", created_at
        if room.senders.get(post.id, sender) != sender:
            return  # Clients ignore an edit of someone else's message.
        new = at(content, "m.new_content")
        post.content = _said(new, author) or text(content, "body").removeprefix("* ")
    elif label(content, "msgtype").startswith("m.key."):
        return
    else:
        _fill(post, event)
        post.url = _url(room_id, own_id, sender) if room_id else None
        bundled = total(event, "unsigned", "m.relations", "m.annotation", "chunk")
        # Many exports leave reactions out, so finding none does not mean that there are none.
        post.reactions = len(room.reactions.get(own_id, set()) - room.redacted) or bundled or None
    yield post


def _redacts(event: Any) -> str:
    return label(event, "redacts") or label(event, "content", "redacts")


def _url(room_id: str, event_id: str, sender: str) -> str:
    """A room's id leads nowhere without a server that is in the room, such as the sender's."""
    servers = dict.fromkeys(filter(None, (one.partition(":")[2] for one in (sender, room_id))))
    path = "/".join(quote(part, safe="!$:", errors="replace") for part in (room_id, event_id))
    via = urlencode({"via": list(servers)}, doseq=True, errors="replace")
    return f"https://matrix.to/#/{path}?{via}".removesuffix("?")


def _fill(post: Post, event: Any) -> None:
    content, relation = event["content"], at(event, "content", "m.relates_to")
    edit = at(event, "unsigned", "m.relations", "m.replace")
    latest = at(edit, "content", "m.new_content") or at(content, "m.new_content") or content
    post.content = _said(latest, post.author, is_sticker=event["type"] == "m.sticker")
    post.edited_at = time(edit, "origin_server_ts")
    post.is_bot = at(content, "msgtype") == "m.notice"
    if at(relation, "rel_type") == "m.thread":
        post.thread_id, post.names_root = label(relation, "event_id"), True
    if parent := label(relation, "m.in_reply_to", "event_id"):
        post.content = _QUOTED_PARENT.sub("", post.content)
        post.reply_to = None if at(relation, "is_falling_back") else parent


def _said(content: Any, author: str, is_sticker: bool = False) -> str:
    body, kind = text(content, "body"), label(content, "msgtype")
    if kind in _MEDIA or is_sticker:
        name = text(content, "filename") or body
        return with_attachments("" if body == name else body, [name])
    if kind == "m.emote":
        return f"{author} {body}"
    poll = text(content, "org.matrix.msc1767.text") or text(content, "m.text")
    return body or poll or "".join(text(part, "body") for part in elements(content, "m.text")[:1])
