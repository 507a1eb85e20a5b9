"""From a query to ranked messages and their stacks. Search, ask and decide all start here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from stack_pipeline.analysis.search.ranking import FoundMessage, Query, Ranked, rank
from stack_pipeline.analysis.search.scanning import Scope, scan
from stack_pipeline.analysis.search.scoring import MEANING_WEIGHT, Match, Scores, shares
from stack_pipeline.analysis.search.terms import QueryWord
from stack_pipeline.core.records import Message
from stack_pipeline.models.embedder import Embedder
from stack_pipeline.pipeline.engine import embedder_for
from stack_pipeline.services.finding.index_cache import shards
from stack_pipeline.store.archive.messages import messages_on
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import search as store
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.store.workspace import Workspace


class Placed(NamedTuple):
    message: Message
    stack_id: str
    title: str


class Retrieval:
    """One query. The constructor embeds it, so create it before opening a connection."""

    def __init__(self, text: str, words: Sequence[QueryWord], embedder: Embedder | None) -> None:
        self._embed = embedder.static_vectors if embedder else None
        self._vector = embedder.query_vector(text) if embedder and words else None
        subject = " ".join(word.text for word in words)
        self.query = Query(text, words, {}, self._embed([subject])[0] if self._embed else None)
        self._scores: Scores | None = None

    def scan(self, connection: Connection, scope: Scope) -> None:
        """Read the index. Until then nothing is found, and the query's words have no weights."""
        terms = {term for word in self.query.words for term in (word.stem, word.family)}
        if terms and (scanned := scan(shards(connection), terms, self._vector, scope)):
            self.query = replace(self.query, share_of=shares(scanned, self.query.words))
            self._scores = Scores(scanned, self.query.share_of)

    def best(
        self, connection: Connection, passages: int, meaning_weight: float = MEANING_WEIGHT
    ) -> list[Ranked]:
        """Every message of the best passages, best first."""
        matches = self._scores.of_best_passages(passages, meaning_weight) if self._scores else []
        return self._ranked(connection, matches)

    def of_messages(self, connection: Connection, keys: Collection[int]) -> list[Ranked]:
        """Those of them that are in scope, best first."""
        return self._ranked(connection, self._scores.of_messages(keys) if self._scores else [])

    def best_word_matches(self, count: int) -> dict[int, date]:
        return self._scores.best_word_matches(count) if self._scores else {}

    def _ranked(self, connection: Connection, matches: Sequence[Match]) -> list[Ranked]:
        placed = place(connection, {match.key: match.day for match in matches}) if matches else {}
        candidates = [FoundMessage(one, *placed[one.key]) for one in matches if one.key in placed]
        return rank(self.query, candidates, self._embed)


def query_embedder(workspace: Workspace) -> Embedder | None:
    """The embedder, or None for an empty workspace. Load it before opening a connection."""
    return embedder_for(workspace.settings) if workspace.database.path.exists() else None


def place(connection: Connection, day_of: Mapping[int, date]) -> dict[int, Placed]:
    """Load messages with their stacks. During a run, those in no stack yet are left out."""
    messages, stack_of = messages_on(connection, day_of), store.stacks_on(connection, day_of)
    titles = stack_titles(connection, set(stack_of.values()))
    return {
        key: Placed(messages[key], stack_of[key], titles[stack_of[key]])
        for key in day_of
        if key in messages and stack_of.get(key) in titles
    }
