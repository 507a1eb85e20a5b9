"""Features of a message as the answer to a question: fast ones, and the transformer's."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.questions import AnswerType, answer_type, explains
from stack_pipeline.analysis.search.ranking import Query, Ranked
from stack_pipeline.core.records import Message, Point
from stack_pipeline.models.transformer import Matrix
from stack_pipeline.text.parsing import parse
from stack_pipeline.text.words import STOP_WORDS

if TYPE_CHECKING:
    from stack_pipeline.models.embedder import Embedder

Features = dict[str, float]

_SETTLING = ("decision", "outcome", "answer", "announcement")
_READ_CHARACTERS = 220
_CONTEXT_CHARACTERS = 120
_COMPARED_CHARACTERS = 3000
_WORDS_COMPARED = 60
_LOOK_BACK = 12
_FADING = 0.88  # with each message between


@dataclass(frozen=True)
class Candidate:
    """A message that may hold the answer."""

    ranked: Ranked
    parent: Message | None  # what it answers or continues
    points: Sequence[Point]  # those that quote it

    @property
    def message(self) -> Message:
        return self.ranked.message

    @cached_property
    def is_question(self) -> bool:
        return _asks(self.message) and not any(
            point.likely_kind in _SETTLING for point in self.points
        )

    @property
    def concludes(self) -> bool:
        return any(point.likely_kind in ("decision", "outcome") for point in self.points)

    @property
    def is_open(self) -> bool:
        """Whether it is a question that nobody took up."""
        return any(p.kind == "open_question" and p.status == "current" for p in self.points)

    @property
    def question(self) -> Message | None:
        """Someone else's question that it replies to."""
        parent = self.parent
        return parent if parent and parent.author != self.message.author and _asks(parent) else None


def lexical_features(
    query: Query, candidates: Sequence[Candidate], embedder: "Embedder | None"
) -> list[Features]:
    """Each candidate's features from its words and kinds, what came before it, and its stack."""
    shares = np.array([query.share_of[word.stem] for word in query.words])
    shares /= shares.sum()
    # A question may name the speaker, whom the message itself does not.
    has = np.array(
        [query.has_words(f"{one.message.author} {_text(one.message)}") for one in candidates]
    )
    near = np.maximum(has, _near_words(query, candidates, embedder))
    wanted = answer_type(query.text)
    features = [
        _message_features(one, wanted)
        | {"coverage": float(has[row] @ shares), "near_words": float(near[row] @ shares)}
        | {"rarest_word": float((has[row] * shares).max() / shares.max())}
        for row, one in enumerate(candidates)
    ]
    for own, around in zip(features, _with_context(query, candidates, near), strict=True):
        own |= {
            "context_words": float(around @ shares),
            "context_weakest_word": float(around.min()),
        }
    stacks = defaultdict(list)
    in_time = sorted(range(len(candidates)), key=lambda row: candidates[row].message.created_at)
    for row in in_time:
        stacks[candidates[row].ranked.stack_id].append(row)
    for rows in stacks.values():
        together = {
            "stack_coverage": float(has[rows].max(axis=0) @ shares),
            "stack_weakest_word": float(near[rows].max(axis=0).min()),
            "stack_focus": float(near[rows, 0].max()),
            "stack_meaning": max(features[row]["passage_meaning"] for row in rows),
            "stack_words": max(features[row]["passage_words"] for row in rows),
        }
        for place, row in enumerate(rows):
            features[row] |= together | {"lateness": (place + 0.5) / len(rows)}
    fits = [(own["coverage"] + own["meaning"] + own["passage_meaning"]) / 3 for own in features]
    for rows in stacks.values():
        for place, row in enumerate(rows):
            before = [(candidates[r], fits[r]) for r in rows[max(0, place - _LOOK_BACK) : place]]
            features[row] |= _reply_features(candidates[row], before[::-1])
    for row, later in _later_news(candidates, fits, in_time):
        features[row] |= later
    # How much of the talk on the subject, in any stack, had been had by then.
    talk = np.cumsum([max(fits[row], 0) ** 4 for row in in_time])
    for row, progress in zip(in_time, (talk / (talk[-1] or 1)).tolist(), strict=True):
        features[row] |= _cause_and_state_features(candidates[row], features[row], wanted, progress)
    return features


def transformer_features(
    query: Query, candidates: Sequence[Candidate], embedder: "Embedder"
) -> list[Features]:
    """The cosine of the question with each candidate, alone and after what it replies to."""
    excerpts = [
        matching_excerpt(one.message.content, query, _READ_CHARACTERS) for one in candidates
    ]
    with_context = [
        f"{_context(one, query)} {text}" for one, text in zip(candidates, excerpts, strict=True)
    ]
    asked, *vectors = embedder.sentence_vectors([query.text, *excerpts, *with_context])
    cosines = [float(vector @ asked) for vector in vectors]
    return [
        {"cosine": alone, "cosine_in_context": in_context}
        for alone, in_context in zip(cosines, cosines[len(excerpts) :], strict=False)
    ]


