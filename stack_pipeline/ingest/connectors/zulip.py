"""Syncs Zulip through its REST API. Ids only grow, so one cursor also finds late replies."""

import json
from base64 import b64encode
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import Item, Place, Post
from stack_pipeline.ingest.connectors.client import Client, PagingGuard, RefusalError, require_list
from stack_pipeline.ingest.connectors.connector import (
    DAY,
    Channel,
    Connector,
    OldestMessage,
    Page,
    SyncState,
    TokenAccess,
    inferred_deletion,
)
from stack_pipeline.ingest.formats.zulip.message import Conversation, direct, posts, stream
from stack_pipeline.ingest.parsing.fields import at, elements, label
from stack_pipeline.store.db.database import Row

_DIRECT = Channel("direct", "direct messages", is_private=True, is_direct=True)
_PAGE = 1000
_SEARCHED = 100  # messages before a missing one, for one that a person wrote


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
        self._api = _Api(self.client, self.settings.realm, site)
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
        """Yield a channel's new messages, then its moves and deletions.

        The cursor lists the window's messages as this account saw them. Only those can count as
        deleted, since an export may hold others that the account may not see.
        """
        state, api, saved = self.state, self._api, self.state.cursors.get(channel.id)
        is_protected = self._is_protected(channel)
        saved = saved or {"reached": self._before_since(channel), "recent": {}}
        reached, start = saved["reached"], state.window_before(state.now)
        was_protected = saved.get("is_protected", False)
        if was_protected and not is_protected:
            reached = self._before_since(channel)
        unseen, recent, announced = dict(saved["recent"]), {}, set()
        tracker = _MoveTracker(api, state, channel, self._streams)
        yield from tracker.old_topics(unseen)
        for page in api.walk(channel, min([reached + 1, *map(int, unseen)])):
            items: list[Item] = []
            for message in page:
                items += (own := api.posts(channel, message))
                number = int(message["id"])
                unseen.pop(str(number), None)
                reached = max(reached, number)
                if message["timestamp"] >= start:
                    conversation = api.conversation(channel, message).id
                    recent[str(number)] = (conversation, message["timestamp"])
                if not own and _links_to_a_topic(message):
                    announced.add(label(message, "subject"))
            cursor = {"reached": reached, "recent": unseen | recent}
            yield Page(items, {channel.id: cursor | {"is_protected": was_protected & is_protected}})
        rows = [
            row
            for number, (conversation, sent) in unseen.items()
            for row in state.stored(conversation, sent, sent + 1)
            if row["id"].endswith(f"-{number}")
        ]
        rows += [row for topic in announced for row in tracker.gaps_in(topic)]
        # Protecting a history leaves what this account was sent, so older messages prove nothing.
        traced = tracker.missing(rows, announced, may_delete=was_protected or not is_protected)
        yield traced
        # The deleted ones stay listed, in case an older export brings them back.
        deleted = {one.id for one in traced.items if isinstance(one, Post) and one.is_inferred}
        kept = {str(_number_of(row)) for row in rows if row["id"] not in deleted}
        recent |= {n: seen for n, seen in unseen.items() if n not in kept and seen[1] >= start}
        cursor = {"reached": reached, "recent": recent, "is_protected": is_protected}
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
            answer = self._api.messages(channel, anchor, num_before=_PAGE, num_after=0)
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


class _Api:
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
            answer = self.messages(channel, anchor, topic, num_before=0, num_after=_PAGE)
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

    def topics(self, channel: Channel) -> dict[str, int]:
        """Map the archive's id of each topic to the id of its last message."""
        last: dict[str, int] = {}
        for topic in require_list(self._client.get(f"users/me/{channel.id}/topics"), "topics"):
            if thread := self.thread(channel, label(topic, "name")):
                last[thread] = max(last.get(thread, 0), int(topic["max_id"]))
        return last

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


@dataclass(slots=True)
class _TopicTrace:
    """What became of one topic's stored messages."""

    rows: dict[int, Row]  # by Zulip's number
    moves: list[Item] = field(default_factory=list)
    moved: set[int] = field(default_factory=set)
    lost: list[int] = field(default_factory=list)  # newest first


