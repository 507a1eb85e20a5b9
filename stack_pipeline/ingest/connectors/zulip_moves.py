"""Follows Zulip's messages from one channel or topic to another. A moved one keeps its id."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stack_pipeline.core.post import Item, Place, Post
from stack_pipeline.ingest.connectors.client import require_list
from stack_pipeline.ingest.connectors.connector import (
    DAY,
    Channel,
    OldestMessage,
    Page,
    SyncState,
    inferred_deletion,
)
from stack_pipeline.ingest.connectors.zulip_api import PAGE, Api
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.store.db.database import Row

_SEARCHED = 100  # messages before a missing one, for one that a person wrote


@dataclass(slots=True)
class _TopicTrace:
    """What became of one topic's stored messages."""

    rows: dict[int, Row]  # by Zulip's number
    moves: list[Item] = field(default_factory=list)
    moved: set[int] = field(default_factory=set)
    lost: list[int] = field(default_factory=list)  # newest first


class MoveTracker:
    """Follows the messages that leave a channel, and finds the old ones that come into it.

    One that has left may be moved, deleted, expired or hidden. Those that may have gone to a
    private channel are marked private until they return.
    """

    def __init__(
        self, api: Api, state: SyncState, channel: Channel, streams: Mapping[str, Any]
    ) -> None:
        self._api, self._state, self._channel, self._streams = api, state, channel, streams
        self._conversation = "" if channel.is_direct else api.conversation(channel).id
        # For each topic that does not end as the archive has it: its last id, and whether the
        # channel is private. While those stay the same, the topic need not be checked again.
        self._marks: dict[str, list[int]] = {}
        # By number, the messages that were not found, each with its private place if it has one.
        self._absent: dict[str, str] = dict(state.cursors.get(f"{channel.id}/absent", {}))
        self._was_absent, self._saved_absent = set(self._absent), dict(self._absent)
        self._looked_for: set[int] = set()  # in this sync
        self._topics: dict[str, dict[str, int]] = {}
        self._changed: dict[str, int] = {}  # the topics that end anew, each with its last stored id
        self._unlisted: dict[str, int] = {}  # the topics that are gone, each with its last message
        self._oldest_message = OldestMessage(self._before)
        self._is_cut_off = False  # by the organisation's plan

    def old_topics(self, recent: Collection[str]) -> Page:
        """Trace the topics that do not end as the archive has them, unless they end in `recent`.

        A topic is mostly moved whole or from some message on, and then its last message goes.
        """
        if self._channel.is_direct:
            return Page()
        newest = self._state.newest_in_threads(self._conversation)
        self._topics = self._api.topics(self._channel)
        self._unlisted = {thread: newest[thread] for thread in newest.keys() - self._topics}
        items: list[Item] = []
        earlier = self._state.cursors.get(f"{self._channel.id}/topics")
        for thread in dict.fromkeys([*newest, *self._topics]):
            number, last_id = newest.get(thread, 0), self._last_id(thread)
            is_absent = str(number) in self._absent
            if number == last_id and not is_absent:
                continue
            self._marks[thread] = [last_id, self._channel.is_private]
            mark = (earlier or {}).get(thread, [None])
            if mark == self._marks[thread]:
                continue
            if earlier is not None and mark[0] != last_id:
                self._changed[thread] = number
            if number and str(number) not in recent:
                rows = self._not_absent(self._stored_in(thread))
                if (number := max(map(number_of, rows), default=last_id)) != last_id:
                    trace = self._trace(thread, rows, {number})
                    items += [*trace.moves, *self._mark_private(thread, trace)]
        return self._page(items)

    def returned(self, shown: Sequence[Any]) -> Page:
        """Make public again those of these messages that were marked private."""
        places = [self._absent.pop(label(one, "id"), "") for one in shown]
        return self._page([Place(place, is_private=False) for place in places if place])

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
            trace = self._trace(thread, whole, set(map(number_of, own)))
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

    def older_messages(self, top: int, announced: Collection[str]) -> Iterator[Page]:
        """Compare messages up to the id `top` with the archive, as a moved one keeps its old id.

        It reads the topics that show signs of a move, and one page of history. That page goes
        further back with each sync, which is how a move that left no sign is found.
        """
        if self._channel.is_direct:
            return
        with_notice = {self._api.thread(self._channel, topic) or "" for topic in announced}
        for thread in sorted(with_notice & self._topics.keys()):
            if (rows := self._stored_in(thread)) or top:
                yield from self._compare(self._shown_in(thread), rows, has_notice=True)
        if top and not (yield from self._sweep(top)):
            for thread, stored in self._changed.items():
                is_old = str(stored) in self._was_absent or self._last_id(thread) <= top
                if (is_old or not stored) and thread in self._topics and thread not in with_notice:
                    yield from self._compare(self._shown_in(thread), self._stored_in(thread))
        yield Page(cursors={f"{self._channel.id}/topics": self._marks})

    def _sweep(self, top: int) -> Generator[Page, None, bool]:
        """Compare the next page of history. Return whether it was all there is."""
        place, state = f"{self._channel.id}/sweep", self._state
        saved = state.cursors.get(place, {})
        anchor, until = saved.get("anchor", top), saved.get("until", state.now)
        answer = self._api.messages(self._channel, anchor, num_before=PAGE, num_after=0)
        shown, is_last = require_list(answer, "messages"), bool(at(answer, "found_oldest"))
        if not (shown or is_last):
            return False
        bottom = min((int(one["id"]) for one in shown), default=0)
        sent = min((one["timestamp"] for one in shown), default=0)
        rows = state.stored(self._conversation, 0 if is_last else sent, until + 1)
        rows = [row for row in rows if bottom * (not is_last) <= number_of(row) <= anchor]
        yield from self._compare(shown, rows)
        is_last |= sent < state.since
        yield Page(cursors={place: {} if is_last else {"anchor": bottom - 1, "until": sent}})
        return is_last and not saved

    def _compare(
        self, shown: Sequence[Any], rows: Sequence[Row], has_notice: bool = False
    ) -> Iterator[Page]:
        """Yield what the channel shows and the rows lack, then what became of the other rows."""
        stored = {(number_of(row), row["thread_id"]) for row in rows}
        yield Page(
            [
                item
                for one in shown
                for item in self._api.posts(self._channel, one)
                if isinstance(item, Post) and (int(one["id"]), item.thread_id) not in stored
            ]
        )
        yield self.returned(shown)
        settled = self._looked_for.union(int(one["id"]) for one in shown)
        gaps = sorted((row for row in rows if number_of(row) not in settled), key=number_of)
        # Thousands may have expired, so of those before the oldest message only one is asked for.
        expired = [row for row in gaps if not self._oldest_message.is_before(number_of(row))]
        by_topic: defaultdict[str, list[Row]] = defaultdict(list)
        for row in self._not_absent(gaps[max(len(expired) - 1, 0) :]):
            by_topic[row["thread_id"] or ""].append(row)
        items: list[Item] = []
        for thread, own in by_topic.items():
            trace = self._trace(thread, self._stored_in(thread) or own, set(map(number_of, own)))
            items += trace.moves
            for number in trace.lost:
                self._absent.setdefault(str(number), "")
            if has_notice:
                items += self._mark_private(thread, trace)
            else:
                lost = filter(self._oldest_message.is_before, trace.lost)
                items += self._hide(thread, [trace.rows[number] for number in lost])
        yield self._page(items)

    def _last_id(self, thread: str) -> int:
        return max(self._topics.get(thread, {}).values(), default=0)

    def _stored_in(self, thread: str) -> list[Row]:
        return self._state.stored_in_threads(self._conversation, [thread])

    def _shown_in(self, thread: str) -> list[Any]:
        walks = (self._api.walk(self._channel, 0, name) for name in self._topics.get(thread, ()))
        return [one for walk in walks for page in walk for one in page]

    def _not_absent(self, rows: Sequence[Row]) -> list[Row]:
        """Leave out the messages that are marked private, or that were taken for expired."""
        return [row for row in rows if str(number_of(row)) not in self._absent]

    def _page(self, items: list[Item]) -> Page:
        is_changed = self._absent != self._saved_absent
        self._saved_absent = dict(self._absent) if is_changed else self._saved_absent
        cursors = {f"{self._channel.id}/absent": self._saved_absent} if is_changed else {}
        return Page(items, cursors, updates_stored=True)

    def _trace(self, thread: str, rows: Sequence[Row], numbers: Collection[int]) -> _TopicTrace:
        trace = _TopicTrace({number_of(row): row for row in rows})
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
        self._looked_for.add(number)
        if not (message := self._api.message(number)):
            trace.lost.append(number)
            return
        own_id, topic = label(message, "stream_id"), label(message, "subject")
        there = Channel(own_id, label(message, "display_recipient"))
        if not own_id or (self._api.thread(there, topic) or "") == thread:
            return
        if own_id not in self._streams:
            trace.moves.append(Place(self._api.conversation(there).id, True, there.name))
        # The archive would skip their posts, and so leave them where they were.
        is_forgotten = self._state.is_forgotten(self._api.conversation(there).id)
        # They keep their ids, which lie below that channel's cursor.
        for page in self._api.walk(there, min(trace.rows), topic):
            for one in page:
                if row := trace.rows.get(int(one["id"])):
                    trace.moved.add(int(one["id"]))
                    self._looked_for.add(int(one["id"]))
                    trace.moves += (
                        self._hide(thread, [row]) if is_forgotten else self._api.posts(there, one)
                    )

    def _mark_private(self, thread: str, trace: _TopicTrace) -> list[Item]:
        """Return private places for a topic's lost messages, unless they have only expired."""
        if not (thread and trace.lost):
            return []
        number = trace.lost[0]
        if not self._oldest_message.is_before(number) and self._is_expired(
            thread, trace.rows[number]
        ):
            return []
        remaining = trace.moved.union(int(one["id"]) for one in self._shown_in(thread))
        gone = [row for own, row in trace.rows.items() if own <= number and own not in remaining]
        return self._hide(thread, gone)

    def _hide(self, thread: str, rows: Sequence[Row]) -> list[Item]:
        """Return a place for each message. The topic stays public for what is written later."""
        places = {str(number_of(row)): f"{thread}/{row['id']}" for row in rows if thread}
        self._absent |= places
        return [Place(place, is_private=True) for place in places.values()]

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


def number_of(stored: Row) -> int:
    return int(stored["id"].rpartition("-")[2])
