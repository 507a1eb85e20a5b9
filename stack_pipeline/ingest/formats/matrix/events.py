"""Turns Matrix events, from an export or the API, into posts."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, urlencode

from stack_pipeline.core.post import NO_ID_OR_TIME, Items, Post, SetAside, with_attachments
from stack_pipeline.ingest.parsing.fields import (
    at,
    elements,
    has,
    label,
    other_fields,
    text,
    time,
    total,
)

_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
_MESSAGE_TYPES = ("m.room.message", "m.sticker", "m.room.encrypted", *_POLLS)
_NOTICE_TYPES = re.compile(r"\.(poll|call|rtc|key)\.|^m\.reaction$")
_MEDIA = ("m.image", "m.file", "m.video", "m.audio")
_CLOSED_HISTORY = ("invited", "joined")  # Whoever joins later cannot read it.
_ENVELOPE = ("content.msgtype", "content.format", "content.m.relates_to", "content.m.mentions")
_QUOTED_PARENT = re.compile(r"\A> (?:\* )?<@.*\n(?:>.*\n)*\n")


@dataclass(slots=True)
class Privacy:
    """Works out who can read a room. Pass its events to `add` in order."""

    join_rule: str = ""
    history: str = ""  # its visibility from here on
    is_closed: bool = False  # It is encrypted or direct, or has messages that newcomers cannot see.
    seems_closed: bool = False  # by signs that any member can give, which a join rule outranks

    def add(self, event: Any) -> None:
        kind, content = label(event, "type"), at(event, "content")
        # Any member can send an event of these types, but only as a message, without a state key.
        is_state = has(event, "state_key")
        if kind == "m.room.join_rules" and is_state:
            self.join_rule = label(content, "join_rule") or "invite"
        elif kind == "m.room.history_visibility" and is_state:
            self.history = label(content, "history_visibility")
        self.is_closed |= kind == "m.room.encryption" and is_state
        self.is_closed |= kind in _MESSAGE_TYPES and self.history in _CLOSED_HISTORY
        self.seems_closed |= kind == "m.room.encrypted"
        self.seems_closed |= kind == "m.room.member" and at(content, "is_direct") is True

    @property
    def is_private(self) -> bool | None:
        if self.is_closed or self.history in _CLOSED_HISTORY:
            return True
        return self.join_rule != "public" if self.join_rule else self.seems_closed or None


@dataclass(slots=True)
class Room:
    """The names, reactions and privacy of a room. `scan` fills in what is not given."""

    id: str = ""
    name: str = ""
    names: dict[str, str] = field(default_factory=dict)  # of members, by id
    reactions: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    redacted: set[str] = field(default_factory=set)
    # By room, as a list of events may hold several.
    privacy: defaultdict[str, Privacy] = field(default_factory=lambda: defaultdict(Privacy))

    def scan(self, events: Iterable[Any]) -> None:
        """Collect those facts from events, before `posts` reads them.

        A member's first name wins.
        """
        latest_name = ""
        for event in events:
            kind, content = at(event, "type"), at(event, "content")
            own_id, relation = label(event, "event_id"), at(content, "m.relates_to")
            self.id = self.id or label(event, "room_id")
            self.privacy[label(event, "room_id") or self.id].add(event)
            if kind == "m.direct" and has(content):
                for room in (one for person in content for one in elements(content, person)):
                    self.privacy[label(room)].is_closed = True
            elif kind == "m.room.name":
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


def posts(event: Any, room: Room, place: str = "") -> Items:
    """Yield the message, edit or deletion in one event. Pass a room's events in order."""
    kind = label(event, "type")
    if kind == "m.room.member" and (renamed := label(event, "content", "displayname")):
        room.names[label(event, "state_key")] = renamed
    elif kind in _MESSAGE_TYPES or kind == "m.room.redaction" or _is_unknown_message(event):
        yield from _items(event, place or f"event {label(event, 'event_id')}", room)


def _is_unknown_message(event: Any) -> bool:
    """Check for an event of another type that has a text for clients which do not know it."""
    is_notice = has(event, "state_key") or _NOTICE_TYPES.search(label(event, "type"))
    return not is_notice and bool(_message_text(at(event, "content"), ""))


