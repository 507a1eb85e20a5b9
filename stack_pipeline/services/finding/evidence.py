"""What the archive holds on a question: passages, the replies to them, and decisions."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from stack_pipeline.analysis.search.excerpts import excerpt
from stack_pipeline.analysis.search.questions import (
    Passage,
    is_about_decisions,
    subject_words,
    weigh,
)
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.core.records import Message, Point
from stack_pipeline.models.llm.citing import Reference
from stack_pipeline.services.finding.filters import Filters, scope_of
from stack_pipeline.services.finding.retrieval import Found, reading_embedder, retrieve
from stack_pipeline.services.stack import cited_messages
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.decisions import list_decisions
from stack_pipeline.store.queries.search import replies_to, stacks_of
from stack_pipeline.store.queries.stacks import Stack, get_stacks
from stack_pipeline.store.workspace import Workspace

QUOTED_CHARACTERS = 300
_LATEST_DECISIONS = 1000  # for "What did we decide?", before the filters
_PASSAGES = 30
_PASSAGES_FOR_CLAUDE = 12
_DECISIONS_FOR_CLAUDE = 12


@dataclass(frozen=True)
class Ruling:
    """A decision on record."""

    message: Message
    text: str
    stack_id: str
    superseded_by: Message | None
    coverage: float  # of the question, by its own words and its stack's title


@dataclass(frozen=True)
class Evidence:
    found: Found
    passages: list[Passage]  # best first
    replies: dict[int, list[Message]]  # to each passage's best message, in order
    rulings: list[Ruling]  # of every stack that was found, the best fit first

    @property
    def query(self) -> Query:
        return self.found.query

    def quotable(self, message: Message) -> str:
        return excerpt(message.content, self.query, QUOTED_CHARACTERS)

    def sources(self) -> list[Reference]:
        """All that may bear on the question, for a reader that can judge for itself."""
        ranked = self.found.ranked
        best = list(dict.fromkeys(one.match.passage for one in ranked if one.is_match))
        messages = [
            one.message for one in ranked if one.match.passage in best[:_PASSAGES_FOR_CLAUDE]
        ]
        if not messages:
            return []
        messages += [reply for replies in self.replies.values() for reply in replies]
        sources = [Reference(message) for message in messages]
        for ruling in self.rulings[:_DECISIONS_FOR_CLAUDE]:
            sources += ruling_sources(ruling)
        return sources


def with_successors(chosen: Iterable[Ruling], known: Iterable[Ruling]) -> list[Ruling]:
    """These decisions and all that superseded them, the latest first."""
    by_key = {ruling.message.key: ruling for ruling in known}
    found: dict[int, Ruling] = {}
    for first in chosen:
        ruling: Ruling | None = first
        while ruling and ruling.message.key not in found:
            found[ruling.message.key] = ruling
            ruling = by_key.get(ruling.superseded_by.key) if ruling.superseded_by else None
    return sorted(found.values(), key=lambda one: one.message.created_at, reverse=True)


def ruling_sources(ruling: Ruling) -> list[Reference]:
    if ruling.superseded_by is None:
        return [Reference(ruling.message, "a decision")]
    return [
        Reference(ruling.message, "a decision, later superseded"),
        Reference(ruling.superseded_by),
    ]


def gather(workspace: Workspace, question: str, filters: Filters) -> Evidence:
    embedder = reading_embedder(workspace)
    with workspace.database.read() as connection:
        scope = scope_of(connection, filters)
        found = retrieve(connection, embedder, question, subject_words(question), scope, _PASSAGES)
    passages = weigh(found.query, found.ranked, embedder)

    def day_of(message: Message) -> date:
        return message.created_at.astimezone(workspace.settings.zone).date()

    with workspace.database.read() as connection:
        replies = _replies(connection, [passage.best.message.key for passage in passages])
        rulings = list(_rulings(connection, found))
        if not found.query.words and is_about_decisions(question):
            rulings = [
                Ruling(one.message, one.point.text, one.stack_id, None, coverage=1)
                for one in list_decisions(connection, scope.since, _LATEST_DECISIONS)
                if one.point.status == "current"
            ]
    replies = {
        key: [reply for reply in own if scope.allows(reply, day_of(reply))]
        for key, own in replies.items()
    }
    rulings = [one for one in rulings if scope.allows(one.message, day_of(one.message))]
    return Evidence(found, passages, replies, sorted(rulings, key=lambda one: -one.coverage))


def _replies(connection: Connection, keys: list[int]) -> dict[int, list[Message]]:
    parent_of = replies_to(connection, keys)
    messages = fetch_messages(connection, parent_of)
    return {
        key: [
            m
            for m in messages.values()
            if key in (parent_of[m.key], parent_of.get(parent_of[m.key]))
        ]
        for key in keys
    }


def _rulings(connection: Connection, found: Found) -> Iterable[Ruling]:
    topics = _deciding(connection, [one.stack_id for one in found.ranked])
    cited = cited_messages(connection, topics)
    decided = {key for topic in topics for key in _decisions(topic)}
    for topic in topics:
        for key, point in _decisions(topic).items():
            if key not in cited:
                continue
            coverage = found.query.coverage(f"{topic.title}\n{point.text}")
            closer = cited.get(point.closed_by) if point.closed_by is not None else None
            yield Ruling(cited[key], point.text, topic.id, closer, coverage)
            if closer and closer.key not in decided:
                text = excerpt(closer.content, found.query, QUOTED_CHARACTERS)
                yield Ruling(closer, text, topic.id, None, coverage)


def _deciding(connection: Connection, stacks: Collection[str]) -> list[Stack]:
    """Those that have decisions, and the stacks in which these were reversed."""
    topics: dict[str, Stack] = {}
    while fresh := get_stacks(connection, [stack for stack in stacks if stack not in topics]):
        topics |= fresh
        decisions = {k: p for topic in topics.values() for k, p in _decisions(topic).items()}
        closers = {p.closed_by for p in decisions.values() if p.closed_by} - decisions.keys()
        stacks = sorted(stacks_of(connection, closers).values()) if closers else []
    return [topic for topic in topics.values() if _decisions(topic)]


def _decisions(topic: Stack) -> dict[int, Point]:
    return {point.keys[0]: point for point in topic.points if point.kind == "decision"}
