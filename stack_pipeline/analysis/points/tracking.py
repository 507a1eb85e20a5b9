"""Turns a stack's classified messages into points, and closes the earlier ones they settle."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from stack_pipeline.analysis.points.claims import is_sure, stated_kind, stated_owner
from stack_pipeline.analysis.points.classifying import Classified
from stack_pipeline.analysis.points.people import People
from stack_pipeline.analysis.points.quoting import Quotation, choose_quotation, with_its_question
from stack_pipeline.analysis.points.reversals import may_reverse, reverses
from stack_pipeline.core.records import Message, Point, PointKind
from stack_pipeline.text.parsing import content_stems

# The chance from which a message is likely to be of each kind, tuned on the dev sets.
THRESHOLDS: dict[str, float] = {
    "decision": 0.55,
    "announcement": 0.5,
    "outcome": 0.5,
    "action": 0.5,
    "answer": 0.48,
    "question": 0.5,
    "open": 0.05,
    "useful": 0.55,
    "completes": 0.25,
}
_STATEMENT_KINDS: tuple[PointKind, ...] = (
    "decision",
    "announcement",
    "outcome",
    "action",
    "answer",
)
_KINDS_A_MESSAGE = 2
_QUESTIONS_KEPT = 6
_FOLLOWING = 12  # messages of the conversation after a question
_SOON = timedelta(hours=1)
_SHARED_TO_TAKE_UP = 3  # content_stems, with a message of another stack
_FIRST_PERSON = frozenset({"i", "i'll", "i'm", "i've", "i'd", "ill", "im", "me", "my", "mine"})


class Tracker:
    """Keeps a stack's `points` up to date. Its work for each message is bounded."""

    def __init__(self, earlier: Iterable[Point], asked: list[int], people: People) -> None:
        self.points = list(earlier)
        self._asked = asked
        self._people = people
        self._before: Message | None = None
        self._times: dict[int, datetime] = {}  # of the day's points

    def add_message(self, classified: Classified, parent: int | None, is_opening: bool) -> None:
        """Add its points, and close those that it settles.

        `parent` is the message that the source says this one replies to.
        """
        if quote := choose_quotation(classified):
            kinds = _kinds(classified, quote)
            if kinds == ["open_question"]:
                quote = with_its_question(quote, classified)
            question = self._settle_question(classified, kinds, parent)
            for kind in kinds or (["key_point"] if is_opening else []):
                self._add_point(kind, classified, quote, question)
        self._before = classified.message

    def close_questions_taken_up_elsewhere(
        self, following: Mapping[int, Message], today: Mapping[int, Classified]
    ) -> None:
        """Make a key point of each of today's questions that another stack takes up."""
        for point in self._current_points("open_question"):
            if asked := today.get(point.keys[0]):
                others = (m for m in _after(asked.message, following) if m.key not in today)
                if any(self._takes_up(message, asked) for message in others):
                    self._change(point, kind="key_point", possible_kind=None)

    def _takes_up(self, message: Message, asked: Classified) -> bool:
        if message.is_bot or message.author == asked.message.author:
            return False
        own = self._people.utterance(message).sentences
        shared = asked.content_stems & {stem for sentence in own for stem in sentence.content_stems}
        names_asker = asked.message.author in self._people.named_in(own)
        return names_asker or len(shared) >= _SHARED_TO_TAKE_UP

    def _settle_question(
        self, classified: Classified, kinds: Sequence[PointKind], parent: int | None
    ) -> Point | None:
        """The question that the message responds to, which it answers or at least takes up."""
        questions = [point for point in self.points if self._is_question(point)]
        if not questions:
            return None
        own_stems = classified.content_stems

        def fit(point: Point) -> tuple[bool, bool, int]:
            return (
                point.keys[0] == parent,
                len(own_stems & content_stems(point.text)) > 1,
                point.closed_by is None,
            )

        question, message = max(reversed(questions), key=fit), classified.message
        if question.closed_by is not None:
            return question if "answer" in kinds else None
        # A stack may mix subjects, so news of something settles only a question that it is about.
        is_about_it = question.keys[0] == parent or self._follows(question, classified)
        if "answer" in kinds or (is_about_it and not {"outcome", "decision"}.isdisjoint(kinds)):
            self._change(
                question,
                kind="open_question",
                possible_kind=None,
                status="answered",
                closed_by=message.key,
            )
            return question
        is_new_matter = "open_question" in kinds or "announcement" in kinds
        if message.author != question.author and not is_new_matter:
            self._change(question, kind="key_point", possible_kind=None)
            return question
        return None

    def _follows(self, question: Point, classified: Classified) -> bool:
        """Whether it comes soon after the question, or has one of its words."""
        asked = self._times.get(question.keys[0])
        is_soon = asked is not None and classified.message.created_at - asked <= _SOON
        return is_soon or not classified.content_stems.isdisjoint(content_stems(question.text))

    def _is_question(self, point: Point) -> bool:
        return point.keys[0] in self._asked and point.likely_kind in ("open_question", "key_point")

    def _add_point(
        self, kind: PointKind, classified: Classified, quote: Quotation, question: Point | None
    ) -> None:
        message, chances, before = classified.message, classified.chances, self._before
        point = Point(kind, quote.text, (message.key,), message.author, weight=classified.weight)
        self._times[message.key] = message.created_at
        if kind == "open_question":
            self._asked[:] = [*self._asked, message.key][-_QUESTIONS_KEPT:]
            if chances["open"] < THRESHOLDS["open"] or not quote.stands_alone:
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
        elif kind in ("decision", "announcement"):
            point = self._supersede(point)
        elif kind == "outcome" and chances["completes"] >= THRESHOLDS["completes"]:
            point = self._complete_action(point, classified)
        elif kind == "answer" and not question:
            point = replace(point, closes="open_question")
        if point.kind != "key_point" and not _is_claimed(kind, classified, quote):
            point = replace(point, kind="key_point", possible_kind=kind)
        self.points.append(point)

    def _supersede(self, point: Point) -> Point:
        """Close the decisions that it reverses. With none here, one may be in another stack."""
        if not may_reverse(point.text):
            return point
        reversed_here = [
            old
            for old in self._current_points("decision")
            if old.keys[0] != point.keys[0]
            and reverses(point.text, old.text, days_apart=int(old.keys[0] not in self._times))
        ]
        for old in reversed_here:
            self._change(old, status="superseded", closed_by=point.keys[0])
        return point if reversed_here else replace(point, closes="decision")

    def _complete_action(self, point: Point, classified: Classified) -> Point:
        """Close the standing action that fits best. With none here, it may be in another stack."""
        own_stems = classified.content_stems

        def fit(earlier: Point) -> int:
            # With no word in common, "done" closes only its author's own last point.
            is_own = point.author == (earlier.owner or earlier.author)
            shared = len(own_stems & content_stems(earlier.text))
            return shared + (is_own and (shared > 0 or earlier is self.points[-1]))

        standing = [old for old in self._current_points("action") if old.keys[0] != point.keys[0]]
        earlier = max(reversed(standing), key=fit, default=None)
        if earlier is None or not fit(earlier):
            return replace(point, closes="action")
        self._change(earlier, status="done", closed_by=point.keys[0])
        return point

    def _owner(self, quote: Quotation, message: Message) -> str | None:
        """Whoever speaks of themselves, else whoever is named or spoken to, else the author."""
        if stated := stated_owner(quote.text):  # The chair who minutes it is not its owner.
            return self._people.find(stated) or stated
        words = [word for sentence in quote.sentences for word in sentence.words]
        if not _FIRST_PERSON.isdisjoint(words):
            return message.author
        named = self._people.named_in(quote.sentences)
        named += filter(None, map(self._people.find, words[:3]))
        if named:
            return named[0]
        if "you" in words[:3] or quote.sentences[-1].is_question:
            is_reply = self._before and self._before.author != message.author
            return self._before.author if self._before and is_reply else None
        return message.author

    def _current_points(self, kind: PointKind) -> list[Point]:
        return [one for one in self.points if one.likely_kind == kind and one.status == "current"]

    def _change(self, point: Point, **changes: object) -> None:
        self.points[self.points.index(point)] = replace(point, **changes)  # type: ignore[arg-type]


