"""Search: the stacks that fit a query by words and meaning, each with its matching messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stack_pipeline.analysis.search.excerpts import excerpt
from stack_pipeline.analysis.search.rereading import worth_showing
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.analysis.search.terms import query_words
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.filters import Filters, checked_text, scope_of
from stack_pipeline.services.finding.retrieval import (
    Found,
    Placed,
    place,
    reading_embedder,
    retrieve,
)
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.store.workspace import Workspace

__all__ = ["Filters", "Hit", "hit_json", "search"]

LONGEST_QUERY = 2000
MOST_HITS = 100
PASSAGES_FOR_A_HIT = 4
_MESSAGES_IN_A_HIT = 10
_EXCERPT_CHARACTERS = 180
_MOST_OF_A_TITLE = 0.75


@dataclass(frozen=True)
class Hit:
    stack_id: str
    title: str
    messages: tuple[Message, ...]  # best first
    excerpts: tuple[str, ...]  # one for each message


def search(
    workspace: Workspace, query: str, filters: Filters | None = None, limit: int = 10
) -> list[Hit]:
    """Best first. Nothing is returned that has neither the query's words nor its meaning."""
    query = checked_text(query, "query", LONGEST_QUERY)
    if not 1 <= limit <= MOST_HITS:
        raise InputError(f"a search lists 1 to {MOST_HITS} stacks, not {limit}")
    embedder = reading_embedder(workspace)
    with workspace.database.read() as connection:
        scope = scope_of(connection, filters or Filters())
        passages = PASSAGES_FOR_A_HIT * max(limit, 10)
        found = retrieve(connection, embedder, query, query_words(query), scope, passages)
        placed = list(_unindexed(connection, found, scope, passages))
    for one in worth_showing(found.query, found.ranked, embedder.encode if embedder else None):
        placed.append(Placed(one.message, one.stack_id, one.title))
    stacks: dict[tuple[str, str], dict[int, Message]] = {}
    for message, stack_id, title in placed:
        stacks.setdefault((stack_id, title), {})[message.key] = message
    hits = []
    for (stack_id, title), messages in list(stacks.items())[:limit]:
        best = tuple(messages.values())[:_MESSAGES_IN_A_HIT]
        excerpts = (excerpt(one.content, found.query, _EXCERPT_CHARACTERS) for one in best)
        hits.append(Hit(stack_id, title, best, tuple(excerpts)))
    return hits


def hit_json(hit: Hit) -> dict[str, Any]:
    return {
        "stack_id": hit.stack_id,
        "title": hit.title,
        "message_ids": [message.id for message in hit.messages],
        "matches": [
            message_json(message) | {"excerpt": text}
            for message, text in zip(hit.messages, hit.excerpts, strict=True)
        ],
    }


def message_json(message: Message) -> dict[str, Any]:
    """Who said it, where and when."""
    names = ("id", "created_at", "author", "conversation_name", "url")
    return {name: getattr(message, name) for name in names}


def _unindexed(connection: Connection, found: Found, scope: Scope, most: int) -> Iterator[Placed]:
    """What the index cannot know of: the user's own titles, authors, and text with no words."""
    query = found.query
    for stack_id, title in store.given_titles(connection).items():
        if query.coverage(title) >= _MOST_OF_A_TITLE:
            own = [one for one in found.ranked if one.stack_id == stack_id and one.match.words]
            yield from (Placed(one.message, stack_id, title) for one in own)
            if not own:
                latest = store.latest_of_stack(connection, stack_id, scope, _MESSAGES_IN_A_HIT)
                yield from place(connection, latest).values()
    if not any(one.match.words for one in found.ranked):
        latest_with = store.latest_by if query.words else store.latest_containing
        yield from place(connection, latest_with(connection, query.text, scope, most)).values()
