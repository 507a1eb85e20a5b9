"""Turns a period's messages and points into the lines that a digest could show."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from stack_pipeline.analysis.digest.bursts import burst_around, later_correction
from stack_pipeline.analysis.digest.context import find_context
from stack_pipeline.analysis.digest.exchanges import is_agenda_item
from stack_pipeline.analysis.digest.logistic import chance, logit
from stack_pipeline.analysis.digest.passages import choose_passage, count_words
from stack_pipeline.analysis.digest.threads import Thread, Turn
from stack_pipeline.analysis.points.quoting import points_back
from stack_pipeline.core.records import Point, PointKind
from stack_pipeline.services.digest import quoting
from stack_pipeline.services.digest.candidates import Candidate, Sources
from stack_pipeline.services.digest.records import Citation, DigestPoint

# A message of two kinds is shown as the one that comes first here.
_KINDS: tuple[PointKind, ...] = (
    *("announcement", "decision", "outcome", "answer"),
    *("action", "open_question", "key_point"),
)
# The ranker learned which messages bear on a fact. One with fewer terms than this seldom tells it.
_TELLING = 9
_REVERSAL = 1.0  # its least score, as whoever misses one goes on acting on the old decision
_JUST_BEFORE = 3  # messages
_AHEAD = 0.01
_WRITTEN = -1.0  # brings the log odds of a writer's weights to the scale of the ranker's
LAST_RESORT = -20.0  # the score of a line for a stack that has no better one
_LEAST_ROOM, _MORE_ROOM, _CONTEXT_ROOM = 24, 50, 22  # words; a likelier line gets more
_NAMES_A_SUBJECT = 0.4  # the chance of having a headline, under which a message is vague


@dataclass(frozen=True, eq=False)
class Line:
    """A passage, between any decision that it reverses and any message that corrects it."""

    stack_id: str
    point: DigestPoint
    before: tuple[DigestPoint, ...] = ()
    after: tuple[DigestPoint, ...] = ()
    turns: tuple[Turn, ...] = ()  # that `point` quotes, the main one first; none if it is written
    context: Turn | None = None  # what it responds to, which it or another line quotes
    correction: Turn | None = None  # likewise

    @property
    def points(self) -> tuple[DigestPoint, ...]:
        return (*self.before, self.point, *self.after)

    @property
    def keys(self) -> set[int]:
        """The messages that it quotes."""
        quoted = (point for point in self.points if not point.is_written)
        return {citation.key for point in quoted for citation in point.citations}

    @property
    def size(self) -> int:
        """Its number of words."""
        return sum(count_words(f"{point.question} {point.text}") for point in self.points)


class Offer(NamedTuple):
    """A line that is built only if its turn comes, given the messages that are quoted by then."""

    score: float  # the log odds that a member who was away needs it
    stack: Candidate
    build: Callable[[Collection[int]], Line | None]
    weight: float = 0.0  # how far it is from small talk, as `Point.weight`
    is_notice: bool = False


class Offers:
    """Makes the offers of a period's stacks. `scores` are the ranker's."""

    def __init__(
        self, stacks: Sequence[Candidate], sources: Sources, scores: Mapping[Turn, float]
    ) -> None:
        self._sources = sources
        self._scores = {turn.message.key: score for turn, score in scores.items()}
        points = [point for stack in stacks for point in stack.points]
        self._point_of = {point.keys[0]: point for point in sorted(points, key=_precedence)[::-1]}
        self._reversed: dict[int, Point] = {}
        self._passed_over = set(sources.wrong)
        # These are never quoted beside another line, where they would have no label.
        self._untrue = {*sources.wrong, *(p.keys[0] for p in points if p.status == "superseded")}
        for point in (*(old for stack in stacks for old in stack.closed), *points):
            if point.closed_by is not None:
                self._tell_by_its_end(point, point.closed_by)

    def of_stack(self, stack: Candidate, thread: Thread) -> Iterator[Offer]:
        """Yield an offer for each message or written point, and last one that is always built."""
        written = [point for point in stack.points if point.is_written]
        for point in filter(self._is_news, written):
            line = Line(stack.id, self._stored(point), self._before(point.keys[0]))
            weight = max(point.weight, self._reversed.get(point.keys[0], point).weight)
            yield Offer(logit(weight) + _WRITTEN, stack, partial(_as_it_is, line), weight)
        cited = {key for point in written for key in point.keys}
        written_days = {turn.day for turn in thread.turns if turn.message.key in cited}
        best_reply: dict[int | None, float] = defaultdict(lambda: LAST_RESORT)
        for turn in reversed(thread.turns):
            if turn.placed.is_covered and turn.day not in written_days:
                key, parent = turn.message.key, turn.placed.parent
                score = self._scores[key] - max(0, 1 - len(turn.content_stems) / _TELLING)
                if turn.is_notice:  # It is to be quoted whole, and not in short beside a reply.
                    score = max(score, best_reply[key] + _AHEAD)
                best_reply[parent] = max(best_reply[parent], score)
                build = partial(self._line, thread, turn)
                known = self._point_of.get(key)
                weight = max(turn.classified.weight, known.weight if known else 0)
                yield Offer(score, stack, build, weight, turn.is_notice)
        if (top := stack.top_message).key not in self._passed_over:
            quoted = DigestPoint("key_point", quoting.opening_excerpt(top), (Citation.of(top),))
            yield Offer(LAST_RESORT, stack, partial(_as_it_is, Line(stack.id, quoted)))

    def _tell_by_its_end(self, point: Point, closer: int) -> None:
        """Hand a closed point's score to the message that closed it, if that is in the period."""
        key = point.keys[0]
        if point.status == "superseded":
            self._reversed[closer] = point
            if closer in self._scores:
                self._scores[closer] = max(self._scores[closer], _REVERSAL)
        if closer in self._scores and key in self._scores and self._point_of.get(key) is point:
            self._scores[closer] = max(self._scores[closer], self._scores[key])
            self._passed_over.add(key)

    def _line(self, thread: Thread, turn: Turn, shown: Collection[int]) -> Line | None:
        """Build a message's line, unless it is quoted already or would make no sense."""

        def is_free(other: Turn) -> bool:
            key = other.message.key
            is_barred = key in self._passed_over or (key in self._untrue and other is not turn)
            return other.placed.is_covered and key not in shown and not is_barred

        if not is_free(turn):
            return None
        room = round(_LEAST_ROOM + _MORE_ROOM * chance(self._scores[turn.message.key]))
        burst = burst_around(thread, turn, room, is_free)
        text = "\n".join(filter(None, (choose_passage(one, room) for one in burst)))
        if not text or is_agenda_item(turn):
            return None
        is_vague = turn.has_headline < _NAMES_A_SUBJECT or quoting.is_vague(text)
        is_vague |= any(map(points_back, burst[0].classified.sentences[:1]))
        before = tuple(old for one in burst for old in self._before(one.message.key))
        context = None if before else self._context(thread, burst[0], turn, text, is_vague)
        if not (context or before or _is_clear(thread, burst[0], text, is_vague, shown)):
            return None
        turns = (turn, *(one for one in burst if one is not turn))
        point = self._quoted(text, turns)
        if context and context.message.key not in shown:
            cited = (point.citations[0], Citation.of(context.message), *point.citations[1:])
            asked = choose_passage(context, _CONTEXT_ROOM, is_context=True)
            point = replace(point, question=asked, citations=cited)
        fix = later_correction(thread, turn)
        fix = None if fix in burst else fix
        after = (self._quoted(choose_passage(fix, room), [fix]),) if fix and is_free(fix) else ()
        return Line(thread.stack_id, point, before, after, turns, context, fix)

    def _context(
        self, thread: Thread, first: Turn, main: Turn, text: str, is_vague: bool
    ) -> Turn | None:
        """Return what a burst with this text responds to, if it needs that and it can be quoted."""
        found = find_context(thread, main, is_vague)
        turn = next((t for t in found if t.at < first.at and quoting.stands_alone(t.prose)), None)
        if turn is None or turn.message.key in self._untrue or is_agenda_item(turn):
            return None
        return None if quoting.repeats(text, turn.prose) else turn

    def _quoted(self, text: str, turns: Sequence[Turn]) -> DigestPoint:
        """Return a passage as a point, of the kind that its main message is known to be."""
        cited = tuple(Citation.of(turn.message) for turn in turns)
        known = self._point_of.get(cited[0].key)
        is_of_it = known and not known.is_written and quoting.overlaps(known.text, text)
        if known is None or not (is_of_it or known.status == "superseded"):
            return DigestPoint("key_point", text, cited)
        is_open = known.kind == "open_question" and known.status == "current"
        status = "answered" if is_open and turns[0].message.is_resolved else known.status
        return replace(self._stored(known), text=text, citations=cited, status=status)

    def _before(self, key: int) -> tuple[DigestPoint, ...]:
        return (self._stored(self._reversed[key]),) if key in self._reversed else ()

    def _stored(self, point: Point) -> DigestPoint:
        shown = DigestPoint.of(point, self._sources.messages)
        return replace(shown, is_earlier=not self._is_covered(point))

    def _is_covered(self, point: Point) -> bool:
        return any(key in self._sources.covered for key in point.keys)

    def _is_news(self, point: Point) -> bool:
        """Return whether it cites the period, and is not shown with its answer or its reversal."""
        is_replaced = point.status == "superseded" and point.closed_by in self._point_of
        return self._is_covered(point) and point.status != "answered" and not is_replaced


def _is_clear(
    thread: Thread, first: Turn, text: str, is_vague: bool, shown: Collection[int]
) -> bool:
    """Return whether a passage with no context makes sense, alone or after a shown line."""
    just_before = thread.turns[max(0, first.at - _JUST_BEFORE) : first.at]
    is_reply = first.classified.is_english and first.placed.parent is not None
    follows_a_line = any(turn.message.key in shown for turn in just_before)
    return quoting.stands_alone(text) and (follows_a_line or not (is_vague and is_reply))


def _precedence(point: Point) -> tuple[bool, bool, int]:
    return point.status != "superseded", point.status != "current", _KINDS.index(point.kind)


def _as_it_is(line: Line, shown: Collection[int]) -> Line:
    return line
