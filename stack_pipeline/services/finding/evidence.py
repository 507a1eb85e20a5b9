"""What the archive holds on a question: the messages that may answer it, and decisions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from stack_pipeline.analysis.search.answer_features import Candidate
from stack_pipeline.analysis.search.answers import ScoredCandidate, score_candidates
from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.questions import subject_words
from stack_pipeline.analysis.search.ranking import Query
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.core.records import Message, Point
from stack_pipeline.llm.citations import Reference
from stack_pipeline.services.finding.filters import Filters, scope_of
from stack_pipeline.services.finding.retrieval import Retrieval, query_embedder
from stack_pipeline.services.stack import cited_messages
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.search import parents_of, replies_to, stacks_of
from stack_pipeline.store.queries.stacks import Stack, get_stacks
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace

QUOTED_CHARACTERS = 300
_PASSAGES = 30
_MEANING_WEIGHT = 1.5  # more than in a search, as a question is seldom in the chat's own words
_FOLLOWED = 8  # the best messages, whose replies and whose stacks' points contend too
_MOST_FOLLOWERS = 80
_MESSAGES_FOR_A_MODEL = 40
_DECISIONS_FOR_A_MODEL = 12


@dataclass(frozen=True)
class Decision:
    message: Message
    text: str
    stack_id: str
    closed_by: Message | None = None
    is_sure: bool = True


@dataclass(frozen=True)
class Evidence:
    query: Query
    scored: Sequence[ScoredCandidate]  # the likeliest answer first
    decisions: Sequence[Decision]  # of their stacks, with all that superseded them

    def quotable(self, message: Message) -> str:
        return matching_excerpt(message.content, self.query, QUOTED_CHARACTERS)

    def sources(self) -> list[Reference]:
        """Return the messages to show a language model: all that may bear on the question."""
        if not any(one.is_on_subject for one in self.scored):
            return []
        best = self.scored[:_MESSAGES_FOR_A_MODEL]
        sources = [Reference(m) for one in best for m in (one.parent, one.message) if m]
        for decision in self.decisions_among(one.message for one in best)[:_DECISIONS_FOR_A_MODEL]:
            sources.append(decision_source(decision))
        return sources

    def decisions_among(self, messages: Iterable[Message]) -> list[Decision]:
        """These messages' decisions, and all that superseded them; the latest first."""
        known = {decision.message.key: decision for decision in self.decisions}
        found: dict[int, Decision] = {}
        message: Message | None
        for message in messages:
            while message and message.key in known and message.key not in found:
                found[message.key] = known[message.key]
                message = known[message.key].closed_by
        return sorted(found.values(), key=lambda one: one.message.created_at, reverse=True)


def decision_source(decision: Decision) -> Reference:
    note = "a decision" if decision.is_sure else "possibly a decision"
    return Reference(decision.message, f"{note}, later superseded" if decision.closed_by else note)


def find_evidence(workspace: Workspace, question: str, filters: Filters) -> Evidence:
    """Return the scored candidate answers to a question, and their stacks' decisions."""
    embedder = query_embedder(workspace)
    retrieval = Retrieval(question, subject_words(question), embedder)
    with workspace.database.read() as connection:
        scope = scope_of(connection, filters)
        retrieval.scan(connection, scope)
        candidates, stacks = find_candidates(connection, retrieval)
        decisions = _decisions(connection, stacks, retrieval.query)
    scored = score_candidates(retrieval.query, candidates, embedder)
    return Evidence(retrieval.query, scored, _within(decisions, scope, workspace))


def find_candidates(
    connection: Connection, retrieval: Retrieval
) -> tuple[list[Candidate], list[Stack]]:
    """The messages of the best passages, with those that followed them up; and their stacks."""
    discredited = PointFeedback(connection).discredited_keys()
    ranked = retrieval.best(connection, _PASSAGES, _MEANING_WEIGHT)
    stacks = get_stacks(connection, list(dict.fromkeys(one.stack_id for one in ranked)))
    points: dict[int, list[Point]] = defaultdict(list)
    for point in (point for stack in stacks.values() for point in stack.points):
        points[point.keys[0]].append(point)
    # An answer seldom repeats the subject, and can come days after the question.
    followers = [*replies_to(connection, [one.message.key for one in ranked[:_FOLLOWED]])]
    for stack in list(stacks.values())[:_FOLLOWED]:
        latest = stack.points[-_MOST_FOLLOWERS // 4 :]
        followers += [key for point in latest for key in (point.keys[0], point.closed_by) if key]
    known = {one.message.key for one in ranked}
    fresh = [key for key in dict.fromkeys(followers) if key not in known]
    ranked += retrieval.of_messages(connection, fresh[:_MOST_FOLLOWERS])
    ranked = [one for one in ranked if one.message.key not in discredited]
    parent_of = parents_of(connection, {one.message.key: one.match.day for one in ranked})
    answers = (p.keys for own in points.values() for p in own if p.likely_kind == "answer")
    parent_of |= {keys[0]: keys[1] for keys in answers if keys[1:] and keys[0] in parent_of}
    messages = {one.message.key: one.message for one in ranked}
    messages |= fetch_messages(connection, set(parent_of.values()) - messages.keys() - discredited)
    candidates = [
        Candidate(one, messages.get(parent_of.get(one.message.key, -1)), points[one.message.key])
        for one in ranked
    ]
    return candidates, list(stacks.values())


def _decisions(connection: Connection, stacks: Collection[Stack], query: Query) -> list[Decision]:
    """Return the decisions of these stacks, and of the stacks in which they were reversed."""
    known = {stack.id: stack for stack in stacks}
    while True:
        made = [(s, p) for s in known.values() for p in s.points if p.likely_kind == "decision"]
        closers = {p.closed_by for _, p in made if p.closed_by} - {p.keys[0] for _, p in made}
        stack_of = stacks_of(connection, closers) if closers else {}
        if not (fresh := get_stacks(connection, sorted({*stack_of.values()} - known.keys()))):
            break
        known |= fresh
    reversals = {p.closed_by for _, p in made}
    cited = cited_messages(connection, {stack.id: stack for stack, _ in made}.values())
    decisions = [
        Decision(
            cited[p.keys[0]],
            p.text,
            stack.id,
            cited.get(p.closed_by) if p.closed_by else None,
            is_sure=not p.possible_kind or p.keys[0] in reversals,
        )
        for stack, p in made
        if p.keys[0] in cited
    ]
    # What reverses a decision is one too, however it is worded.
    return decisions + [
        Decision(
            cited[key],
            matching_excerpt(cited[key].content, query, QUOTED_CHARACTERS),
            stack_of[key],
        )
        for key in sorted(closers & cited.keys() & stack_of.keys())
    ]


def _within(decisions: Iterable[Decision], scope: Scope, workspace: Workspace) -> list[Decision]:
    zone = workspace.settings.zone
    return [
        one
        for one in decisions
        if scope.allows(one.message, one.message.created_at.astimezone(zone).date())
    ]
