"""Syncs Matrix through its client API. Edits and deletions are events, so one token finds all.

A room's cursor holds `since`, the token of /sync that it is read up to, and `from`, a token of
/messages, while its history is not read to the end.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

from stack_pipeline.core.settings.connections import ConnectionSettings
from stack_pipeline.ingest.connectors.client import require_list
from stack_pipeline.ingest.connectors.connector import (
    Channel,
    Connector,
    Page,
    SyncState,
    TokenAccess,
    is_wanted,
)
from stack_pipeline.ingest.connectors.matrix.api import API_PATH, get_or_none, quoted
from stack_pipeline.ingest.connectors.matrix.arrivals import Arrivals, Timeline
from stack_pipeline.ingest.connectors.matrix.events import EventReader, conversation_of
from stack_pipeline.ingest.connectors.matrix.history import History
from stack_pipeline.ingest.connectors.matrix.rooms import ALIAS, RoomState, predecessors
from stack_pipeline.ingest.connectors.matrix.session import Session
from stack_pipeline.ingest.parsing.fields import elements, label

_ENCRYPTED = "it is encrypted, and Stacks holds no keys; export it from Element instead"
_FORGOTTEN = "it goes on from a room that you had forgotten; to read it, give its id as --channel"
_JOINED_ONLY = "Rooms are listed only if this account has joined them; an invitation is not enough."


class Matrix(Connector):
    api_path = API_PATH

    def __init__(self, settings: ConnectionSettings, token: str, state: SyncState) -> None:
        session = Session(state.workspace, settings)  # `token` may hold a refresh token too.
        super().__init__(settings, session.tokens.access, state)
        self.client.renew = session.renew

    def list_channels(self) -> TokenAccess:
        joined = set(require_list(self.client.get("v3/joined_rooms"), "joined_rooms"))
        self._me = label(self.client.get("v3/account/whoami"), "user_id")
        marked = get_or_none(self.client, f"v3/user/{quoted(self._me)}/account_data/m.direct")
        direct = {room for person in marked or {} for room in elements(marked, person)}
        cursors = self.state.cursors
        unfinished = {room for room, cursor in cursors.items() if not cursor.get("has_left")}
        self._rooms = {
            room: state for room in sorted(joined | unfinished) if (state := self._state_of(room))
        }
        known = {room: cursor.get("replaces", ()) for room, cursor in cursors.items()}
        self._channels = [
            self._channel(room, older, bool(direct & {room, *older}))
            for room, older in predecessors(self._rooms, known).items()
        ]
        self.left_channels = [one for one in self._channels if one.id not in joined]
        listed = [one for one in self._channels if one.id in joined]
        listed = [replace(one, moved=self._where_it_went(one, listed)) for one in listed]
        return TokenAccess(self._me, listed, [_JOINED_ONLY])

    def _state_of(self, room: str) -> RoomState | None:
        path = f"v3/rooms/{quoted(room)}"
        state = RoomState.of(elements(get_or_none(self.client, f"{path}/state")), self._me)
        earlier = label(state.events, ALIAS, "unsigned", "replaces_state")
        if earlier and state.successor and not state.name:  # The upgrade took its alias away.
            state.events[ALIAS] = get_or_none(self.client, f"{path}/event/{quoted(earlier)}")
        return state if state.events and not state.is_space else None

    def _channel(self, room: str, replaces: tuple[str, ...], is_direct: bool) -> Channel:
        state = self._rooms[room]
        others = ", ".join(sorted(own for user, own in state.names.items() if user != self._me))
        is_closed = self.state.cursors.get(room, {}).get("is_closed", False)
        # The owner's word on a room must not lapse because someone else upgrades it.
        marked = self.state.workspace.settings.sharing.private
        was_marked = any(conversation_of(older) in marked for older in replaces)
        return Channel(
            room,
            state.name or others or room,
            is_private=was_marked or state.is_private(is_closed),
            is_direct=is_direct or state.is_nameless,  # Clients show that as a direct chat.
            obstacle=_ENCRYPTED
            if state.is_encrypted
            else _FORGOTTEN * self._goes_on_from_forgotten(room, replaces),
            replaces=replaces,
        )

    def _goes_on_from_forgotten(self, room: str, replaces: tuple[str, ...]) -> bool:
        if room in self.settings.channels or self.state.has_stored(conversation_of(room)):
            return False
        return any(self.state.is_forgotten(conversation_of(older)) for older in replaces)

    def _where_it_went(self, channel: Channel, joined: list[Channel]) -> str:
        """Say what to do if a room is upgraded, and its chat cannot be followed."""
        state = self._rooms[channel.id]
        if (
            not state.successor
            or channel.obstacle
            or self.state.is_forgotten(self.conversation(channel.id))
        ):
            return ""
        # If any later room can be read, it is for that one to say whether it has moved too.
        later = [one for one in joined if channel.id in one.replaces]
        if any(not one.obstacle for one in later):
            return ""
        is_chosen = channel.is_among(self.settings.channels)
        give_up = "connect again without this room" if is_chosen else "leave the old room"
        if later:
            return f"its chat has moved to a new room, but {_ENCRYPTED}, and {give_up}"
        join = f"join {state.link_to_successor} as {self._me}"
        return f"its chat has moved to a new room; {join}, or {give_up}"

    def channels_at(self, address: str) -> list[str]:
        """An alias moves with an upgrade, so it stands for the room and for all before it."""
        if ":" not in address or address.startswith("!"):
            return []
        path = f"v3/directory/room/{quoted('#' + address.removeprefix('#'))}"
        if not (room := label(get_or_none(self.client, path), "room_id")):
            return []
        named = [one for one in self._channels if room in (one.id, self._rooms[one.id].successor)]
        return [own_id for one in named for own_id in (one.id, *one.replaces)]

    def conversation(self, channel_id: str) -> str:
        return conversation_of(channel_id)

    def pages(self, channel: Channel) -> Iterator[Page]:
        state, room = self.state, self._rooms[channel.id]
        saved = state.cursors.get(channel.id, {})
        reader = EventReader(self.client, state, channel, room.names)
        history = History(self.client, channel.id, room.left_at)
        arrived = self._arrivals.of(channel.id) if "since" in saved else Timeline()
        reached = {"since": self._arrivals.token, "read_at": state.now}
        # Until the last page, the cursor stays where a sync that is cut short must begin again.
        position: dict[str, Any] = {key: saved.get(key, own) for key, own in reached.items()}
        position["may_have_gap"] = True

        if is_first := not saved or "from" in saved:
            start = saved.get("from") or history.token_at(state.since, room.is_federated)
            for chunk in history.after(start):
                yield from reader.pages(chunk.events, chunk.members, position | {"from": chunk.end})
        paged: set[str] = set()
        for chunk in history.after(saved["since"]) if arrived.is_limited else ():
            paged |= {label(event, "event_id") for event in chunk.events}
            yield from reader.pages(chunk.events, chunk.members, position)
        rest = [event for event in arrived.events if label(event, "event_id") not in paged]
        yield from reader.pages(rest, arrived.members, position)

        # After an outage, a homeserver is sent only the last few events, and the timeline is
        # limited. It may fetch the others only after it has answered, so the next sync looks too.
        may_have_gap = arrived.is_limited and bool(paged or rest)
        if room.is_federated and (is_first or may_have_gap or saved.get("may_have_gap")):
            for chunk in history.after(history.rewind(state.window_before(position["read_at"]))):
                yield from reader.pages(chunk.events, chunk.members, position)
        flags = {"may_have_gap": may_have_gap, "has_left": channel in self.left_channels}
        yield from reader.pages([], [], reached | flags)

    @cached_property
    def _arrivals(self) -> Arrivals:
        wanted = (one.id for one in self._channels if is_wanted(one, self.settings))
        tokens = {room: self.state.cursors.get(room, {}).get("since") for room in wanted}
        return Arrivals(self.client, {room: token for room, token in tokens.items() if token})