def _after(message: Message, following: Mapping[int, Message]) -> Iterator[Message]:
    """The next few messages of its conversation that day."""
    for _ in range(_FOLLOWING):
        if message.key not in following:
            return
        yield (message := following[message.key])


def _is_claimed(kind: PointKind, classified: Classified, quote: Quotation) -> bool:
    if kind == stated_kind(quote.text):
        return True
    # A bare "sure" or "go ahead" is as often a courtesy as a ruling.
    says_what = kind != "decision" or quote.stands_alone
    return says_what and is_sure(kind, classified.chances, classified.weight)


def _kinds(classified: Classified, quote: Quotation) -> list[PointKind]:
    """The message's likely kinds, which include any that its author stated."""
    kinds, stated = _classified_kinds(classified, quote), stated_kind(quote.text)
    if stated is None or stated in kinds:
        return kinds
    return [stated, *(kind for kind in kinds if kind != "key_point")][:_KINDS_A_MESSAGE]


def _classified_kinds(classified: Classified, quote: Quotation) -> list[PointKind]:
    chances = classified.chances
    if not classified.is_english and chances["question"] >= THRESHOLDS["question"]:
        return ["open_question" if any(s.is_question for s in quote.sentences) else "key_point"]
    kinds = [kind for kind in _STATEMENT_KINDS if chances[kind] >= THRESHOLDS[kind]][
        :_KINDS_A_MESSAGE
    ]
    if chances["question"] >= THRESHOLDS["question"] and not {"announcement", "answer"} & set(
        kinds
    ):
        kinds = [*kinds[:1], "open_question"]
    is_useful = chances["useful"] >= THRESHOLDS["useful"] and quote.stands_alone
    return kinds or (["key_point"] if is_useful else [])