def _message_features(one: Candidate, wanted: AnswerType) -> Features:
    match, kinds = one.ranked.match, {point.likely_kind for point in one.points}
    form, length = wanted.form, len(parse(one.message.content).prose_words)
    return {
        "words": match.words,
        "meaning": one.ranked.features["meaning"],
        "pairs": one.ranked.features["pairs"],
        "passage_words": match.passage_words,
        "passage_meaning": match.meaning,
        "title": one.ranked.features["title"],
        "length": math.log1p(min(length, 20)) / 3,
        "has_link_or_code": "://" in _text(one.message) or "`" in _text(one.message),
        "asks": one.is_question,
        "opens_unit": match.opens_unit,
        "lacks_form": bool(form and not form.search(_text(one.message))),
        "settles": not kinds.isdisjoint(_SETTLING),
        "is_replaced": any(point.status == "superseded" for point in one.points),
        "is_point": bool(kinds - {"open_question"}),
        "weight": max(
            (p.weight for p in one.points if p.likely_kind != "open_question"), default=0
        ),
    }


def _cause_and_state_features(
    one: Candidate, own: Features, wanted: AnswerType, progress: float
) -> Features:
    """Features for questions that ask for a cause, or for how a matter stands.

    `progress` is the share of the talk on the subject that had been had by this message.
    """
    kinds = {point.likely_kind for point in one.points}
    return {
        "cause_explains": wanted.cause and explains(_text(one.message)),
        "cause_plans": wanted.cause and not kinds.isdisjoint(("decision", "action")),
        "cause_restates": wanted.cause * own["coverage"],
        "cause_follows": wanted.cause * own["follows_question"],
        "cause_progress": wanted.cause * progress,
        "state_concludes": wanted.state and one.concludes,
        "state_progress": wanted.state * progress,
        "state_concludes_late": (wanted.state and one.concludes) * progress,
    }


def _reply_features(one: Candidate, before: Sequence[tuple[Candidate, float]]) -> Features:
    """How well the messages before it fit, as an answer often follows the same question.

    `before` has the stack's earlier candidates, the latest first, each with its fit.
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


def _with_context(query: Query, candidates: Sequence[Candidate], near: Matrix) -> Iterator[Matrix]:
    """Yield each candidate's row of `near`, raised by what its parent and its title have."""
    near_of = {one.message.key: row for one, row in zip(candidates, near, strict=True)}
    in_title = {title: query.has_words(title) for title in {c.ranked.title for c in candidates}}
    for one, row in zip(candidates, near, strict=True):
        rows = [row, in_title[one.ranked.title]]
        if parent := one.parent:
            is_candidate = parent.key in near_of
            rows.append(near_of[parent.key] if is_candidate else query.has_words(_text(parent)))
        yield np.array(rows, np.float32).max(axis=0)


def _later_news(
    candidates: Sequence[Candidate], fits: Sequence[float], in_time: Sequence[int]
) -> Iterator[tuple[int, Features]]:
    """Yield each row with how well later decisions and outcomes fit, as they may overturn it."""
    anywhere, in_stack = 0.0, dict[str, float]()
    for row in reversed(in_time):
        one = candidates[row]
        stack_id = one.ranked.stack_id
        yield row, {"later_news": anywhere, "later_news_in_stack": in_stack.get(stack_id, 0)}
        if one.concludes:
            anywhere = max(anywhere, fits[row])
            in_stack[stack_id] = max(in_stack.get(stack_id, 0), fits[row])


def _context(one: Candidate, query: Query) -> str:
    before = matching_excerpt(one.parent.content, query, _CONTEXT_CHARACTERS) if one.parent else ""
    return f"{one.ranked.title}. {before}"


def _text(message: Message) -> str:
    return message.content[:_COMPARED_CHARACTERS]


def _asks(message: Message) -> bool:
    return any(sentence.is_question for sentence in parse(message.content).sentences)


def _near_words(
    query: Query, candidates: Sequence[Candidate], embedder: "Embedder | None"
) -> Matrix:
    """For each message and each word of the query, how near the message's nearest word is."""
    near = np.zeros((len(candidates), len(query.words)), np.float32)
    if embedder:
        asked = embedder.static_vectors([word.text for word in query.words])
        owns = [
            [w for w in dict.fromkeys(parse(one.message.content).all_words) if w not in STOP_WORDS][
                :_WORDS_COMPARED
            ]
            for one in candidates
        ]
        place_of = {word: place for place, word in enumerate({w for own in owns for w in own})}
        cosines = embedder.static_vectors(list(place_of)) @ asked.T
        for row, own in enumerate(owns):
            near[row] = cosines[[place_of[word] for word in own]].max(axis=0, initial=0)
    return near
