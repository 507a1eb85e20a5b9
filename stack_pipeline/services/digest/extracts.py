"""Chooses what the writer reads of a period: all of it, or else what the days' summaries cite."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stack_pipeline.core.records import Message, Point
from stack_pipeline.core.settings import Settings
from stack_pipeline.llm.servers import server_for
from stack_pipeline.llm.tasks.digest import Brief, Extract, Part
from stack_pipeline.services.digest.candidates import load_candidates
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.digest import earlier_keys, period_messages
from stack_pipeline.store.queries.period import Period

_FEWEST_TOKENS_PER_MESSAGE, _MOST_BYTES_PER_TOKEN = 5, 4  # to rule out a period without reading it
# These two bound the cost of a period that is not read whole, however long it is.
_BYTES_PER_STATEMENT, _STACKS_PER_STATEMENT = 4500, 8
_BYTES_AROUND_MESSAGE = 40
_LONGEST_COUNTED = 8000  # bytes, so that one pasted log cannot use up the room
_SAME_STACK = 0.93  # multiplies a point's worth for each better one of its stack
# The worth of a message of a day that no model has read, as a share of its stack's importance.
_LAST_MESSAGES, _OTHER = 0.4, 0.2


class _Item(NamedTuple):
    worth: float
    stack_id: str
    keys: Sequence[int]
    point: Point | None = None


@dataclass(frozen=True)
class PeriodReader:
    connection: Connection
    period: Period
    settings: Settings
    followed: Collection[str]
    feeds: Collection[str]  # conversations whose bots are counted, and not read

    def extracts(self, ranked: Sequence[Row], brief: Brief) -> tuple[list[Extract], dict[int, str]]:
        """Return what to write from, and each message's stack. `ranked` is of `rank_stacks`."""
        context = server_for("writing", self.settings).context_tokens
        count = sum(row["message_count"] for row in ranked if row["category"] != "bots")
        may_fit = count * _FEWEST_TOKENS_PER_MESSAGE < context
        best = ranked[: _STACKS_PER_STATEMENT * brief.statements]
        rows = self._rows(ranked if may_fit else best)
        stack_of = {row["key"]: row["stack_id"] for row in rows}
        if may_fit and sum(row["size"] for row in rows) < _MOST_BYTES_PER_TOKEN * context:
            whole = self._whole(rows)
            if Part(whole, brief, self.settings).fits:
                return whole, stack_of
        return self._from_summaries(best, rows, _BYTES_PER_STATEMENT * brief.statements), stack_of

    def _rows(self, ranked: Sequence[Row]) -> list[Row]:
        bots = {row["stack_id"] for row in ranked if row["category"] == "bots"}
        rows = period_messages(self.connection, self.period, [row["stack_id"] for row in ranked])
        return [
            r for r in rows if not (r["stack_id"] in bots and r["conversation_id"] in self.feeds)
        ]

    def _whole(self, rows: Sequence[Row]) -> list[Extract]:
        """Return every unit, conversation by conversation. A wrong stack then hides nothing."""
        earlier = earlier_keys(self.connection, self.period, {row["stack_id"] for row in rows})
        messages = self._fetch([row["key"] for row in rows], earlier)
        units: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
        for row in rows:
            units[row["conversation_id"]][row["unit_id"]].append(row)
        return [
            Extract(
                [messages[row["key"]] for row in own],
                [messages[key] for key in earlier.pop(own[0]["stack_id"], ())],
                is_followed=own[0]["stack_id"] in self.followed,
            )
            for conversation in units.values()
            for own in conversation.values()
        ]

    def _from_summaries(
        self, ranked: Sequence[Row], rows: Sequence[Row], room: int
    ) -> list[Extract]:
        """Return each stack's best points with their messages, in at most `room` bytes in all."""
        size = {
            row["key"]: min(row["size"], _LONGEST_COUNTED) + _BYTES_AROUND_MESSAGE for row in rows
        }
        keys: dict[str, set[int]] = defaultdict(set)
        points: dict[str, list[Point]] = defaultdict(list)
        for item in sorted(self._items(ranked, rows), key=lambda item: -item.worth):
            new = (size.keys() & set(item.keys)) - keys.get(item.stack_id, set())
            if (cost := sum(size[key] for key in new)) <= room:
                room -= cost
                keys[item.stack_id] |= new
                points[item.stack_id] += [item.point] if item.point else []
        earlier = earlier_keys(self.connection, self.period, keys)
        messages = self._fetch([key for own in keys.values() for key in own], earlier)
        place = {row["key"]: at for at, row in enumerate(rows)}
        return [
            Extract(
                [messages[key] for key in sorted(own, key=place.__getitem__)],
                [messages[key] for key in earlier.get(stack, ())[:1]],
                [*map(_record_line, sorted(points[stack], key=lambda p: place.get(p.keys[0], -1)))],
                stack in self.followed,
            )
            for stack in dict.fromkeys(row["stack_id"] for row in rows)
            if (own := keys.get(stack))
        ]

    def _items(self, ranked: Sequence[Row], rows: Sequence[Row]) -> Iterator[_Item]:
        """Yield each point with what closed it, and each message that no model has read."""
        own: dict[str, list[Row]] = defaultdict(list)
        for row in rows:
            own[row["stack_id"]].append(row)
        stacks, sources = load_candidates(self.connection, self.period, self.settings.zone, ranked)
        covered = set(sources.covered)
        for stack in (stack for stack in stacks if stack.id in own):
            boost, opening = stack.id in self.followed, own[stack.id][0]["key"]
            news = [p for p in stack.points if not covered.isdisjoint((p.keys[0], p.closed_by))]
            for better, point in enumerate(sorted(news, key=lambda p: p.weight)[::-1]):
                worth = boost + point.weight * _SAME_STACK**better
                cited = [*point.keys, *filter(None, [point.closed_by])]
                if point.is_written:
                    yield _Item(worth, stack.id, cited, point)
                else:
                    yield _Item(worth, stack.id, [*cited, opening])
            unread = [row["key"] for row in own[stack.id] if not row["is_written"]]
            for from_end, key in enumerate(reversed(unread)):
                share = _LAST_MESSAGES if from_end < 2 else _OTHER
                yield _Item(share * (boost + stack.importance), stack.id, [key, opening])

    def _fetch(self, keys: Sequence[int], earlier: Mapping[str, list[int]]) -> dict[int, Message]:
        return fetch_messages(
            self.connection, [*keys, *(k for own in earlier.values() for k in own)]
        )


def _record_line(point: Point) -> str:
    return point.text if point.status == "current" else f"{point.text} (later {point.status})"
