"""What the archive, and the user's own history, hold on a decision."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from stack_pipeline.analysis.search.answers import ScoredCandidate
from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.records import Message
from stack_pipeline.llm.citations import Reference
from stack_pipeline.models.embedder import Embedder
from stack_pipeline.services.finding.evidence import (
    Decision,
    Evidence,
    decision_source,
    find_evidence,
)
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.retrieval import query_embedder
from stack_pipeline.store.archive.deliberations import Deliberation
from stack_pipeline.store.archive.messages import messages_on
from stack_pipeline.store.queries.search import latest_of_stack
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import prose

# A message makes its stack relevant by its cosine with the question, or by sharing its words.
_RELEVANT_COSINE = 0.45
_RELEVANT_WORD_SHARE = 0.6
_MIN_SIMILARITY = 0.3  # for any other message of such a stack
_SHORTLIST = 12
_STACKS_READ = 3
_MESSAGES_PER_STACK = 80
_QUOTES = 3
_MIN_WORDS = 6
_LEAD_UP = timedelta(minutes=30)
_OBJECTION = re.compile(
    r"\b(?:however|concern\w*|worr(?:y|ied|ies)|risk\w*|problem\w*|trouble|difficult\w*|downside"
    r"|drawback|careful|disagree\w*|object(?:ion)? to|(?:i'm|i am|was) against|danger\w*"
    r"|complain(?:ed|ing)|mistake|wrong|bad idea|(?:don't|do not) (?:think|like|want)"
    r"|not (?:sure|convinced|worth)|(?:won't|doesn't|didn't|wouldn't|will not) (?:work|scale)"
    r"|too \w+|have we|before (?:you|we)|проблем\w*|ризик\w*|проти|не згод\w*)\b|^but\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Research:
    evidence: Evidence
    decisions: list[Decision]  # the most similar ones, and what superseded them; the latest first
    alike: list[Message]  # the nearest to the user's approach or condition
    objections: list[Message]
    unmentioned: list[Message]  # on the question, and not among the above
    earlier: list[Deliberation]
    sources: list[Reference]  # what a language model is shown, which is more than the above


def research(
    workspace: Workspace, question: str, stance: str, history: Sequence[Deliberation]
) -> Research:
    """Find the decisions, objections and other messages that bear on `question`.

    `stance` is the user's approach, or the condition that they have just added.
    """
    embedder, count = query_embedder(workspace), workspace.settings.decide.similar_decisions
    evidence = find_evidence(workspace, question, Filters())
    # Only the question chooses the stacks: an approach has words that would lead anywhere.
    relevant = [
        one for one in evidence.scored if one.is_like(_RELEVANT_COSINE, _RELEVANT_WORD_SHARE)
    ]
    around = _messages_around(workspace, relevant, evidence)
    made = {one.message.key: one for one in evidence.decisions if one.message.key in around}
    nearest = _most_similar(question, {key: one.text for key, one in made.items()}, count, embedder)
    decisions = evidence.decisions_among(around[key] for key in nearest)

    left = {key: prose(message.content) for key, message in around.items()}
    left = {
        key: text
        for key, text in left.items()
        if len(text.split()) >= _MIN_WORDS or not text.isascii()
    }
    for decision in decisions:
        left.pop(decision.message.key, None)

    def take(target: str, texts: dict[int, str]) -> list[Message]:
        keys = _most_similar(target, texts, _QUOTES, embedder)
        for key in keys:
            del left[key]
        return [around[key] for key in keys]

    reasons = [around[key] for key in _reversal_reasons(decisions, around) if left.pop(key, None)]
    objecting = {
        key: text for key, text in left.items() if _OBJECTION.search(text.replace("’", "'"))
    }
    objections = take(f"{question} {stance}", objecting)
    left = {key: left[key] for key in _most_similar(question, left, _SHORTLIST, embedder)}
    alike, unmentioned = take(stance, left), [*reasons, *take(question, left)][:_QUOTES]

    answered = dict(enumerate(one for one in history if one.approach))
    questions = {place: one.question for place, one in answered.items()}
    earlier = [answered[place] for place in _most_similar(question, questions, count, embedder)]
    sources = [Reference(message) for message in (*objections, *alike, *unmentioned)]
    sources += [
        Reference(message) for one in relevant for message in (one.parent, one.message) if message
    ]
    sources += map(decision_source, decisions)
    return Research(evidence, decisions, alike, objections, unmentioned, earlier, sources)


def _reversal_reasons(
    decisions: Sequence[Decision], around: Mapping[int, Message]
) -> Iterator[int]:
    """Yield the key of the longest message shortly before each reversal.

    It often gives the reason, and a search misses it because it shares few words with the decision.
    """
    for turn in (one.closed_by for one in decisions if one.closed_by):
        before = [
            message
            for message in around.values()
            if message.conversation_id == turn.conversation_id
            and timedelta() < turn.created_at - message.created_at < _LEAD_UP
        ]
        if before:
            yield max(before, key=lambda message: len(prose(message.content))).key


def _messages_around(
    workspace: Workspace, relevant: Sequence[ScoredCandidate], evidence: Evidence
) -> dict[int, Message]:
    """Return the relevant messages and the latest of their stacks, by key, without bots'.

    Stacks that reversed their decisions are included.
    """
    found = {one.message.key: one.message for one in relevant}
    stacks = list(dict.fromkeys(one.ranked.stack_id for one in relevant))[:_STACKS_READ]
    made = (one.message for one in evidence.decisions if one.stack_id in stacks)
    later = dict.fromkeys(one.stack_id for one in evidence.decisions_among(made))
    stacks += [stack_id for stack_id in later if stack_id not in stacks][:_STACKS_READ]
    with workspace.database.read() as connection:
        for stack_id in stacks:
            latest = latest_of_stack(connection, stack_id, Scope(), _MESSAGES_PER_STACK)
            found |= messages_on(connection, latest)
        usable = found.keys() - PointFeedback(connection).discredited_keys()
    return {key: found[key] for key in sorted(usable) if not found[key].is_bot}


def _most_similar(
    target: str, texts: dict[int, str], count: int, embedder: Embedder | None
) -> list[int]:
    """Return the keys of the texts most like `target`: by embedding, or else by shared words."""
    keys, wanted = list(texts), embedder.sentence_vectors([target])[0] if embedder else np.zeros(0)
    if embedder and wanted.any():
        rough = embedder.static_vectors(list(texts.values())) @ embedder.static_vectors([target])[0]
        keys = [keys[place] for place in np.argsort(-rough, kind="stable")[: _SHORTLIST + count]]
        similarity = (embedder.sentence_vectors([texts[key] for key in keys]) @ wanted).tolist()
    else:
        similarity = [_word_overlap(target, texts[key]) for key in keys]
    ranked = sorted(zip(similarity, keys, strict=True), key=lambda pair: -pair[0])
    return [key for score, key in ranked[:count] if score >= _MIN_SIMILARITY]


def _word_overlap(one: str, other: str) -> float:
    ours, theirs = ({word.family for word in subject_words(text)} for text in (one, other))
    return len(ours & theirs) / max(1, min(len(ours), len(theirs)))
