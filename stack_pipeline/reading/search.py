"""Search: the stacks that fit a query by words and meaning, each with its matching messages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from stack_pipeline.errors import InputError
from stack_pipeline.reading.filters import Filters, checked_text, scope_of
from stack_pipeline.reading.retrieval import Found, reading_embedder, retrieve
from stack_pipeline.records import Message
from stack_pipeline.searching.excerpts import excerpt
from stack_pipeline.searching.scanning import Scope
from stack_pipeline.searching.terms import query_words
from stack_pipeline.store import search as store
from stack_pipeline.store.database import Connection
from stack_pipeline.store.topics import get_topics
from stack_pipeline.workspace import Workspace

__all__ = ["Filters", "Hit", "hit_json", "search"]

LONGEST_QUERY = 2000
MOST_HITS = 100
PASSAGES_FOR_A_HIT = 4
_MESSAGES_IN_A_HIT = 10
_EXCERPT_CHARACTERS = 180
_MOST_OF_A_TITLE = 0.75

Placed = Iterator[tuple[str, str, Message]]  # a stack's id and title, and one of its messages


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
        stacks: dict[tuple[str, str], dict[int, Message]] = {}
        for stack_id, title, message in _matches(connection, found, scope, passages):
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


def _matches(connection: Connection, found: Found, scope: Scope, most: int) -> Placed:
    """The ranked messages, and those that the index cannot know of."""
    query = found.query
    ranked = [(one.stack_id, one.title, one.message) for one in found.ranked if one.is_match]
    for stack_id, title in store.given_titles(connection).items():
        if query.coverage(title) >= _MOST_OF_A_TITLE:
            own = [placed for placed in ranked if placed[0] == stack_id]
            yield from own or _placed(
                connection, store.latest_of_stack(connection, stack_id, scope, 3)
            )
    if not any(one.match.words for one in found.ranked):
        # Symbols and the commonest words are not indexed, and nor are authors.
        latest = store.latest_containing(
            connection, "author" if query.words else "content", query.text.strip('"'), scope, most
        )
        yield from _placed(connection, latest)
    yield from ranked


def _placed(connection: Connection, day_of: Mapping[int, date]) -> Placed:
    messages, stack_of = store.messages_on(connection, day_of), store.stacks_on(connection, day_of)
    topics = get_topics(connection, set(stack_of.values()))
    for key in day_of:
        if topic := topics.get(stack_of.get(key, "")):
            yield topic.id, topic.title, messages[key]
