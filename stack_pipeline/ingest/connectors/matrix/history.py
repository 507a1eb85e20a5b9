"""Pages through a Matrix room with /messages, which goes by the order of sending."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from stack_pipeline.ingest.connectors.client import Client, PagingGuard, require_list
from stack_pipeline.ingest.connectors.matrix.api import get_or_none, quoted
from stack_pipeline.ingest.parsing.fields import elements, label, time

_PAGE = 1000
_BACKFILL = 100  # the most that Synapse fetches from other servers for one page
_WITH_SENDERS = json.dumps({"lazy_load_members": True})


class Chunk(NamedTuple):
    events: list[Any]
    members: list[Any]  # the senders, as they were at its start
    end: str | None  # the token to go on from


class History:
    """It ends at `left_at`. Synapse would page on past the account's leaving."""

    def __init__(self, client: Client, room: str, left_at: datetime | None) -> None:
        self._client, self._path, self._left_at = client, f"rooms/{quoted(room)}", left_at

    def after(self, token: str | None) -> Iterator[Chunk]:
        """Yield all that follows a token, which may be one of /sync, or None for the beginning."""
        guard = PagingGuard()
        while True:
            query = {"dir": "f", "from": token, "filter": _WITH_SENDERS}
            answer = self._client.get(f"v3/{self._path}/messages", limit=_PAGE, **query)
            events, end = require_list(answer, "chunk"), label(answer, "end")
            kept = [event for event in events if not self._is_after_leaving(event)]
            yield Chunk(kept, elements(answer, "state"), end or token)
            if not end or (end == token and not events) or (events and not kept):
                return
            token = end
            guard.step(token, is_empty=not events)

    def _is_after_leaving(self, event: Any) -> bool:
        sent_at = time(event, "origin_server_ts")
        return bool(self._left_at and sent_at and sent_at > self._left_at)

    def token_at(self, seconds: float, is_federated: bool) -> str | None:
        """Return the token to read from a time on, or None for the room's beginning."""
        since = int(seconds * 1000)
        token = label(self._around(since - 1, "b"), "end") if since else ""
        if not token and is_federated:
            # With no token, Synapse leaves out what it has fetched from before it was in the room.
            token = label(self._around(0, "f"), "start")
        return token or None

    def _around(self, milliseconds: int, direction: str) -> Any:
        """Return the context of the event that is nearest to a time, in one direction."""
        client, path = self._client, self._path
        found = get_or_none(client, f"v1/{path}/timestamp_to_event", ts=milliseconds, dir=direction)
        own_id = label(found, "event_id")
        return own_id and get_or_none(client, f"v3/{path}/context/{quoted(own_id)}", limit=0)

    def rewind(self, seconds: float) -> str | None:
        """Page back from the newest event to a time, and return the token that is reached.

        Only paging back makes a homeserver fetch what it has missed of other servers' events.
        """
        token, guard = None, PagingGuard()
        while True:
            query = {"dir": "b", "from": token}
            answer = self._client.get(f"v3/{self._path}/messages", limit=_BACKFILL, **query)
            times = [time(event, "origin_server_ts") for event in require_list(answer, "chunk")]
            token = (end := label(answer, "end")) or token
            if not end or all(one.timestamp() < seconds for one in times if one):
                return token
            guard.step(token)
