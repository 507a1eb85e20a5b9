"""Zulip's REST API. Ids only grow, so one cursor also finds the replies to old topics."""

import json
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.connectors.client import RefusalError, Trail, listed
from stack_pipeline.ingest.connectors.connector import (
    Access,
    Channel,
    Connector,
    Page,
    deletion,
)
from stack_pipeline.ingest.formats.zulip.message import Conversation, direct, posts, stream
from stack_pipeline.ingest.parsing.fields import at, elements, label

_PAGE = 1000
_DIRECT = Channel("direct", "direct messages", is_private=True, is_direct=True)


class Zulip(Connector):
    api_path = "/api/v1"

    def authorization(self, token: str) -> str:
        login = f"{self.settings.email}:{token}" if self.settings.email else token
        if ":" not in login:
            raise InputError("zulip needs --email, or EMAIL:KEY in the variable")
        return "Basic " + b64encode(login.encode()).decode()

    def survey(self) -> Access:
        me = self.client.get("users/me")
        people = listed(self.client.get("users"), "members")
        self._bots = {label(one, "user_id") for one in people if at(one, "is_bot")}
        channels = [
            Channel(label(one, "stream_id"), label(one, "name"), bool(at(one, "invite_only")))
            for one in listed(self.client.get("streams"), "streams")
        ]
        note = "Private channels are listed only if this account is subscribed to them."
        return Access(label(me, "full_name"), channels + [_DIRECT] * self.settings.direct, [note])

    def pages(self, channel: Channel) -> Iterator[Page]:
        """The cursor lists the window's messages as this account saw them.

        Only those can count as deleted, since an export may hold others that it may not see.
        """
        memory, saved = self.memory, self.memory.cursors.get(channel.id)
        saved = saved or {"reached": self._before_since(channel), "recent": {}}
        reached, start = saved["reached"], memory.window_before(memory.now)
        unseen, recent = dict(saved["recent"]), {}
        anchor, trail = min([reached + 1, *map(int, unseen)]), Trail()
        while True:
            answer = self._messages(channel, anchor, num_before=0, num_after=_PAGE)
            items: list[Any] = []
            for message in listed(answer, "messages"):
                conversation, number = self._conversation(channel, message), int(message["id"])
                items += posts(message, conversation, label(message, "sender_id") in self._bots)
                unseen.pop(str(number), None)
                anchor, reached = max(anchor, number + 1), max(reached, number)
                if message["timestamp"] >= start:
                    recent[str(number)] = (conversation.id, message["timestamp"])
            yield Page(items, {channel.id: {"reached": reached, "recent": unseen | recent}})
            if at(answer, "found_newest"):
                break
            trail.step(anchor)
        gone = [
            replace(deletion(row), id_scope="local", may_move=True)
            for number, (conversation, sent) in unseen.items()
            if self._is_gone(number)
            for row in memory.held(conversation, sent, sent + 1)
            if row["id"].endswith(f"-{number}")
        ]
        yield Page(gone, {channel.id: {"reached": reached, "recent": recent}})

    def _before_since(self, channel: Channel) -> int:
        """The id of the last message before the starting date. An anchor cannot be a date."""
        anchor: int | str = "newest"
        trail = Trail()
        while self.memory.since:
            answer = self._messages(channel, anchor, num_before=_PAGE, num_after=0)
            messages = listed(answer, "messages")
            if older := [int(m["id"]) for m in messages if m["timestamp"] < self.memory.since]:
                return max(older)
            if at(answer, "found_oldest") or not messages:
                break
            anchor = min(int(one["id"]) for one in messages)
            trail.step(anchor)
        return 0

    def _messages(self, channel: Channel, anchor: int | str, **counts: int) -> Any:
        # The older spellings, which new servers still take.
        term = ("is", "private") if channel.is_direct else ("stream", int(channel.id))
        narrow = json.dumps([{"operator": term[0], "operand": term[1]}])
        return self.client.get(
            "messages", narrow=narrow, anchor=anchor, apply_markdown="false", **counts
        )

    def _conversation(self, channel: Channel, message: Any) -> Conversation:
        realm, site = self.settings.realm, self.settings.url.removesuffix(self.api_path)
        if not channel.is_direct:
            return stream(realm, channel.id, channel.name, site)
        people = elements(message, "display_recipient")
        names = {label(one, "id"): label(one, "full_name") for one in people}
        return direct(realm, label(message, "recipient_id") if len(names) > 2 else "", names, site)

    def _is_gone(self, number: str) -> bool:
        try:
            self.client.get(f"messages/{number}")
        except RefusalError as refusal:
            return refusal.status == 400 and at(refusal.answer, "code") == "BAD_REQUEST"
        return False
