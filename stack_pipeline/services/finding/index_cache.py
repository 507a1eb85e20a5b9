"""Keeps the search index in memory between queries, up to a bound."""

from collections.abc import Iterable, Iterator
from threading import Lock

from stack_pipeline.analysis.search.index import Shard, join_days
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.search import StoredDay, indexed_days, stored_days

MOST_BYTES = 512 << 20  # What does not fit is read from the file again for each query.
SHARD_BYTES = 8 << 20

Days = tuple[StoredDay, ...]

# A shard is known by its days' digests, so a changed day can never be served from here.
_cached: dict[Days, Shard] = {}
_lock = Lock()


def shards(connection: Connection) -> Iterator[Shard]:
    """Yield the whole index in order of days, from memory where possible."""
    wanted = list(_group_days(stored_days(connection)))
    with _lock:
        for stale in _cached.keys() - set(wanted):
            del _cached[stale]
    for days in wanted:
        with _lock:
            if (shard := _cached.get(days)) is None:
                shard = join_days(indexed_days(connection, days[0].day, days[-1].day))
                if shard.size + sum(kept.size for kept in _cached.values()) <= MOST_BYTES:
                    _cached[days] = shard
        yield shard


def _group_days(days: Iterable[StoredDay]) -> Iterator[Days]:
    """Group days into shards from the oldest on, so that a new day changes only the last one."""
    group: list[StoredDay] = []
    size = 0
    for day in days:
        group.append(day)
        size += day.size
        if size >= SHARD_BYTES:
            yield tuple(group)
            group, size = [], 0
    if group:
        yield tuple(group)
