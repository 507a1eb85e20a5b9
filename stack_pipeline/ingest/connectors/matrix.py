"""Syncs Matrix through its client API. Edits and deletions are events, so one token finds all."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from stack_pipeline.core.post import Item, Place, Post
from stack_pipeline.ingest.connectors.client import PagingGuard, RefusalError, require_list
from stack_pipeline.ingest.connectors.connector import Channel, Connector, Page, TokenAccess
from stack_pipeline.ingest.formats.matrix.events import Privacy, Room, posts
from stack_pipeline.ingest.parsing.fields import at, elements, has, label, time

_PAGE = 1000
_WITH_SENDERS = json.dumps({"lazy_load_members": True})
_REACTIONS_KEPT = 200  # of each room: taking one back does not say which message it was on
_EVENT_ID = re.compile(r"\$[!-~]{1,254}")  # A sender may write anything in its place.
_ENCRYPTED = "it is encrypted, and Stacks holds no keys; export it from Element instead"


class Matrix(Connector):
    api_path = "/_matrix/client"

    def list_channels(self) -> TokenAccess:
        rooms = require_list(self.client.get("v3/joined_rooms"), "joined_rooms")
        self._me = label(self.client.get("v3/account/whoami"), "user_id")
        marked = self._get_or_none(f"v3/user/{_quote(self._me)}/account_data/m.direct") or {}
        direct = {room for person in marked for room in elements(marked, person)}
        self._names: dict[str, dict[str, str]] = {}
        channels = filter(None, (self._channel(room, room in direct) for room in sorted(rooms)))
        note = "Rooms are listed only if this account has joined them; an invitation is not enough."
        return TokenAccess(self._me, list(channels), [note])

    def _channel(self, room: str, is_direct: bool) -> Channel | None:
        events = elements(self._get_or_none(f"v3/rooms/{_quote(room)}/state"))
        own = [event for event in events if not label(event, "state_key")]  # of the whole room
        room_state = {label(event, "type"): at(event, "content") for event in own}
        if not room_state or at(room_state, "m.room.create", "type") == "m.space":
            return None
        names = self._names[room] = _members(events)
        name = label(room_state, "m.room.name", "name")
        name = name or label(room_state, "m.room.canonical_alias", "alias").lstrip("#")
        others = ", ".join(sorted(own for user, own in names.items() if user != self._me))
        privacy = Privacy(is_closed=self.state.cursors.get(room, {}).get("is_closed", False))
        for event in own:
            privacy.add(event)
        return Channel(
            room,
            name or others or room,
            is_private=privacy.is_private is not False,
            is_direct=is_direct or not name,  # Clients show a nameless room as a chat of people.
            obstacle=_ENCRYPTED if "m.room.encryption" in room_state else "",
        )

    def conversation(self, channel_id: str) -> str:
        return f"matrix-{channel_id}"

    def pages(self, channel: Channel) -> Iterator[Page]:
        saved, path = self.state.cursors.get(channel.id), f"rooms/{_quote(channel.id)}"
        token = saved["from"] if saved else self._token_at_since(path)
        reactions: dict[str, str] = dict(saved["reactions"]) if saved else {}
        past = Privacy(**{name: saved[name] for name in ("history", "is_closed")} if saved else {})
        edits: dict[str, str] = {}  # the message of each, as they may not be stored yet
        guard = PagingGuard()
        while True:
            query = {"dir": "f", "from": token, "filter": _WITH_SENDERS}
            answer = self.client.get(f"v3/{path}/messages", limit=_PAGE, **query)
            events, end = require_list(answer, "chunk"), label(answer, "end")
            # A page's `state` names its senders as they were then, which is what exports do.
            names = self._names[channel.id] | _members(elements(answer, "state"))
            room = Room(channel.id, channel.name, names)
            room.scan(events)
            room.privacy.clear()  # One page's old events do not say how the room is now.
            yield Page(self._reverted(path, room, events, edits), updates_stored=True)
            items = self._items(path, room, events, reactions)
            for event in events:
                past.add(event)
            if past.is_closed:
                items.append(Place(self.conversation(channel.id), is_private=True))
            reactions = dict(list(reactions.items())[-_REACTIONS_KEPT:])
            cursor = {"from": end or token, "reactions": dict(reactions)}
            cursor |= {"history": past.history, "is_closed": past.is_closed}
            yield Page(items, {channel.id: cursor})
            if not end or (end == token and not events):
                return
            token = end
            guard.step(token, is_empty=not events)

    def _reverted(
        self, path: str, room: Room, events: list[Any], edits: dict[str, str]
    ) -> list[Item]:
        """Return the redactions of edits in a page, with their messages as they now stand."""
        # A redacted edit no longer says what it edited.
        times = {label(e, "event_id"): time(e, "origin_server_ts") for e in events if _is_empty(e)}
        redacted = dict.fromkeys(room.redacted) | times
        targets = self.state.edited_by(self.conversation(room.id), redacted)
        targets += [edits[one] for one in redacted if one in edits]
        edits |= {e["event_id"]: on for e in events if (on := _target(e, "m.replace"))}
        found = []
        for own_id in dict.fromkeys(targets):
            found.append(self._get_or_none(f"v3/{path}/event/{_quote(own_id)}"))
            # Not every server puts the latest edit with its message.
            related = f"v1/{path}/relations/{_quote(own_id)}/m.replace"
            found += elements(self._get_or_none(related, limit=_PAGE), "chunk")
        # With them, so that a sync which is cut short cannot store the one without the other.
        found += [e for e in events if found and (_is_empty(e) or e["type"] == "m.room.redaction")]
        return [item for event in found for item in posts(event, room)]

    def _items(
        self, path: str, room: Room, events: list[Any], reacted: dict[str, str]
    ) -> list[Any]:
        """Return a page's posts, and those of the earlier messages that it reacts to."""
        earlier = dict.fromkeys(reacted[one] for one in sorted(room.redacted & reacted.keys()))
        earlier |= dict.fromkeys(room.reactions)
        shown, items = {label(event, "event_id") for event in events}, []
        for own_id in (one for one in earlier if _EVENT_ID.fullmatch(one) and one not in shown):
            event = self._get_or_none(f"v3/{path}/event/{_quote(own_id)}")
            if its := [item for item in posts(event, room) if isinstance(item, Post)]:
                count = self._reactions(path, own_id)
                items += [replace(item, reactions=count) for item in its]
        reacted |= {e["event_id"]: on for e in events if (on := _target(e, "m.annotation"))}
        return [*items, *(item for event in events for item in posts(event, room))]

    def _reactions(self, path: str, event_id: str) -> int | None:
        answer = self._get_or_none(
            f"v1/{path}/relations/{_quote(event_id)}/m.annotation", limit=_PAGE
        )
        return len(answer["chunk"]) if has(answer, "chunk") else None

    def _token_at_since(self, path: str) -> str | None:
        """Return the paging token for the starting date, or None for the room's beginning."""
        if not (since := int(self.state.since * 1000)):
            return None
        last = self._get_or_none(f"v1/{path}/timestamp_to_event", ts=since - 1, dir="b")
        own_id = label(last, "event_id")
        around = own_id and self._get_or_none(f"v3/{path}/context/{_quote(own_id)}", limit=0)
        return label(around, "end") or None

    def _get_or_none(self, path: str, **query: str | int) -> Any:
        """Return the answer, or None if the thing is missing or hidden from this account."""
        try:
            return self.client.get(path, **query)
        except RefusalError:
            return None


def _members(events: list[Any]) -> dict[str, str]:
    """Map user ids to display names. A user who left has a name only in the previous content."""
    names = {
        label(event, "state_key"): label(event, "content", "displayname")
        or label(event, "unsigned", "prev_content", "displayname")
        for event in events
        if at(event, "type") == "m.room.member"
    }
    return {user: name for user, name in names.items() if name}


def _is_empty(event: Any) -> bool:
    return at(event, "type") == "m.room.message" and not at(event, "content")


def _target(event: Any, kind: str) -> str:
    relation = at(event, "content", "m.relates_to")
    target = label(relation, "event_id") if at(relation, "rel_type") == kind else ""
    return target if _EVENT_ID.fullmatch(target) else ""


def _quote(name: str) -> str:
    return quote(name, safe="")
