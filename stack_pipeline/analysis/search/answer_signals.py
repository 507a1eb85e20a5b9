"""The signs that a message answers a question: cheap ones for many messages, dear ones for few."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from stack_pipeline.analysis.search.excerpts import excerpt
from stack_pipeline.analysis.search.passages import plain_words
from stack_pipeline.analysis.search.questions import form_of_answer
from stack_pipeline.analysis.search.ranking import Query, Ranked
from stack_pipeline.core.records import Message, Point
from stack_pipeline.core.text import STOP_WORDS, words

if TYPE_CHECKING:
    from stack_pipeline.models.embedding import Embedder

Signals = dict[str, float]

_SETTLING = ("decision", "outcome", "answer", "announcement")
_READ_CHARACTERS = 280
_CONTEXT_CHARACTERS = 120
_COMPARED_CHARACTERS = 3000
_WORDS_COMPARED = 60
_LOOK_BACK = 12
_FADING = 0.88  # with each message between


@dataclass(frozen=True)
class Contender:
    """A message that may hold the answer."""

    ranked: Ranked
    parent: Message | None  # what it answers or continues
    points: Sequence[Point]  # those that quote it

    @property
    def message(self) -> Message:
        return self.ranked.message

    @property
    def is_question(self) -> bool:
        return _asks(self.message) and not any(point.kind in _SETTLING for point in self.points)

    @property
    def is_open(self) -> bool:
        """Whether it is a question that nobody took up."""
        return any(p.kind == "open_question" and p.status == "current" for p in self.points)

    @property
    def question(self) -> Message | None:
        """Someone else's question that it replies to."""
        parent = self.parent
        return parent if parent and parent.author != self.message.author and _asks(parent) else None


def cheap_signals(
    query: Query, contenders: Sequence[Contender], embedder: "Embedder | None"
) -> list[Signals]:
    """From each message's words and kinds, from what came before it, and from its stack."""
    shares = np.array([query.share_of[word.stem] for word in query.words])
    shares /= shares.sum()
    # A question may name the speaker, whom the message itself does not.
    has = np.array([query.has_words(f"{one.message.author} {_text(one)}") for one in contenders])
    near = np.maximum(has, _near_words(query, contenders, embedder))
    signals = [
        _of_message(one, query)
        | {"coverage": float(has[row] @ shares), "near_words": float(near[row] @ shares)}
        | {"rarest_word": float((has[row] * shares).max() / shares.max())}
        for row, one in enumerate(contenders)
    ]
    stacks = defaultdict(list)
    for row, one in sorted(enumerate(contenders), key=lambda pair: pair[1].message.created_at):
        stacks[one.ranked.stack_id].append(row)
    for rows in stacks.values():
        together = {
            "stack_coverage": float(has[rows].max(axis=0) @ shares),
            "stack_weakest_word": float(near[rows].max(axis=0).min()),
            "stack_meaning": max(signals[row]["passage_meaning"] for row in rows),
            "stack_words": max(signals[row]["passage_words"] for row in rows),
        }
        for place, row in enumerate(rows):
            signals[row] |= together | {"lateness": (place + 0.5) / len(rows)}
    fits = [(own["coverage"] + own["meaning"] + own["passage_meaning"]) / 3 for own in signals]
    for rows in stacks.values():
        for place, row in enumerate(rows):
            before = [(contenders[r], fits[r]) for r in rows[max(0, place - _LOOK_BACK) : place]]
            signals[row] |= _of_reply(contenders[row], before[::-1])
    return signals


def dear_signals(
    query: Query, contenders: Sequence[Contender], embedder: "Embedder"
) -> list[Signals]:
    """What the transformer makes of each message, alone and after what it replies to."""
    said = [excerpt(one.message.content, query, _READ_CHARACTERS) for one in contenders]
    told = [f"{_context(one, query)} {text}" for one, text in zip(contenders, said, strict=True)]
    (asked,) = embedder.encode([query.text])
    cosines = zip(embedder.encode(said) @ asked, embedder.encode(told) @ asked, strict=True)
    return [{"cosine": float(own), "cosine_in_context": float(whole)} for own, whole in cosines]


def _of_message(one: Contender, query: Query) -> Signals:
    match, kinds = one.ranked.match, {point.kind for point in one.points}
    form, length = form_of_answer(query.text), len(plain_words(one.message.content))
    return {
        "words": match.words,
        "meaning": one.ranked.signals["meaning"],
        "pairs": one.ranked.signals["pairs"],
        "passage_words": match.passage_words,
        "passage_meaning": match.meaning,
        "title": one.ranked.signals["title"],
        "length": math.log1p(min(length, 20)) / 3,
        "has_link_or_code": "://" in _text(one) or "`" in _text(one),
        "asks": one.is_question,
        "opens_unit": match.opens_unit,
        "lacks_form": bool(form and not form.search(_text(one))),
        "settles": not kinds.isdisjoint(_SETTLING),
        "is_point": bool(kinds - {"open_question"}),
        "weight": max((p.weight for p in one.points if p.kind != "open_question"), default=0),
    }


def _of_reply(one: Contender, before: Sequence[tuple[Contender, float]]) -> Signals:
    """The message most like a question is often that same question, and the answer follows it.

    `before` has the stack's earlier contenders, the latest first, each with its fit.
    """
    faded = [(other, fit * _FADING**gap) for gap, (other, fit) in enumerate(before)]
    raised = [
        (other, fit) for other, fit in faded if other.is_question or other.ranked.match.opens_unit
    ]
    by_author = {True: [0.0], False: [0.0]}
    for other, fit in raised:
        by_author[other.message.author == one.message.author].append(fit)
    return {
        "follows_fit": max((fit for _, fit in faded), default=0),
        "follows_question": max(by_author[False]),
        "follows_own_question": max(by_author[True]),
    }


def _context(one: Contender, query: Query) -> str:
    before = excerpt(one.parent.content, query, _CONTEXT_CHARACTERS) if one.parent else ""
    return f"{one.ranked.title}. {before}"


def _text(one: Contender) -> str:
    return one.message.content[:_COMPARED_CHARACTERS]


def _asks(message: Message) -> bool:
    said = " ".join(plain_words(message.content))
    return any(mark in said for mark in "?？؟")


def _near_words(
    query: Query, contenders: Sequence[Contender], embedder: "Embedder | None"
) -> np.typing.NDArray[np.float32]:
    """For each message and each word of the query, how near the message's nearest word is."""
    near = np.zeros((len(contenders), len(query.words)), np.float32)
    if embedder:
        asked = embedder.embed([word.text for word in query.words])
        for row, one in enumerate(contenders):
            own = [word for word in dict.fromkeys(words(_text(one))) if word not in STOP_WORDS]
            near[row] = (embedder.embed(own[:_WORDS_COMPARED]) @ asked.T).max(axis=0, initial=0)
    return near
