"""One pass over the index: where a query's terms occur, and how near each passage is."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.search.index import ENTRY, VECTOR_SCALE, Shard
from stack_pipeline.core.records import Message
from stack_pipeline.text.words import stable_hash

# Small enough to stay in the processor's cache while every term is looked for.
_TERMS_AT_ONCE = 1 << 16
_VECTORS_AT_ONCE = 256
_SIEVE_SIZE = 1 << 18


@dataclass(frozen=True)
class Scope:
    """Which messages may be found. None sets no limit, and both dates are included."""

    authors: list[str] | None = None
    conversation_ids: list[str] | None = None
    since: date | None = None
    until: date | None = None
    bot_keys: frozenset[int] = frozenset()  # to leave out, as the index does not know bots

    def allows(self, message: Message, day: date) -> bool:
        return (
            (self.authors is None or message.author in self.authors)
            and (self.conversation_ids is None or message.conversation_id in self.conversation_ids)
            and (self.since or date.min) <= day <= (self.until or date.max)
            and message.key not in self.bot_keys
        )


@dataclass(frozen=True)
class Scan:
    entries: NDArray[np.void]
    days: NDArray[np.int32]
    in_scope: NDArray[np.bool_]
    occurrences: dict[int, NDArray[np.int64]]  # for each term, the entry of each, in order
    meaning: NDArray[np.float32]  # each passage's cosine with the query


def scan(
    shards: Iterable[Shard],
    terms: Collection[int],
    vector: NDArray[np.float32] | None,
    scope: Scope,
) -> Scan | None:
    """None if the index is empty. A shard's bulk is let go once it has been scanned."""
    entries, days, meaning = [], [], []
    found: dict[int, list[NDArray[np.int64]]] = {wanted: [] for wanted in terms}
    seen = 0
    for shard in shards:
        for wanted, places in _places(shard.terms, terms).items():
            found[wanted].append(seen + np.searchsorted(shard.term_ends, places, side="right"))
        entries.append(shard.entries.view(np.uint8))  # Bytes are joined far faster than records.
        days.append(shard.days)
        meaning.append(_cosines(shard.vectors, vector))
        seen += len(shard.entries)
    if not seen:
        return None
    all_entries, all_days = np.concatenate(entries).view(ENTRY), np.concatenate(days)
    return Scan(
        entries=all_entries,
        days=all_days,
        in_scope=_in_scope(all_entries, all_days, scope),
        occurrences={wanted: np.concatenate(parts) for wanted, parts in found.items()},
        meaning=np.concatenate(meaning),
    )


def find_holders(
    shards: Iterable[Shard], terms: Collection[int], scope: Scope, most: int
) -> tuple[Counter[int], dict[int, date]]:
    """Count the messages in scope that have each term, and locate the `most` latest of each.

    Unlike `scan`, it takes no longer for thousands of terms than for one.
    """
    wanted, sieve = np.fromiter(terms, np.uint32), np.zeros(_SIEVE_SIZE, np.bool_)
    sieve[wanted % _SIEVE_SIZE] = True
    counts: Counter[int] = Counter()
    latest: dict[int, list[tuple[int, int]]] = {}
    for shard in shards:
        places = np.flatnonzero(sieve[shard.terms & (_SIEVE_SIZE - 1)])
        found, entries = shard.terms[places], np.searchsorted(shard.term_ends, places, "right")
        kept = np.isin(found, wanted) & _in_scope(
            shard.entries[entries], shard.days[entries], scope
        )
        for term in np.unique(found[kept]).tolist():
            own = np.unique(entries[kept & (found == term)])
            counts[term] += len(own)
            keys, days = shard.entries["key"][own[-most:]], shard.days[own[-most:]]
            latest.setdefault(term, []).extend(zip(keys.tolist(), days.tolist(), strict=True))
    located = (pair for own in latest.values() for pair in own[-most:])
    return counts, {key: date.fromordinal(day) for key, day in located}


def _places(held: NDArray[np.uint32], terms: Collection[int]) -> dict[int, NDArray[np.int64]]:
    places: dict[int, list[NDArray[np.int64]]] = {wanted: [] for wanted in terms}
    for start in range(0, max(len(held), 1), _TERMS_AT_ONCE):
        block = held[start : start + _TERMS_AT_ONCE]
        for wanted, parts in places.items():
            parts.append((block == wanted).nonzero()[0] + start)
    return {wanted: np.concatenate(parts) for wanted, parts in places.items()}


def _cosines(vectors: NDArray[np.int8], query: NDArray[np.float32] | None) -> NDArray[np.float32]:
    cosines = np.zeros(len(vectors), np.float32)
    if query is not None and vectors.shape[1] == len(query):
        for start in range(0, len(vectors), _VECTORS_AT_ONCE):
            block = slice(start, start + _VECTORS_AT_ONCE)
            cosines[block] = vectors[block].astype(np.float32) @ query
    cosines /= VECTOR_SCALE
    return cosines


def _in_scope(
    entries: NDArray[np.void], days: NDArray[np.int32], scope: Scope
) -> NDArray[np.bool_]:
    allowed = np.ones(len(entries), np.bool_)
    for column, names in (("author", scope.authors), ("conversation", scope.conversation_ids)):
        if names is not None:
            allowed &= np.isin(
                entries[column], np.array([stable_hash(n) for n in names], np.uint32)
            )
    if scope.bot_keys:
        allowed &= ~np.isin(entries["key"], np.fromiter(scope.bot_keys, np.int64))
    if scope.since:
        allowed &= days >= scope.since.toordinal()
    if scope.until:
        allowed &= days <= scope.until.toordinal()
    return allowed
