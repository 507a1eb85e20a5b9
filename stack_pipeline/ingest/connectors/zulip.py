"""Syncs Zulip through its REST API. Ids only grow, so one cursor also finds late replies."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Item, Post
from stack_pipeline.ingest.connectors.client import PagingGuard, require_list
from stack_pipeline.ingest.connectors.connector import (
    Channel,
    Connector,
    Page,
    TokenAccess,
)
from stack_pipeline.ingest.connectors.zulip_api import PAGE, Api
from stack_pipeline.ingest.connectors.zulip_moves import MoveTracker, number_of
from stack_pipeline.ingest.formats.zulip.message import stream
from stack_pipeline.ingest.parsing.fields import at, label

_DIRECT = Channel("direct", "direct messages", is_private=True, is_direct=True)


class Zulip(Connector):
    api_path = "/api/v1"

    def authorization(self, token: str) -> str:
        login = f"{self.settings.email}:{token}" if self.settings.email else token
        if ":" not in login:
            raise InputError("zulip needs --email, or EMAIL:KEY in the variable")
        return "Basic " + b64encode(login.encode()).decode()

    def list_channels(self) -> TokenAccess:
        me = self.client.get("users/me")
        site = self.settings.url.removesuffix(self.api_path)
        self._api = Api(self.client, self.settings.realm, site)
        people = require_list(self.client.get("users"), "members")
        self._api.is_bot = {label(one, "user_id"): bool(at(one, "is_bot")) for one in people}
        found = require_list(self.client.get("streams"), "streams")
        self._streams = {label(one, "stream_id"): one for one in found}
        channels = [
            Channel(own_id, label(one, "name"), bool(at(one, "invite_only")))
            for own_id, one in self._streams.items()
        ]
        note = "Private channels are listed only if this account is subscribed to them."
        return TokenAccess(
            label(me, "full_name"), channels + [_DIRECT] * self.settings.direct, [note]
        )

    def conversation(self, channel_id: str) -> str:
        return stream(self.settings.realm, channel_id, "", "").id

    def pages(self, channel: Channel) -> Iterator[Page]:
        """Yield a channel's new messages, its moves and deletions, and what was moved into it.

        The cursor lists the window's messages as this account saw them. Only those can count as
        deleted, since an export may hold others that the account may not see. Its `floor` is the
        last message before the window, so that one which is moved into the window is read too.
        """
        state, api, saved = self.state, self._api, self.state.cursors.get(channel.id, {})
        is_protected, was_protected = self._is_protected(channel), saved.get("is_protected", False)
        reads_all = "floor" not in saved or (was_protected and not is_protected)
        floor = self._before_since(channel) if reads_all else saved["floor"]
        start = state.window_before(state.now)
        unseen, recent, announced = dict(saved.get("recent", {})), {}, set()
        tracker = MoveTracker(api, state, channel, self._streams)
        yield tracker.old_topics(unseen)
        first = min([floor + 1, *map(int, unseen)])
        for page in api.walk(channel, first):
            items: list[Item] = []
            for message in page:
                items += (own := api.posts(channel, message))
                number = int(message["id"])
                unseen.pop(str(number), None)
                if message["timestamp"] >= start:
                    conversation = api.conversation(channel, message).id
                    recent[str(number)] = (conversation, message["timestamp"])
                else:
                    floor = max(floor, number)
                if not own and _links_to_a_topic(message):
                    announced.add(label(message, "subject"))
            yield tracker.returned(page)
            cursor = {"floor": floor, "recent": unseen | recent}
            yield Page(items, {channel.id: cursor | {"is_protected": was_protected & is_protected}})
        rows = [
            row
            for number, (conversation, sent) in unseen.items()
            for row in state.stored(conversation, sent, sent + 1)
            if row["id"].endswith(f"-{number}")
        ]
        # Protecting a history leaves what this account was sent, so older messages prove nothing.
        traced = tracker.missing(rows, announced, may_delete=was_protected or not is_protected)
        yield traced
        yield from tracker.older_messages(0 if reads_all else first - 1, announced)
        # The deleted ones stay listed, in case an older export brings them back.
        deleted = {one.id for one in traced.items if isinstance(one, Post) and one.is_inferred}
        kept = {str(number_of(row)) for row in rows if row["id"] not in deleted}
        recent |= {n: seen for n, seen in unseen.items() if n not in kept and seen[1] >= start}
        cursor = {"floor": floor, "recent": recent, "is_protected": is_protected}
        yield Page(cursors={channel.id: cursor})

    def _is_protected(self, channel: Channel) -> bool:
        """Check whether an account sees only what was sent while it was subscribed."""
        is_shared = at(self._streams.get(channel.id), "history_public_to_subscribers")
        return channel.is_private and not channel.is_direct and not is_shared

    def _before_since(self, channel: Channel) -> int:
        """Return the id of the last message before the starting date, for use as an anchor."""
        anchor: int | str = "newest"
        guard = PagingGuard()
        while self.state.since:
            answer = self._api.messages(channel, anchor, num_before=PAGE, num_after=0)
            messages = require_list(answer, "messages")
            if older := [int(m["id"]) for m in messages if m["timestamp"] < self.state.since]:
                return max(older)
            if at(answer, "found_oldest") or not messages:
                break
            anchor = min(int(one["id"]) for one in messages)
            guard.step(anchor)
        return 0


def _links_to_a_topic(notice: Any) -> bool:
    """Check whether a notice links to a topic, as that of a move does in any language."""
    return "#**" in label(notice, "content")