class _MoveTracker:
    """Finds out what became of the stored messages that a channel no longer shows.

    They may be moved, deleted, expired or hidden. Those that may have gone to a private channel are
    marked private. For each topic that it has checked, its cursor holds the topic's state at that
    time, and the lost message that made it private, or 0.
    """

    def __init__(
        self, api: _Api, state: SyncState, channel: Channel, streams: Mapping[str, Any]
    ) -> None:
        self._api, self._state, self._channel, self._streams = api, state, channel, streams
        self._place = f"{channel.id}/topics"
        self._checked_topics = dict(state.cursors.get(self._place, {}))
        self._last_ids: dict[str, int] = {}
        self._unlisted: dict[str, int] = {}  # the topics that are gone, each with its last message
        self._oldest_message = OldestMessage(self._before)
        self._is_cut_off = False  # by the organisation's plan

    def old_topics(self, recent: Collection[str]) -> Iterator[Page]:
        """Trace the topics that do not end as the archive has them, unless they end in `recent`.

        A topic is moved whole or from some message on, so either way its last message goes.
        """
        if self._channel.is_direct:
            return
        conversation = self._api.conversation(self._channel).id
        newest = self._state.newest_in_threads(conversation)
        self._last_ids = self._api.topics(self._channel) if newest or self._checked_topics else {}
        self._unlisted = {thread: newest[thread] for thread in newest.keys() - self._last_ids}
        items: list[Item] = []
        for thread in dict.fromkeys([*newest, *self._checked_topics]):
            last_id = self._last_ids.get(thread, 0)
            mark, lost = self._checked_topics.get(thread, (None, 0))
            if mark == self._mark(thread):
                continue
            self._checked_topics.pop(thread, None)
            if lost and self._api.message(lost):
                rows = self._state.stored_in_threads(conversation, [thread])
                items += _places([r for r in rows if self._api.message(_number_of(r))], False)
            elif lost:
                self._checked_topics[thread] = (self._mark(thread), lost)
            number = newest.get(thread, last_id)
            if number not in (last_id, lost) and str(number) not in recent:
                rows = self._state.stored_in_threads(conversation, [thread])
                trace = self._trace(thread, rows, {number})
                self._checked_topics.setdefault(thread, (self._mark(thread), 0))
                items += [*trace.moves, *self._mark_private(thread, trace)]
        yield self._page(items)

    def gaps_in(self, topic: str) -> list[Row]:
        """Return a topic's stored messages that it no longer shows and that cannot have expired."""
        conversation = self._api.conversation(self._channel).id
        thread = self._api.thread(self._channel, topic)
        rows = self._state.stored_in_threads(conversation, [thread] if thread else [])
        if not rows:
            return []
        pages = self._api.walk(self._channel, min(map(_number_of, rows)), topic)
        shown = {int(message["id"]) for page in pages for message in page}
        gaps = [row for row in rows if _number_of(row) not in shown]
        return [row for row in gaps if self._oldest_message.is_before(_number_of(row))]

    def missing(self, rows: Sequence[Row], announced: Collection[str], may_delete: bool) -> Page:
        """Classify messages that have just gone.

        `announced` lists the topics with a move notice.
        """
        with_notice = {self._api.thread(self._channel, topic) for topic in announced}
        by_topic: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
        for row in rows:
            by_topic[row["conversation_id"], row["thread_id"] or ""].append(row)
        items: list[Item] = []
        for (conversation, thread), own in by_topic.items():
            whole = self._state.stored_in_threads(conversation, [thread]) if thread else own
            trace = self._trace(thread, whole, set(map(_number_of, own)))
            items += trace.moves
            has_lost_end = self._has_lost_its_end(trace)
            # One message that goes is most likely deleted, and a whole exchange moved.
            if thread and (thread in with_notice or (has_lost_end and len(whole) > 1)):
                items += self._mark_private(thread, trace)
                continue
            deleted = [n for n in trace.lost if may_delete and self._oldest_message.is_before(n)]
            for number in deleted:
                items.append(
                    replace(inferred_deletion(trace.rows[number]), id_scope="local", may_move=True)
                )
            if thread and has_lost_end and not deleted:
                items += self._mark_private(thread, trace)
        return self._page(items)

    def _mark(self, thread: str) -> str:
        """Return a topic's state. While it stays the same, the topic need not be checked again."""
        return f"{self._last_ids.get(thread, 0)} {self._channel.is_private}"

    def _page(self, items: list[Item]) -> Page:
        is_changed = bool(self._checked_topics) or self._place in self._state.cursors
        cursors = {self._place: dict(self._checked_topics)} if is_changed else {}
        return Page(items, cursors, updates_stored=True)

    def _trace(self, thread: str, rows: Sequence[Row], numbers: Collection[int]) -> _TopicTrace:
        trace = _TopicTrace({_number_of(row): row for row in rows})
        for number in sorted(numbers, reverse=True):
            self._locate(thread, trace, number)
        # A move into a channel with protected history may leave some of them out of sight.
        if trace.moved and (rest := trace.rows.keys() - trace.moved - {*numbers}):
            self._locate(thread, trace, max(rest))
        return trace

    def _has_lost_its_end(self, trace: _TopicTrace) -> bool:
        """Check whether a topic's last message is gone, and the one before it, if any."""
        gone = trace.moved.union(trace.lost)
        if not trace.lost or max(trace.rows) not in gone:
            return False
        rest = trace.rows.keys() - gone
        return not rest or self._api.message(max(rest)) is None

    def _locate(self, thread: str, trace: _TopicTrace, number: int) -> None:
        if number in trace.moved:
            return
        if not (message := self._api.message(number)):
            trace.lost.append(number)
            return
        own_id, topic = label(message, "stream_id"), label(message, "subject")
        there = Channel(own_id, label(message, "display_recipient"))
        if not own_id or (self._api.thread(there, topic) or "") == thread:
            return
        if own_id not in self._streams:
            trace.moves.append(Place(self._api.conversation(there).id, True, there.name))
        # They keep their ids, which lie below that channel's cursor.
        for page in self._api.walk(there, min(trace.rows), topic):
            for one in page:
                if int(one["id"]) in trace.rows:
                    trace.moved.add(int(one["id"]))
                    trace.moves += self._api.posts(there, one)

    def _mark_private(self, thread: str, trace: _TopicTrace) -> list[Item]:
        """Return private places for a topic's lost messages, unless they have only expired."""
        if not trace.lost:
            return []
        number = trace.lost[0]
        if not self._oldest_message.is_before(number) and self._is_expired(
            thread, trace.rows[number]
        ):
            return []
        self._checked_topics[thread] = (self._mark(thread), number)
        return _places([row for own, row in trace.rows.items() if own <= number], is_private=True)

    def _is_expired(self, thread: str, row: Row) -> bool:
        """Check whether a lost message, older than all that the channel shows, has expired."""
        sent = row["created_at"].timestamp()
        days = at(self._streams.get(self._channel.id), "message_retention_days") or -1
        if self._channel.is_private or self._is_cut_off or 0 < days * DAY < self._state.now - sent:
            return True
        # The organisation's own policy is not shown, but it takes one topic after another.
        others = [last for other, last in self._unlisted.items() if other != thread]
        is_old = sent < self._state.window_before(self._state.now)
        return is_old and bool(others) and not self._oldest_message.is_before(min(others))

    def _before(self, number: float) -> Iterator[int]:
        """Yield earlier ids, except those of the server's own bots, which retention may spare."""
        answer = self._api.messages(self._channel, int(number), num_before=_SEARCHED, num_after=0)
        self._is_cut_off |= bool(at(answer, "history_limited"))
        for one in require_list(answer, "messages"):
            if label(one, "sender_id") in self._api.is_bot:
                yield int(one["id"])


def _places(rows: Sequence[Row], is_private: bool) -> list[Item]:
    """Return a place for each message. The topic stays public for what is written in it later."""
    return [Place(f"{row['thread_id']}/{row['id']}", is_private) for row in rows]


def _number_of(stored: Row) -> int:
    return int(stored["id"].rpartition("-")[2])