def _items(event: Any, place: str, room: Room) -> Items:
    content, sender = at(event, "content"), label(event, "sender")
    own_id, created_at = label(event, "event_id"), time(event, "origin_server_ts")
    author, room_id = room.names.get(sender, sender), label(event, "room_id") or room.id
    conversation = f"matrix-{room_id or room.name}"
    if not own_id or not created_at:
        yield SetAside(place, NO_ID_OR_TIME, event, author, conversation)
        return
    post = Post(own_id, created_at, author, "", conversation, room.name)
    post.author_id = f"matrix-{sender}" if sender else None
    post.is_private = room.privacy[room_id].is_private
    relation = at(content, "m.relates_to")
    if at(event, "type") == "m.room.redaction":
        post.id, post.kind = _redacts(event), "deletion"
    elif not content or at(event, "unsigned", "redacted_because"):
        post.kind = "deletion"
    elif at(event, "type") == "m.room.encrypted" or at(content, "msgtype") == "m.bad.encrypted":
        yield SetAside(
            place, "encrypted, and the export could not read it", event, author, conversation
        )
        return
    elif at(relation, "rel_type") == "m.replace":
        if not sender:
            return  # The merge counts an edit only if its sender is the message's.
        post.id, post.kind = label(relation, "event_id"), "edit"
        post.edited_at, post.edit_id = created_at, own_id
        new = at(content, "m.new_content")
        post.content = _message_text(new, author) or text(content, "body").removeprefix("* ")
    elif label(content, "msgtype").startswith("m.key."):
        return
    else:
        _fill(post, event)
        post.url = _url(room_id, own_id, sender) if room_id else None
        bundled = total(event, "unsigned", "m.relations", "m.annotation", "chunk")
        # Many exports leave reactions out, so finding none does not mean that there are none.
        post.reactions = len(room.reactions.get(own_id, set()) - room.redacted) or bundled or None
        yield from _with_bundled_edit(post, event)
        return
    yield post


def _with_bundled_edit(post: Post, event: Any) -> Items:
    """Yield the message, and then any edit that the server has bundled with it."""
    edit = at(event, "unsigned", "m.relations", "m.replace")
    new = at(edit, "content", "m.new_content")
    # Older servers give no content there, having put the edit's in place of the message's.
    is_whole = new or not has(edit, "content")
    if not (edit and is_whole and label(edit, "sender") == label(event, "sender")):
        yield post
        return
    edited = replace(
        post, edited_at=time(edit, "origin_server_ts"), edit_id=label(edit, "event_id")
    )
    if new:
        edited.content = _text_without_quote(new, event, post.author)
    if edited.content != post.content:
        yield post
        edited.kind = "edit"
    yield edited


def _redacts(event: Any) -> str:
    return label(event, "redacts") or label(event, "content", "redacts")


def _url(room_id: str, event_id: str, sender: str) -> str:
    """Build a link to an event. It names the sender's server, as a room's id is not enough."""
    servers = dict.fromkeys(filter(None, (one.partition(":")[2] for one in (sender, room_id))))
    path = "/".join(quote(part, safe="!$:", errors="replace") for part in (room_id, event_id))
    via = urlencode({"via": list(servers)}, doseq=True, errors="replace")
    return f"https://matrix.to/#/{path}?{via}".removesuffix("?")


def _fill(post: Post, event: Any) -> None:
    content, relation = event["content"], at(event, "content", "m.relates_to")
    post.content = _text_without_quote(at(content, "m.new_content") or content, event, post.author)
    post.unread = () if post.content else other_fields({"content": content}, _ENVELOPE)
    post.is_bot = at(content, "msgtype") == "m.notice"
    if at(relation, "rel_type") == "m.thread":
        post.thread_id, post.names_root = label(relation, "event_id"), True
    if parent := label(relation, "m.in_reply_to", "event_id"):
        post.reply_to = None if at(relation, "is_falling_back") else parent


def _text_without_quote(content: Any, event: Any, author: str) -> str:
    """Return the text of a message's or an edit's content, without the quoted parent."""
    plain = _message_text(content, author, is_sticker=at(event, "type") == "m.sticker")
    is_reply = label(event, "content", "m.relates_to", "m.in_reply_to", "event_id")
    return _QUOTED_PARENT.sub("", plain) if is_reply else plain


def _message_text(content: Any, author: str, is_sticker: bool = False) -> str:
    body, kind = text(content, "body"), label(content, "msgtype")
    if kind in _MEDIA or is_sticker:
        name = text(content, "filename") or body
        return with_attachments("" if body == name else body, [name])
    if kind == "m.emote":
        return f"{author} {body}"
    poll = text(content, "org.matrix.msc1767.text") or text(content, "m.text")
    return body or poll or "".join(text(part, "body") for part in elements(content, "m.text")[:1])
