"""Turns a stack's readings into points, and closes the earlier points that they settle."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from stack_pipeline.analysis.points.quoting import Quotation, quotation, with_its_question
from stack_pipeline.analysis.points.reading import Reading
from stack_pipeline.analysis.points.sentences import Names, sentences, stems
from stack_pipeline.core.records import CLOSED_AS, Message, Point, PointKind
from stack_pipeline.text.words import STOP_WORDS

# The chance from which a message is told as each kind, tuned on the dev sets.
SURE: dict[str, float] = {
    "decision": 0.55,
    "announcement": 0.5,
    "outcome": 0.5,
    "action": 0.5,
    "answer": 0.48,
    "question": 0.5,
    "open": 0.05,
    "useful": 0.55,
    "reverses": 0.1,
    "completes": 0.25,
}
_TOLD: tuple[PointKind, ...] = ("decision", "announcement", "outcome", "action", "answer")
_KINDS_A_MESSAGE = 2
_QUESTIONS_KEPT = 6
_OVERHEARD = 12  # messages of the conversation after a question
_FIGURE_OR_UNIT = re.compile(r"(?<![\w/#.-])\d+(?:[.,:]\d+)*|[^\W\d]+|[$£€%]")
_SOON = timedelta(hours=1)
_SHARED_TO_TAKE_UP = 3  # stems, with a message of another stack
_FIRST_PERSON = frozenset({"i", "i'll", "i'm", "i've", "i'd", "ill", "im", "me", "my", "mine"})


class Tracker:
    """Its work for a message is bounded, however long the stack is."""

    def __init__(self, earlier: Iterable[Point], asked: list[int], names: Names) -> None:
        self.points = list(earlier)
        self._asked = asked
        self._names = names
        self._before: Message | None = None
        self._times: dict[int, datetime] = {}  # of the day's questions

    def read(self, reading: Reading, parent: int | None, is_opening: bool) -> None:
        """`parent` is the message that the source says this one replies to."""
        if quote := quotation(reading):
            kinds = _kinds(reading, quote)
            if kinds == ["open_question"]:
                quote = with_its_question(quote, reading)
            question = self._settle_question(reading, kinds, parent)
            for kind in kinds or (["key_point"] if is_opening else []):
                self._add(kind, reading, quote, question)
        self._before = reading.message

    def overhear(self, following: Mapping[int, Message], today: Mapping[int, Reading]) -> None:
        """Today's questions are not open if the conversation takes them up in another stack."""
        for point in self._standing("open_question"):
            if asked := today.get(point.keys[0]):
                others = (m for m in _after(asked.message, following) if m.key not in today)
                if any(self._takes_up(message, asked) for message in others):
                    self._change(point, kind="key_point")

    def _takes_up(self, message: Message, asked: Reading) -> bool:
        if message.is_bot or message.author == asked.message.author:
            return False
        own = sentences(message, self._names)
        shared = asked.stems & {stem for sentence in own for stem in sentence.telling}
        names_asker = any(asked.message.author in sentence.named for sentence in own)
        return names_asker or len(shared) >= _SHARED_TO_TAKE_UP

    def _settle_question(
        self, reading: Reading, kinds: Sequence[PointKind], parent: int | None
    ) -> Point | None:
        """The question that the message responds to, which it answers or at least takes up."""
        questions = [point for point in self.points if self._is_question(point)]
        if not questions:
            return None
        said = reading.stems

        def fit(point: Point) -> tuple[bool, bool, int]:
            return (
                point.keys[0] == parent,
                len(said & stems(point.text)) > 1,
                point.closed_by is None,
            )

        question, message = max(reversed(questions), key=fit), reading.message
        if question.closed_by is not None:
            return question if "answer" in kinds else None
        # A stack may mix subjects, so news of something settles only a question that it is about.
        is_about_it = question.keys[0] == parent or self._follows(question, reading)
        if "answer" in kinds or (is_about_it and not {"outcome", "decision"}.isdisjoint(kinds)):
            self._change(question, kind="open_question", status="answered", closed_by=message.key)
            return question
        is_new_matter = "open_question" in kinds or "announcement" in kinds
        if message.author != question.author and not is_new_matter:
            self._change(question, kind="key_point")
            return question
        return None

    def _follows(self, question: Point, reading: Reading) -> bool:
        """Whether it comes soon after the question, or has one of its words."""
        asked = self._times.get(question.keys[0])
        is_soon = asked is not None and reading.message.created_at - asked <= _SOON
        return is_soon or not reading.stems.isdisjoint(stems(question.text))

    def _is_question(self, point: Point) -> bool:
        return point.keys[0] in self._asked and point.kind in ("open_question", "key_point")

    def _add(
        self, kind: PointKind, reading: Reading, quote: Quotation, question: Point | None
    ) -> None:
        message, chances, before = reading.message, reading.chances, self._before
        point = Point(kind, quote.text, (message.key,), message.author, weight=reading.weight)
        if kind == "open_question":
            self._times[message.key] = message.created_at
            self._asked[:] = [*self._asked, message.key][-_QUESTIONS_KEPT:]
            if chances["open"] < SURE["open"] or not quote.stands_alone:
                point = replace(point, kind="key_point")
        elif kind == "answer" and question:
            point = replace(point, keys=(message.key, question.keys[0]))
        elif kind in ("decision", "action", "outcome") and not quote.stands_alone:
            # "Go ahead" and "done" say nothing without what they respond to.
            is_reply = before and before.author != message.author and kind != "outcome"
            if cause := before.key if before and is_reply else question and question.keys[0]:
                point = replace(point, keys=(message.key, cause))
        if kind == "action":
            point = replace(point, owner=self._owner(quote, message))
        elif kind == "decision" and chances["reverses"] >= SURE["reverses"]:
            point = self._closing(point, "decision", reading)
        elif kind in ("decision", "announcement"):
            for earlier in self._standing("decision"):
                if _changes_a_figure(point, earlier):
                    self._change(earlier, status="superseded", closed_by=message.key)
        elif kind == "outcome" and chances["completes"] >= SURE["completes"]:
            point = self._closing(point, "action", reading)
        elif kind == "answer" and not question:
            point = replace(point, closes="open_question")
        self.points.append(point)

    def _closing(self, point: Point, kind: PointKind, reading: Reading) -> Point:
        """Close the standing point that fits best. With none here, it may be in another stack."""
        said = reading.stems

        def fit(earlier: Point) -> int:
            # With no word in common, "done" closes only its author's own last point.
            is_own = point.author == (earlier.owner or earlier.author)
            shared = len(said & stems(earlier.text))
            return shared + (is_own and (shared > 0 or earlier is self.points[-1]))

        standing = [old for old in self._standing(kind) if old.keys[0] != point.keys[0]]
        earlier = max(reversed(standing), key=fit, default=None)
        if earlier is None or not fit(earlier):
            return replace(point, closes=kind)
        self._change(earlier, status=CLOSED_AS[kind], closed_by=point.keys[0])
        return point

    def _owner(self, quote: Quotation, message: Message) -> str | None:
        """Whoever speaks of themselves, else whoever is named or spoken to, else the author."""
        said = [word for sentence in quote.sentences for word in sentence.words]
        if not _FIRST_PERSON.isdisjoint(said):
            return message.author
        named = [name for sentence in quote.sentences for name in sentence.named]
        named += filter(None, map(self._names.find, said[:3]))
        if named:
            return named[0]
        if "you" in said[:3] or quote.sentences[-1].is_question:
            is_reply = self._before and self._before.author != message.author
            return self._before.author if self._before and is_reply else None
        return message.author

    def _standing(self, kind: PointKind) -> list[Point]:
        return [point for point in self.points if point.kind == kind and point.status == "current"]

    def _change(self, point: Point, **changes: object) -> None:
        self.points[self.points.index(point)] = replace(point, **changes)  # type: ignore[arg-type]


