"""Search: the stacks that fit a query by words and meaning, each with its matching messages."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from stack_pipeline.analysis.search.excerpts import matching_excerpt
from stack_pipeline.analysis.search.literals import literal_patterns
from stack_pipeline.analysis.search.ranking import Query, Ranked
from stack_pipeline.analysis.search.reranking import rerank_matches
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.analysis.search.terms import query_words
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.filters import Filters, check_page, checked_text, scope_of
from stack_pipeline.services.finding.retrieval import Retrieval, query_embedder
from stack_pipeline.services.finding.spelling import correct_spelling
from stack_pipeline.store.archive.messages import messages_on
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.markup import as_plain, with_emoji

__all__ = ["Filters", "Hit", "Results", "hit_json", "matches_in_stack", "search"]

LONGEST_QUERY = 2000
MOST_HITS = 100
MOST_MATCHES = 5000  # messages that are counted and paged through
PASSAGES = 40  # whose messages are ranked with care; the other matches follow by BM25
_MESSAGES_IN_A_HIT = 10
_EXCERPT_CHARACTERS = 180
_MOST_OF_A_TITLE = 0.75

Located = dict[int, date]  # the keys of messages, best first, each with its day


@dataclass(frozen=True)
class Hit:
    stack_id: str
    title: str
    messages: tuple[Message, ...]  # best first
    excerpts: tuple[str, ...]  # one for each message
    match_count: int  # of which `messages` are the best


@dataclass(frozen=True)
class Results:
    hits: list[Hit]  # one page, best first
    stack_count: int  # of all pages, as is the next
    match_count: int
    is_cut: bool  # there are more matches than were counted
    corrected: str = ""  # the query that was used, if the typed one was misspelt

    @property
    def note(self) -> str:
        return f"Showing results for “{self.corrected}”." if self.corrected else ""

    @property
    def tally(self) -> str:
        """Such as "12 messages in 3 stacks"."""
        found = f"{counted(self.match_count, 'message')} in {counted(self.stack_count, 'stack')}"
        return f"At least {found}" if self.is_cut else found


@dataclass(frozen=True)
class _Found:
    query: Query
    stacks: dict[str, Located]  # best first
    is_cut: bool
    corrected: str


def search(
    workspace: Workspace,
    query: str,
    filters: Filters | None = None,
    limit: int = 10,
    offset: int = 0,
) -> Results:
    """A page of the stacks that have the query's words or its meaning.

    Misspelt words are corrected first. With no query, they are the stacks of the latest messages
    that the filters allow.
    """
    check_page(limit, offset, MOST_HITS)
    found = _find(workspace, query, filters or Filters())
    page = dict(list(found.stacks.items())[offset : offset + limit])
    with workspace.database.read() as connection:
        hits = list(_hits(connection, page, found.query))
    match_count = sum(map(len, found.stacks.values()))
    return Results(hits, len(found.stacks), match_count, found.is_cut, found.corrected)


def matches_in_stack(
    workspace: Workspace, query: str, filters: Filters, stack_id: str
) -> list[int]:
    """Return the keys of all the messages that `search` counts for a stack, in order of time."""
    matches = _find(workspace, query, filters).stacks.get(stack_id, {})
    with workspace.database.read() as connection:
        return store.in_order(connection, matches)


def hit_json(hit: Hit) -> dict[str, Any]:
    return {
        "stack_id": hit.stack_id,
        "title": hit.title,
        "message_ids": [message.id for message in hit.messages],
        "match_count": hit.match_count,
        "matches": [
            message_json(message) | {"excerpt": text}
            for message, text in zip(hit.messages, hit.excerpts, strict=True)
        ],
    }


def message_json(message: Message) -> dict[str, Any]:
    """Return a message's id, author, conversation, time and address."""
    names = ("id", "created_at", "author", "conversation_name", "url")
    return {name: getattr(message, name) for name in names}


def _find(workspace: Workspace, typed: str, filters: Filters) -> _Found:
    typed = checked_text(typed, "query", LONGEST_QUERY) if typed.strip() or not filters else ""
    spelt = correct_spelling(workspace, typed)
    query = with_emoji(spelt)
    embedder = query_embedder(workspace) if query else None
    retrieval, patterns = Retrieval(query, query_words(query), embedder), literal_patterns(query)
    with workspace.database.read() as connection:
        scope = scope_of(connection, filters)
        retrieval.scan(connection, scope)
        ranked = retrieval.best(connection, PASSAGES)
    encode = embedder.sentence_vectors if embedder and not patterns else None
    best = {
        one.message.key: one.match.day for one in rerank_matches(retrieval.query, ranked, encode)
    }
    fullest = retrieval.best_word_matches(MOST_MATCHES)
    with workspace.database.read() as connection:
        matches = best | fullest
        if patterns:
            matches = store.matching(connection, matches, patterns)
        unindexed = dict(_unindexed(connection, retrieval.query, ranked, scope))
        stacks = _by_stack(connection, unindexed | matches)
    is_cut = MOST_MATCHES in (len(fullest), len(unindexed))
    return _Found(retrieval.query, stacks, is_cut, spelt if spelt != typed else "")


def _unindexed(
    connection: Connection, query: Query, ranked: list[Ranked], scope: Scope
) -> Iterator[tuple[int, date]]:
    """Yield the matches that the index lacks: the user's titles, authors, and wordless text."""
    worded = [one for one in ranked if one.match.words]
    for stack_id, title in store.given_titles(connection).items():
        if query.coverage(title) >= _MOST_OF_A_TITLE:
            own = {one.message.key: one.match.day for one in worded if one.stack_id == stack_id}
            own = own or store.latest_of_stack(connection, stack_id, scope, _MESSAGES_IN_A_HIT)
            yield from own.items()
    if not query.text:
        yield from store.latest(connection, scope, MOST_MATCHES).items()
    elif not worded:
        latest_with = store.latest_by if query.words else store.latest_containing
        yield from latest_with(connection, query.text, scope, MOST_MATCHES).items()


def _by_stack(connection: Connection, matches: Located) -> dict[str, Located]:
    """Group matches by stack. During a run, those that are in no stack yet are left out."""
    stack_of = store.stacks_on(connection, matches)
    stacks: dict[str, Located] = {}
    for key in filter(stack_of.__contains__, matches):
        stacks.setdefault(stack_of[key], {})[key] = matches[key]
    return stacks


def _hits(connection: Connection, stacks: Mapping[str, Located], query: Query) -> Iterator[Hit]:
    shown = {stack: list(own.items())[:_MESSAGES_IN_A_HIT] for stack, own in stacks.items()}
    messages = messages_on(connection, dict(pair for own in shown.values() for pair in own))
    titles = stack_titles(connection, stacks)
    for stack_id, own in shown.items():
        if best := tuple(messages[key] for key, _ in own if key in messages):
            excerpts = tuple(
                as_plain(matching_excerpt(m.content, query, _EXCERPT_CHARACTERS)) for m in best
            )
            yield Hit(stack_id, titles.get(stack_id, ""), best, excerpts, len(stacks[stack_id]))
