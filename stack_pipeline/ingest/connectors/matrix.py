"""Matrix's client API. Edits, deletions and reactions are events, so one token finds them all."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from stack_pipeline.core.post import Post
from stack_pipeline.ingest.connectors.client import RefusalError, Trail, listed
from stack_pipeline.ingest.connectors.connector import Access, Channel, Connector, Page
from stack_pipeline.ingest.formats.matrix import Room, posts
from stack_pipeline.ingest.parsing.fields import at, elements, has, label

_PAGE = 1000
_WITH_SENDERS = json.dumps({"lazy_load_members": True})
_REACTIONS_KEPT = 200  # of each room: taking one back does not say which message it was on
_EVENT_ID = re.compile(r"\$[!-~]{1,254}")  # A sender may write anything in its place.
_ENCRYPTED = "it is encrypted, and Stacks holds no keys; export it from Element instead"


class Matrix(Connector):
    api_path = "/_matrix/client"

    def survey(self) -> Access:
        rooms = listed(self.client.get("v3/joined_rooms"), "joined_rooms")
        self._me = label(self.client.get("v3/account/whoami"), "user_id")
        marked = self._optional(f"v3/user/{_part(self._me)}/account_data/m.direct") or {}
        direct = {room for person in marked for room in elements(marked, person)}
        self._names: dict[str, dict[str, str]] = {}
        channels = filter(None, (self._channel(room, room in direct) for room in sorted(rooms)))
        note = "Rooms are listed only if this account has joined them; an invitation is not enough."
        return Access(self._me, list(channels), [note])

    def _channel(self, room: str, is_direct: bool) -> Channel | None:
        events = elements(self._optional(f"v3/rooms/{_part(room)}/state"))
        state = {label(event, "type"): at(event, "content") for event in events}
        if not state or at(state, "m.room.create", "type") == "m.space":
            return None
        names = self._names[room] = _members(events)
        name = label(state, "m.room.name", "name")
        name = name or label(state, "m.room.canonical_alias", "alias").lstrip("#")
        others = ", ".join(sorted(own for user, own in names.items() if user != self._me))
        return Channel(
            room,
            name or others or room,
            is_private=label(state, "m.room.join_rules", "join_rule") != "public",
            is_direct=is_direct or not name,  # Clients show a nameless room as a chat of people.
            obstacle=_ENCRYPTED if "m.room.encryption" in state else "",
        )

    def pages(self, channel: Channel) -> Iterator[Page]:
        saved, path = self.memory.cursors.get(channel.id), f"rooms/{_part(channel.id)}"
        token = saved["from"] if saved else self._token_at_since(path)
        reactions: dict[str, str] = dict(saved["reactions"]) if saved else {}
        trail = Trail()
        while True:
            query = {"dir": "f", "from": token, "filter": _WITH_SENDERS}
            answer = self.client.get(f"v3/{path}/messages", limit=_PAGE, **query)
            events, end = listed(answer, "chunk"), label(answer, "end")
            # A page's `state` names its senders as they were then, which is what exports do.
            names = self._names[channel.id] | _members(elements(answer, "state"))
            items = self._items(path, Room(channel.id, channel.name, names), events, reactions)
            reactions = dict(list(reactions.items())[-_REACTIONS_KEPT:])
            yield Page(items, {channel.id: {"from": end or token, "reactions": dict(reactions)}})
            if not end or (end == token and not events):
                return
            token = end
            trail.step(token, is_empty=not events)

    def _items(
        self, path: str, room: Room, events: list[Any], reacted: dict[str, str]
    ) -> list[Any]:
        """A page's posts, and those of the earlier messages that it reacts to."""
        room.survey(events)
        earlier = dict.fromkeys(reacted[one] for one in sorted(room.redacted & reacted.keys()))
        earlier |= dict.fromkeys(room.reactions)
        edited = [_target(event, "m.replace") for event in events]
        fetched = {
            own_id: self._optional(f"v3/{path}/event/{_part(own_id)}")
            for own_id in filter(None, dict.fromkeys([*earlier, *edited]))
            if own_id not in room.senders
        }
        # With these, the reader can tell an edit of someone else's message.
        room.senders |= {own_id: label(e, "sender") for own_id, e in fetched.items() if e}
        items = []
        for own_id, event in fetched.items():
            for item in posts(event, room) if own_id in earlier else ():
                if isinstance(item, Post):
                    item.reactions = self._reactions(path, own_id)
                    items.append(item)
        reacted |= {e["event_id"]: on for e in events if (on := _target(e, "m.annotation"))}
        return [*items, *(item for event in events for item in posts(event, room))]

    def _reactions(self, path: str, event_id: str) -> int | None:
        answer = self._optional(f"v1/{path}/relations/{_part(event_id)}/m.annotation", limit=_PAGE)
        return len(answer["chunk"]) if has(answer, "chunk") else None

    def _token_at_since(self, path: str) -> str | None:
        """Just after the last event before the starting date. None is the room's beginning."""
        if not (since := int(self.memory.since * 1000)):
            return None
        last = self._optional(f"v1/{path}/timestamp_to_event", ts=since - 1, dir="b")
        own_id = label(last, "event_id")
        around = own_id and self._optional(f"v3/{path}/context/{_part(own_id)}", limit=0)
        return label(around, "end") or None

    def _optional(self, path: str, **query: str | int) -> Any:
        """None for what is not there, or not for this account to see."""
        try:
            return self.client.get(path, **query)
        except RefusalError:
            return None


def _members(events: list[Any]) -> dict[str, str]:
    """Display names by user id. One who left has it only in the event before."""
    names = {
        label(event, "state_key"): label(event, "content", "displayname")
        or label(event, "unsigned", "prev_content", "displayname")
        for event in events
        if at(event, "type") == "m.room.member"
    }
    return {user: name for user, name in names.items() if name}


def _target(event: Any, kind: str) -> str:
    relation = at(event, "content", "m.relates_to")
    target = label(relation, "event_id") if at(relation, "rel_type") == kind else ""
    return target if _EVENT_ID.fullmatch(target) else ""


def _part(name: str) -> str:
    return quote(name, safe="")
