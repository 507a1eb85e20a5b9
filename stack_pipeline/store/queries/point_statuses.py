"""Finds the decisions that were reversed, questions answered and actions done in another stack.

A stack's summary knows only its own messages. Stacks are matched when they are read, so no day's
rows depend on another stack, and a correction or a forgotten message takes effect at once.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from stack_pipeline.analysis.points.headline import one_line
from stack_pipeline.analysis.points.reversals import reverses
from stack_pipeline.core.ids import point_id
from stack_pipeline.core.records import CLOSED_AS, Point, PointKind
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.period import AMONG_IDS, Period, ids_parameter
from stack_pipeline.store.readers.feedback import PointFeedback

# How long after it was made a point of each kind can be closed from another stack.
CLOSING_WINDOW: dict[PointKind, timedelta] = {
    "decision": timedelta(days=60),
    "action": timedelta(days=30),
    "open_question": timedelta(days=7),
}
_SHORTEST_SUMMARY_LIMIT = 150  # characters
_CANDIDATES_PER_STEM = 50  # This bounds the cost of a point, however many follow it.
# Stacks share no context, so a match needs this many stems, and this share of the shorter point's.
_MIN_STEMS_SAME_CONVERSATION, _MIN_STEMS_ELSEWHERE, _MIN_SHARE = 2, 3, 0.4


class _Matchable(NamedTuple):
    """A point that can close one in another stack, or be closed by one."""

    made_at: float  # in seconds of Unix time
    key: int
    kind: PointKind  # sure or possible
    closes: PointKind | None
    subject: list[str]
    line: str
    conversation_id: str
    stack_id: str
    day: date
    closes_id: int | None
    text: str
    is_written: bool


class PointStatuses:
    """Updates the points of some stacks by other stacks up to a day, and by readers' feedback."""

    def __init__(
        self, connection: Connection, stacks: Collection[str], until: date = date.max
    ) -> None:
        self._feedback = PointFeedback(connection)
        self._closed_by: dict[tuple[int, PointKind, str], int] = {}
        self._new_summaries: dict[tuple[str, str], str] = {}
        if own := _load(connection, Period(last=until), stacks) if stacks else []:
            last = own[-1].day + min(max(CLOSING_WINDOW.values()), until - own[-1].day)
            later = _load(connection, Period(own[0].day, last), only_closers=True)
            for old, new in _match(own, _without_wrong(later, self._feedback)):
                self._closed_by[old.key, old.kind, old.text] = new.key
                if old.kind == "decision":
                    self._new_summaries[old.stack_id, old.line] = new.line

    def update_stack(
        self, stack: str, summary: str, points: Sequence[Point]
    ) -> tuple[str, tuple[Point, ...]]:
        """Return a stack's current one-line summary, and its points without the wrong ones.

        A summary that states a reversed decision is replaced by the reversal, and one that quotes
        a wrong point by the stack's last other decision or outcome, or else its first point.
        """
        wrong = [one for one in points if self._feedback.is_wrong(one.keys[0], one.likely_kind)]
        kept = tuple(self.update_point(point) for point in points if point not in wrong)
        if kept and any(_is_line_of(summary, point) for point in wrong):
            endings = (one for one in kept[::-1] if one.likely_kind in ("decision", "outcome"))
            standing = next((one for one in endings if one.status == "current"), kept[0])
            summary = one_line(standing.text, max(len(summary), _SHORTEST_SUMMARY_LIMIT))
        return self._new_summaries.get((stack, summary), summary), kept

    def update_point(self, point: Point) -> Point:
        """Return the point as other stacks and readers have left it.

        A possible point that was closed gets its kind, as what closed it bears that kind out.
        """
        point = self._feedback.reopen(point)
        closed_by = self._closed_by.get((point.keys[0], point.likely_kind, point.text))
        if closed_by is not None and point.status == "current":
            point = replace(point, status=CLOSED_AS[point.likely_kind], closed_by=closed_by)
        point = self._feedback.update_point(point)
        return point.confirmed() if point.possible_kind and point.status != "current" else point


