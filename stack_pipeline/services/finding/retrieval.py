"""From a query to ranked messages and their stacks. Search, ask and decide all start here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from stack_pipeline.analysis.search.ranking import Candidate, Query, Ranked, rank
from stack_pipeline.analysis.search.scanning import Scope, scan
from stack_pipeline.analysis.search.scoring import best_matches, shares
from stack_pipeline.analysis.search.terms import Word
from stack_pipeline.core.records import Message
from stack_pipeline.models.embedding import Embedder
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.services.finding.index_cache import shards
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.store.workspace import Workspace


class Placed(NamedTuple):
    message: Message
    stack_id: str
    title: str


@dataclass(frozen=True)
class Found:
    query: Query
    ranked: list[Ranked]  # every message of the best passages


def reading_embedder(workspace: Workspace) -> Embedder | None:
    """Load it before opening a connection. An empty workspace downloads no model."""
    return embedder_for(workspace.settings) if workspace.database.path.exists() else None


def retrieve(
    connection: Connection,
    embedder: Embedder | None,
    text: str,
    words: Sequence[Word],
    scope: Scope,
    passages: int,
) -> Found:
    embed = embedder.embed if embedder else None
    vector = embed([" ".join(word.text for word in words)])[0] if embed else None
    terms = {term for word in words for term in (word.stem, word.family)}
    scanned = scan(shards(connection), terms, vector, scope) if terms else None
    if scanned is None:
        return Found(Query(text, words, {}, vector), [])
    query = Query(text, words, shares(scanned, words), vector)
    matches = best_matches(scanned, query.share_of, passages)
    placed = place(connection, {match.key: match.day for match in matches})
    candidates = [Candidate(match, *placed[match.key]) for match in matches if match.key in placed]
    return Found(query, rank(query, candidates, embed))


def place(connection: Connection, day_of: Mapping[int, date]) -> dict[int, Placed]:
    """During a run the index can be ahead of the stacks, so some messages may be left out."""
    messages, stack_of = store.messages_on(connection, day_of), store.stacks_on(connection, day_of)
    titles = store.titles_of(connection, set(stack_of.values()))
    return {
        key: Placed(messages[key], stack_of[key], titles[stack_of[key]])
        for key in day_of
        if key in messages and stack_of.get(key) in titles
    }
