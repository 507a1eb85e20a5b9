"""Follows a topic's decisions, actions and questions from one message to the next."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from stack_pipeline.analysis.points import actions, decisions, questions
from stack_pipeline.analysis.points.cues import is_assent
from stack_pipeline.analysis.points.questions import Waiting
from stack_pipeline.analysis.points.reversals import overturned
from stack_pipeline.analysis.points.sentences import Names, Sentence, quotation, sentences
from stack_pipeline.core.records import Message, Point, PointKind

MOST_OF_A_KIND = 25
_MOST_WAITING = 6
_REPLY_WITHIN = 3  # messages
_OVERHEARD = 12  # messages of the conversation after a question
_STANDS_ALONE = 1.5  # the substance that a quotation needs to make sense by itself


class Tracker:
    """Its work for a message is bounded, however long the topic is."""

    def __init__(self, earlier: Iterable[Point], waiting: dict[int, Waiting], people: Names):
        self._points: dict[PointKind, list[Point]] = {
            kind: [] for kind in ("decision", "action", "open_question")
        }
        for point in earlier:
            self._points.get(point.kind, []).append(point)
        self.waiting = waiting
        self.answers: set[int] = set()
        self._people = people
        self._old_questions = {point.keys[0] for point in self._points["open_question"]}
        self._recent: deque[Sequence[Sentence]] = deque(maxlen=_REPLY_WITHIN)

    @property
    def points(self) -> list[Point]:
        return [point for own in self._points.values() for point in own]

    def read(self, own: Sequence[Sentence], known: Collection[str], parent: int | None) -> None:
        """`known` holds the topic's stems so far; `parent` is the source's own reply link."""
        self._close_questions(own, parent)
        taken = self._decide(own)
        self._assign(own, taken)
        self._ask(own, known, taken)
        self._recent.append(own)

    def overhear(self, following: Mapping[int, Message], own: Collection[int]) -> None:
        """Give up today's questions that someone seems to have answered outside the stack."""
        for key in [key for key in self.waiting if key in own]:
            others, at = [], key
            for _ in range(_OVERHEARD):
                if not (message := following.get(at)):
                    break
                if (at := message.key) not in own and not message.is_bot:
                    others.append(sentences(message, self._people))
            if questions.is_heard(self.waiting[key], filter(None, others)):
                del self.waiting[key]
                self._drop("open_question", key)

    def _decide(self, own: Sequence[Sentence]) -> set[int]:
        message = own[0].message
        standing = [p.text for p in self._points["decision"][-3:] if p.status == "current"]
        for at, sentence in enumerate(own):
            is_decision = decisions.is_decision(sentence) or (
                standing and decisions.withdraws(sentence, standing)
            )
            if is_decision and (text := decisions.decided(own, at)):
                self._settle(Point("decision", text, (message.key,), message.author))
                return {at}
        if self._recent and is_assent(own[0]):
            proposal, first = self._recent[-1], self._recent[-1][0].message
            found = [s for s in proposal[-2:] if decisions.is_proposal(s)]
            if found and first.author != message.author:
                keys = (first.key, message.key)
                self._settle(Point("decision", found[0].text, keys, first.author))
        return set()

    def _settle(self, new: Point) -> None:
        earlier = self._points["decision"]
        if any(old.keys[0] == new.keys[0] for old in earlier):
            return
        current = [at for at, old in enumerate(earlier) if old.status == "current"]
        for index in overturned(new.text, [earlier[at].text for at in current]):
            at = current[index]
            earlier[at] = replace(earlier[at], status="superseded", closed_by=new.keys[0])
        self._add(new)

    def _assign(self, own: Sequence[Sentence], taken: set[int]) -> None:
        message = own[0].message
        if actions.accepts(own[0]) and self._accept(own[0]):
            taken.add(0)
        was_asked = any(map(actions.asks_for_help, self._recent))
        for at, sentence in enumerate(own):
            if at not in taken and (task := actions.stated_task(sentence, self._people, was_asked)):
                text = quotation(own, at, -1, _STANDS_ALONE / 2)
                self._add(Point("action", text, (message.key,), message.author, task.owner))
                taken.add(at)

    def _accept(self, yes: Sentence) -> bool:
        """Make an action of the request that this message says yes to."""
        reply = yes.message
        for own in reversed(self._recent):
            asked = own[0].message
            for sentence in own if asked.author != reply.author else ():
                is_theirs = reply.author in sentence.named or (
                    not sentence.named and own is self._recent[-1]
                )
                if is_theirs and actions.is_accepted(sentence, yes):
                    self._drop("action", asked.key, sentence.text)
                    keys = (asked.key, reply.key)
                    self._add(Point("action", sentence.text, keys, asked.author, reply.author))
                    return True
        return False

    def _ask(self, own: Sequence[Sentence], known: Collection[str], taken: set[int]) -> None:
        message = own[0].message
        asked = [
            at
            for at, sentence in enumerate(own)
            if at not in taken and questions.is_real_question(sentence)
        ]
        if not asked:
            return
        at = max(asked, key=lambda at: own[at].substance)
        text = quotation(own, at, -1, _STANDS_ALONE)
        if not questions.stands_alone(own[at], text, is_opening=not known):
            return
        question = questions.waiting(own, text, known, self._recent)
        if any(question.repeats(earlier) for earlier in self.waiting.values()):
            return
        self._add(Point("open_question", text, (message.key,), message.author))
        self.waiting[message.key] = question
        if len(self.waiting) > _MOST_WAITING:  # no longer watched, so no longer claimed
            del self.waiting[oldest := next(iter(self.waiting))]
            self._drop("open_question", oldest)

    def _close_questions(self, own: Sequence[Sentence], parent: int | None) -> None:
        closer = own[0].message.key
        for key, question in list(self.waiting.items()):
            is_reply = key == parent and own[0].message.author != question.asker
            if not (is_reply or questions.answers(own, question)):
                continue
            del self.waiting[key]
            self.answers.add(closer)
            if key not in self._old_questions:  # answered on the day, it was never news
                self._drop("open_question", key)
            self._points["open_question"] = [
                replace(point, status="answered", closed_by=closer)
                if point.keys[0] == key
                else point
                for point in self._points["open_question"]
            ]

    def _add(self, new: Point) -> None:
        own = self._points[new.kind]
        self._drop(new.kind, new.keys[0], new.text)
        own.append(new)
        if len(own) > MOST_OF_A_KIND:
            own.remove(next((point for point in own if point.status != "current"), own[0]))

    def _drop(self, kind: PointKind, key: int, within: str | None = None) -> None:
        self._points[kind][:] = [
            point
            for point in self._points[kind]
            if point.keys[0] != key or (within is not None and point.text not in within)
        ]