def stacks_closed_by(connection: Connection, stacks: Collection[str], period: Period) -> set[str]:
    """Return the other stacks with a point that one of these closed on the period's days."""
    later = _load(connection, period, stacks, only_closers=True)
    if not (later := _without_wrong(later, PointFeedback(connection))):
        return set()
    window = max(CLOSING_WINDOW[one.closes] for one in later if one.closes) + timedelta(days=1)
    since = later[0].day - min(window, later[0].day - date.min)
    earlier = _load(connection, Period(since, later[-1].day))
    return {old.stack_id for old, _ in _match(earlier, later)}


def _is_line_of(summary: str, point: Point) -> bool:
    start = summary.removesuffix("…")
    return bool(start) and one_line(point.text, len(point.text)).startswith(start)


def _without_wrong(points: Iterable[_Matchable], feedback: PointFeedback) -> list[_Matchable]:
    return [one for one in points if not feedback.is_wrong(one.key, one.kind)]


def _load(
    connection: Connection,
    period: Period,
    stacks: Collection[str] | None = None,
    only_closers: bool = False,
) -> list[_Matchable]:
    """Read the matchable points of the period's days in time order, of these stacks or of all."""
    sql = f"""
        SELECT epoch(made_at), key, coalesce(possible_kind, kind), closes, subject, line,
            conversation_id, stack_id, day, closes_id, text, is_written
        FROM points WHERE {period.days()} AND made_at NOT NULL
            AND {"closes NOT NULL" if only_closers else "true"}
            AND {"true" if stacks is None else AMONG_IDS}
        ORDER BY made_at, key, kind, position
    """
    parameters = [] if stacks is None else [ids_parameter(stacks)]
    return list(map(_Matchable._make, connection.execute(sql, parameters).fetchall()))


def _match(
    earlier: Iterable[_Matchable], later: Sequence[_Matchable]
) -> Iterator[tuple[_Matchable, _Matchable]]:
    """Pair each earlier point with the first later one that closes it.

    That is one which names it, or else one that an index of stems finds. Words alone close
    nothing that a language model wrote.
    """
    named = {(new.closes_id, new.closes): new for new in reversed(later) if new.closes_id}
    later = [new for new in later if not new.closes_id]
    times = [new.made_at for new in later]
    index: dict[PointKind | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for at, new in enumerate(later):
        for stem in new.subject:
            index[new.closes][stem].append(at)
    for old in earlier:
        if named and (closer := named.get((point_id(old.key, old.text), old.kind))):
            yield old, closer
            continue
        if old.is_written:
            continue
        by_stem = index[old.kind]
        postings = [by_stem[stem] for stem in old.subject if stem in by_stem]
        if len(postings) < _MIN_STEMS_SAME_CONVERSATION:
            continue
        start = bisect_right(times, old.made_at)
        end = bisect_right(times, old.made_at + CLOSING_WINDOW[old.kind].total_seconds())
        candidates: list[int] = []
        for posting in postings:
            first = bisect_left(posting, start)
            candidates += posting[
                first : min(first + _CANDIDATES_PER_STEM, bisect_left(posting, end))
            ]
        shared = Counter(candidates) if len(set(candidates)) < len(candidates) else {}
        for at, count in sorted(shared.items()):
            if later[at].stack_id != old.stack_id and _closes(later[at], old, count):
                yield old, later[at]
                break


def _closes(new: _Matchable, old: _Matchable, shared_stems: int) -> bool:
    is_nearby = old.conversation_id == new.conversation_id
    fewest = _MIN_STEMS_SAME_CONVERSATION if is_nearby else _MIN_STEMS_ELSEWHERE
    if shared_stems < max(fewest, _MIN_SHARE * min(len(old.subject), len(new.subject))):
        return False
    return old.kind != "decision" or reverses(new.text, old.text, (new.day - old.day).days)
