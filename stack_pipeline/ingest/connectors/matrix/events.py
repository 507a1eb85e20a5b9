"""Turns a Matrix room's events into pages, with the earlier messages that they change."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from stack_pipeline.core.post import Item, Place, Post
from stack_pipeline.ingest.connectors.client import Client
from stack_pipeline.ingest.connectors.connector import Channel, Page, SyncState
from stack_pipeline.ingest.connectors.matrix.api import display_names, get_or_none, quoted
from stack_pipeline.ingest.formats.matrix.events import Privacy, Room, posts
from stack_pipeline.ingest.parsing.fields import at, elements, has, label, time

_RELATIONS = 1000
_REACTIONS_KEPT = 200  # of each room: taking one back does not say which message it was on
_EVENT_ID = re.compile(r"\$[!-~]{1,254}")  # A sender may write anything in its place.


def conversation_of(room: str) -> str:
    return f"matrix-{room}"


class EventReader:
    """Reads one room for one sync. `names` are its members' present names, by id."""

    def __init__(
        self, client: Client, state: SyncState, channel: Channel, names: dict[str, str]
    ) -> None:
        self._client, self._state, self._channel, self._names = client, state, channel, names
        self._path = f"rooms/{quoted(channel.id)}"
        saved = state.cursors.get(channel.id, {})
        self._reacted: dict[str, str] = dict(saved.get("reactions", {}))
        self._past = Privacy(**{key: saved[key] for key in ("history", "is_closed") if saved})
        self._edits: dict[str, str] = {}  # the message of each, as they may not be stored yet

    def pages(
        self, events: list[Any], members: list[Any], position: Mapping[str, Any]
    ) -> Iterator[Page]:
        """Yield what the events say, and then a cursor that holds `position`."""
        channel = self._channel
        # `members` names the senders as they were then, which is what exports do.
        room = Room(channel.id, channel.name, self._names | display_names(members))
        room.scan(events)
        room.privacy.clear()  # One page's old events do not say how the room is now.
        yield Page(self._reverted(room, events), updates_stored=True)
        items = self._items(room, events)
        for event in events:
            self._past.add(event)
        if self._past.is_closed:
            items.append(Place(conversation_of(channel.id), is_private=True))
        self._reacted = dict(list(self._reacted.items())[-_REACTIONS_KEPT:])
        cursor = {**position, "reactions": dict(self._reacted), "replaces": channel.replaces}
        cursor |= {"history": self._past.history, "is_closed": self._past.is_closed}
        yield Page(items, {channel.id: cursor})

    def _reverted(self, room: Room, events: list[Any]) -> list[Item]:
        """Return the redactions of edits in a page, with their messages as they now stand."""
        # A redacted edit no longer says what it edited.
        times = {label(e, "event_id"): time(e, "origin_server_ts") for e in events if _is_empty(e)}
        redacted = dict.fromkeys(room.redacted) | times
        targets = self._state.edited_by(conversation_of(room.id), redacted)
        targets += [self._edits[one] for one in redacted if one in self._edits]
        self._edits |= {e["event_id"]: on for e in events if (on := _target(e, "m.replace"))}
        found = []
        for own_id in dict.fromkeys(targets):
            # Not every server puts the latest edit with its message.
            found += [self._event(own_id), *elements(self._related(own_id, "m.replace"), "chunk")]
        # With them, so that a sync which is cut short cannot store the one without the other.
        found += [e for e in events if found and (_is_empty(e) or e["type"] == "m.room.redaction")]
        return [item for event in found for item in posts(event, room)]

    def _items(self, room: Room, events: list[Any]) -> list[Item]:
        """Return a page's posts, and those of the earlier messages that it reacts to."""
        reacted = self._reacted
        earlier = dict.fromkeys(reacted[one] for one in sorted(room.redacted & reacted.keys()))
        earlier |= dict.fromkeys(room.reactions)
        shown, items = {label(event, "event_id") for event in events}, []
        for own_id in (one for one in earlier if _EVENT_ID.fullmatch(one) and one not in shown):
            if its := [one for one in posts(self._event(own_id), room) if isinstance(one, Post)]:
                answer = self._related(own_id, "m.annotation")
                count = len(answer["chunk"]) if has(answer, "chunk") else None
                items += [replace(item, reactions=count) for item in its]
        reacted |= {e["event_id"]: on for e in events if (on := _target(e, "m.annotation"))}
        return [*items, *(item for event in events for item in posts(event, room))]

    def _event(self, event_id: str) -> Any:
        return get_or_none(self._client, f"v3/{self._path}/event/{quoted(event_id)}")

    def _related(self, event_id: str, kind: str) -> Any:
        path = f"v1/{self._path}/relations/{quoted(event_id)}/{kind}"
        return get_or_none(self._client, path, limit=_RELATIONS)


def _is_empty(event: Any) -> bool:
    return at(event, "type") == "m.room.message" and not at(event, "content")


def _target(event: Any, kind: str) -> str:
    relation = at(event, "content", "m.relates_to")
    target = label(relation, "event_id") if at(relation, "rel_type") == kind else ""
    return target if _EVENT_ID.fullmatch(target) else ""