def _changes_a_figure(new: Point, old: Point) -> bool:
    """Whether it says the same thing with another date or amount."""
    now, before = _figures(new.text), _figures(old.text)
    is_changed = any(now[of].isdisjoint(before[of]) for of in now.keys() & before.keys())
    said, earlier = ({s for s in stems(point.text) if s.isalpha()} for point in (new, old))
    return is_changed and len(said & earlier) >= max(1, min(len(said), len(earlier)) / 2)


def _figures(text: str) -> dict[str, set[str]]:
    """The figures by the word or sign beside them, as 45 minutes cannot replace 2 o'clock."""
    found = defaultdict(set)
    for pair in pairwise(_FIGURE_OR_UNIT.findall(text.lower())):
        for figure, unit in (pair, pair[::-1]):
            if figure[0].isdigit() and not unit[0].isdigit() and unit not in STOP_WORDS:
                found[unit].add(figure)
    return found


def _after(message: Message, following: Mapping[int, Message]) -> Iterator[Message]:
    """The next few messages of its conversation that day."""
    for _ in range(_OVERHEARD):
        if message.key not in following:
            return
        yield (message := following[message.key])


def _kinds(reading: Reading, quote: Quotation) -> list[PointKind]:
    chances = reading.chances
    if not reading.is_english and chances["question"] >= SURE["question"]:
        return ["open_question" if any(s.is_question for s in quote.sentences) else "key_point"]
    kinds = [kind for kind in _TOLD if chances[kind] >= SURE[kind]][:_KINDS_A_MESSAGE]
    if chances["question"] >= SURE["question"] and not {"announcement", "answer"} & set(kinds):
        kinds = [*kinds[:1], "open_question"]
    is_worth_telling = chances["useful"] >= SURE["useful"] and quote.stands_alone
    return kinds or (["key_point"] if is_worth_telling else [])
