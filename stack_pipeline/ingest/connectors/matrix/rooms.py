"""Reads a Matrix room's state, and works out which rooms are upgrades of which."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self
from urllib.parse import quote, urlencode

from stack_pipeline.ingest.connectors.matrix.api import display_names
from stack_pipeline.ingest.formats.matrix.events import Privacy
from stack_pipeline.ingest.parsing.fields import at, label, time

ALIAS = "m.room.canonical_alias"
_ROOM_ID = re.compile(r"![!-~]{1,254}")  # A sender may write anything in its place.


@dataclass(frozen=True, slots=True)
class RoomState:
    events: dict[str, Any]  # those about the whole room, by type
    names: dict[str, str]  # of members, by id
    is_federated: bool  # It has or had members on other servers.
    left_at: datetime | None  # when the account left it, if it has

    @classmethod
    def of(cls, events: list[Any], account: str) -> Self:
        members = {label(e, "state_key"): e for e in events if at(e, "type") == "m.room.member"}
        has_left = label(members, account, "content", "membership") in ("leave", "ban")
        return cls(
            {label(event, "type"): event for event in events if not label(event, "state_key")},
            display_names(events),
            len({server_of(user) for user in members}) > 1,
            time(members, account, "origin_server_ts") if has_left else None,
        )

    @property
    def name(self) -> str:
        alias = label(self.events, ALIAS, "content", "alias")
        return label(self.events, "m.room.name", "content", "name") or alias.lstrip("#")

    @property
    def is_nameless(self) -> bool:
        """Whether it has no name, and had no alias that an upgrade took away."""
        return not self.name and not (self.successor and ALIAS in self.events)

    @property
    def is_space(self) -> bool:
        return bool(at(self.events, "m.room.create", "content", "type") == "m.space")

    @property
    def is_encrypted(self) -> bool:
        return "m.room.encryption" in self.events

    @property
    def successor(self) -> str:
        return successor_in(at(self.events, "m.room.tombstone", "content"))

    @property
    def link_to_successor(self) -> str:
        """A link to join by. It names the upgrader's server, as a room's id is not enough."""
        via = urlencode({"via": server_of(label(self.events, "m.room.tombstone", "sender"))})
        return f"https://matrix.to/#/{quote(self.successor, safe='!:')}?{via}"

    @property
    def predecessor(self) -> str:
        return _room_id(label(self.events, "m.room.create", "content", "predecessor", "room_id"))

    def is_private(self, is_closed: bool) -> bool:
        """`is_closed` says that it has had messages that newcomers cannot see."""
        privacy = Privacy(is_closed=is_closed)
        for event in self.events.values():
            privacy.add(event)
        return privacy.is_private is not False


def successor_in(tombstone: Any) -> str:
    """Return the room that a tombstone's content names, or "" if it only closes its own."""
    return _room_id(label(tombstone, "replacement_room"))


def predecessors(
    rooms: Mapping[str, RoomState], known: Mapping[str, Collection[str]]
) -> dict[str, tuple[str, ...]]:
    """Map each room to all that it replaces, through any number of upgrades.

    `known` has those that earlier syncs found, as the account may have left the old rooms since.
    """
    before = defaultdict(set, {room: set(older) for room, older in known.items()})
    for room, state in rooms.items():
        if state.successor:
            before[state.successor].add(room)
        # Any room may claim a predecessor, so that counts only if the old one cannot be asked.
        if state.predecessor and state.predecessor not in rooms:
            before[room].add(state.predecessor)

    def all_before(room: str) -> tuple[str, ...]:
        found, waiting = {room}, [room]
        while waiting:
            waiting += (older := before[waiting.pop()] - found)
            found |= older
        return tuple(sorted(found - {room}))

    return {room: all_before(room) for room in rooms}


def server_of(user: str) -> str:
    return user.partition(":")[2]


def _room_id(text: str) -> str:
    return text if _ROOM_ID.fullmatch(text) else ""
