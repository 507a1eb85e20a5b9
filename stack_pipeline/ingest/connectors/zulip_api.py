"""The calls with which Zulip's connector reads messages."""

import json
from collections.abc import Iterator
from typing import Any

from stack_pipeline.core.post import Item, Post
from stack_pipeline.ingest.connectors.client import Client, PagingGuard, RefusalError, require_list
from stack_pipeline.ingest.connectors.connector import Channel
from stack_pipeline.ingest.formats.zulip.message import Conversation, direct, posts, stream
from stack_pipeline.ingest.parsing.fields import at, elements, label

PAGE = 1000


class Api:
    """Makes the API calls that read messages, and turns messages into posts."""

    def __init__(self, client: Client, realm: str, site: str) -> None:
        self._client, self._realm, self._site = client, realm, site
        self.is_bot: dict[str, bool] = {}  # by the id of each of the organisation's accounts

    def messages(
        self, channel: Channel, anchor: int | str, topic: str | None = None, **counts: int
    ) -> Any:
        # The older spellings, which new servers still take.
        terms = [("is", "private") if channel.is_direct else ("stream", int(channel.id))]
        terms += [] if topic is None else [("topic", topic)]
        narrow = json.dumps([{"operator": name, "operand": value} for name, value in terms])
        return self._client.get(
            "messages", narrow=narrow, anchor=anchor, apply_markdown="false", **counts
        )

    def walk(self, channel: Channel, anchor: int, topic: str | None = None) -> Iterator[list[Any]]:
        """Yield the pages from this id on."""
        guard = PagingGuard()
        while True:
            answer = self.messages(channel, anchor, topic, num_before=0, num_after=PAGE)
            yield (page := require_list(answer, "messages"))
            if at(answer, "found_newest"):
                return
            anchor = max([anchor, *(int(one["id"]) + 1 for one in page)])
            guard.step(anchor)

    def message(self, number: int) -> Any:
        """Return a message, or None if it is deleted or hidden, which Zulip does not tell apart."""
        try:
            return self._client.get(f"messages/{number}", apply_markdown="false")["message"]
        except RefusalError as refusal:
            if refusal.status == 400 and at(refusal.answer, "code") == "BAD_REQUEST":
                return None
            raise

    def topics(self, channel: Channel) -> dict[str, dict[str, int]]:
        """Map the archive's id of each topic to its names, each with the id of its last message."""
        topics: dict[str, dict[str, int]] = {}
        for topic in require_list(self._client.get(f"users/me/{channel.id}/topics"), "topics"):
            if thread := self.thread(channel, label(topic, "name")):
                topics.setdefault(thread, {})[label(topic, "name")] = int(topic["max_id"])
        return topics

    def thread(self, channel: Channel, topic: str) -> str | None:
        """Return the archive's id for a topic."""
        blank = {"id": 1, "timestamp": "2020-01-01T00:00:00Z", "subject": topic}
        return next(one.thread_id for one in self.posts(channel, blank) if isinstance(one, Post))

    def posts(self, channel: Channel, message: Any) -> list[Item]:
        is_bot = self.is_bot.get(label(message, "sender_id"), False)
        return list(posts(message, self.conversation(channel, message), is_bot))

    def conversation(self, channel: Channel, message: Any = None) -> Conversation:
        """Return a channel's conversation. For direct messages, `message` says whose chat it is."""
        if not channel.is_direct:
            return stream(self._realm, channel.id, channel.name, self._site)
        people = elements(message, "display_recipient")
        names = {label(one, "id"): label(one, "full_name") for one in people}
        group = label(message, "recipient_id") if len(names) > 2 else ""
        return direct(self._realm, group, names, self._site)
