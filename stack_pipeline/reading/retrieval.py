"""From a query to ranked messages and their stacks. Search, ask and decide all start here."""

from collections.abc import Sequence
from dataclasses import dataclass

from stack_pipeline.embedding import Embedder
from stack_pipeline.engines.loading import embedder_for
from stack_pipeline.reading.index_cache import shards
from stack_pipeline.searching.ranking import Candidate, Query, Ranked, rank
from stack_pipeline.searching.scanning import Scope, scan
from stack_pipeline.searching.scoring import best_matches, shares
from stack_pipeline.searching.terms import Word
from stack_pipeline.store import search as store
from stack_pipeline.store.database import Connection
from stack_pipeline.store.topics import Topic, get_topics
from stack_pipeline.workspace import Workspace


@dataclass(frozen=True)
class Found:
    query: Query
    ranked: list[Ranked]  # every message of the best passages
    topics: dict[str, Topic]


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
        return Found(Query(text, words, {}, vector), [], {})
    query = Query(text, words, shares(scanned, words), vector)
    matches = best_matches(scanned, query.share_of, passages)
    day_of = {match.key: match.day for match in matches}
    messages, stack_of = store.messages_on(connection, day_of), store.stacks_on(connection, day_of)
    topics = get_topics(connection, sorted(set(stack_of.values())))
    # During a run, the index can be ahead of the stacks or behind the archive.
    candidates = [
        Candidate(match, messages[match.key], topic.id, topic.title)
        for match in matches
        if match.key in messages and (topic := topics.get(stack_of.get(match.key, "")))
    ]
    return Found(query, rank(query, candidates, embed), topics)
