"""Asks /sync what has reached the homeserver since a token, whenever it was sent."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from uuid import uuid4

from stack_pipeline.ingest.connectors.client import Client, RefusalError, ServiceError
from stack_pipeline.ingest.parsing.fields import at, elements, label

_EVENTS = 100  # of a room; Synapse gives no more by default
_ROOMS = 50  # in one request, whose address must stay short


@dataclass(frozen=True, slots=True)
class Timeline:
    events: list[Any] = field(default_factory=list)
    members: list[Any] = field(default_factory=list)  # the senders, as they were at its start
    is_limited: bool = False  # More may have arrived than these.


class Arrivals:
    """`tokens` maps the rooms that will be asked for to the token that each was read up to."""

    def __init__(self, client: Client, tokens: Mapping[str, str]) -> None:
        self._client, self._waiting = client, dict(tokens)
        self._fetched: dict[str, Timeline] = {}
        answer = self._sync([], None)
        self._first = label(answer, "next_batch")
        self._next = ""
        # A sync from a token deletes the messages that wait for the device. If the token was
        # copied from a client that encrypts, those are its keys.
        self._is_shared_device = bool(
            at(answer, "device_one_time_keys_count", "signed_curve25519")
            or elements(answer, "device_unused_fallback_key_types")
        )

    @property
    def token(self) -> str:
        """Where to go on from in any room that is read after this is asked.

        All rooms get the same one, so that the next sync can ask for them together.
        """
        return self._next or self._first

    def of(self, room: str) -> Timeline:
        if room not in self._fetched:
            since = self._waiting[room]
            others = (one for one, own in self._waiting.items() if own == since and one != room)
            self._fetch([room, *islice(others, _ROOMS - 1)], since)
        return self._fetched.pop(room)

    def _fetch(self, rooms: list[str], since: str) -> None:
        try:
            answer = None if self._is_shared_device else self._sync(rooms, since)
        except RefusalError:  # Paging may still know the token.
            answer = None
        self._next = self._next or label(answer, "next_batch")
        for room in rooms:
            own = at(answer, "rooms", "join", room) or at(answer, "rooms", "leave", room)
            self._fetched[room] = Timeline(
                [event | {"room_id": room} for event in elements(own, "timeline", "events")],
                elements(own, "state", "events"),
                is_limited=answer is None or bool(at(own, "timeline", "limited")),
            )
            del self._waiting[room]

    def _sync(self, rooms: list[str], since: str | None) -> Any:
        nothing = {"not_types": ["*"]}
        senders = {"lazy_load_members": True, "include_redundant_members": True}
        of_rooms = {
            "rooms": rooms,
            "include_leave": True,
            "timeline": {"limit": _EVENTS},
            "state": {"types": ["m.room.member"], **senders},
            "ephemeral": nothing,
            "account_data": nothing,
        }
        # Synapse repeats its answer to an equal request for two minutes, so none is equal.
        unique = {"not_types": ["*", uuid4().hex]}
        wanted = {"room": of_rooms, "presence": nothing, "account_data": unique}
        text = json.dumps(wanted, separators=(",", ":"))
        answer = self._client.get(
            "v3/sync", since=since, filter=text, timeout=0, set_presence="offline"
        )
        if not label(answer, "next_batch"):
            raise ServiceError("the answer has no token to go on from; check --url")
        return answer
