"""The search index's rows, and the messages and stacks that a search leads to."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from hashlib import sha256
from itertools import groupby
from operator import itemgetter

from stack_pipeline.analysis.search.index import IndexedDay
from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.store.archive.messages import IN_ORDER, among_keys
from stack_pipeline.store.db.database import Connection, Row, among, column, scalar
from stack_pipeline.store.queries.scope import IN_STACK, scope_condition
from stack_pipeline.text.markup import spellings

MOST_MESSAGES_READ = 200_000
# DuckDB rewrites a table's last 122,880 rows at each commit. With one row a day, that would be
# the whole index.
_PIECE_BYTES = 512


@dataclass(frozen=True, slots=True)
class StoredDay:
    day: date
    digest: str
    size: int


def index_rows(indexed: IndexedDay) -> list[Row]:
    arrays = {"entries": indexed.entries, "terms": indexed.terms, "vectors": indexed.vectors}
    digest = sha256(b"".join(arrays.values())).hexdigest()[:24]
    count = math.ceil(indexed.size / _PIECE_BYTES)
    return [
        {"digest": digest, "size": indexed.size, "piece": piece}
        | {
            name: array[len(array) * piece // count : len(array) * (piece + 1) // count]
            for name, array in arrays.items()
        }
        for piece in range(count)
    ]


def stored_days(connection: Connection) -> list[StoredDay]:
    sql = "SELECT day, digest, size FROM search_index WHERE piece = 0 ORDER BY day"
    return [StoredDay(*row) for row in connection.execute(sql).fetchall()]


def indexed_days(connection: Connection, first: date, last: date) -> list[IndexedDay]:
    sql = "SELECT day, piece, entries, terms, vectors FROM search_index WHERE day BETWEEN ? AND ?"
    # Sorted here, as DuckDB takes twice as long to put blobs in order.
    rows = sorted(connection.execute(sql, [first, last]).fetchall())
    days = (
        (day, zip(*(row[2:] for row in own), strict=True))
        for day, own in groupby(rows, itemgetter(0))
    )
    return [IndexedDay(day, *map(b"".join, arrays)) for day, arrays in days]


def waiting_days(connection: Connection) -> tuple[int, int]:
    """Count the days that are not indexed yet, and all days that have messages."""
    sql = """
        SELECT count(*) FILTER (day NOT IN (SELECT day FROM search_index WHERE piece = 0)),
            count(*)
        FROM (SELECT DISTINCT day FROM conversation_days)
    """
    waiting, total = connection.execute(sql).fetchall()[0]
    return waiting, total


def stacks_on(connection: Connection, day_of: Mapping[int, date]) -> dict[int, str]:
    sql = f"SELECT key, stack_id FROM placements WHERE {among_keys(day_of)}"
    return dict(connection.execute(sql).fetchall())


def stacks_of(connection: Connection, keys: Collection[int]) -> dict[int, str]:
    sql = f"SELECT key, stack_id FROM placements WHERE {among('key', keys)}"
    return dict(connection.execute(sql).fetchall())


def parents_of(connection: Connection, day_of: Mapping[int, date]) -> dict[int, int]:
    sql = f"SELECT key, parent FROM validated_units WHERE parent NOT NULL AND {among_keys(day_of)}"
    return dict(connection.execute(sql).fetchall())


def replies_to(connection: Connection, keys: Collection[int]) -> list[int]:
    """Return the keys of the replies to these messages, and then of the replies to those."""
    sql = f"""
        WITH replies AS (SELECT key, day FROM validated_units WHERE {among("parent", keys)})
        SELECT key, day, 1 AS depth FROM replies UNION
        SELECT key, day, 2 FROM validated_units WHERE parent IN (SELECT key FROM replies)
        ORDER BY depth, day, key
    """
    return column(connection, sql)


def authors(connection: Connection) -> list[str]:
    return column(connection, "SELECT DISTINCT author FROM messages")


def conversations(connection: Connection) -> list[tuple[str, str]]:
    """Return each conversation's id with each name that it has had."""
    sql = "SELECT DISTINCT conversation_id, conversation_name FROM messages"
    return connection.execute(sql).fetchall()


def given_titles(connection: Connection) -> dict[str, str]:
    """Return the titles that the user chose, by stack."""
    sql = "SELECT stack_id, title FROM stack_labels WHERE title IS NOT NULL AND merged_into IS NULL"
    return dict(connection.execute(sql).fetchall())


def matching(
    connection: Connection, day_of: Mapping[int, date], patterns: Sequence[str]
) -> dict[int, date]:
    """Return those of the messages, in order, whose lower-case text matches all the patterns."""
    tests = ["regexp_matches(lower(concat_ws(' ', thread_title, content)), ?)"] * len(patterns)
    sql = f"SELECT key FROM messages WHERE {among_keys(day_of)} AND {' AND '.join(tests)}"
    found = set(column(connection, sql, list(patterns)))
    return {key: day for key, day in day_of.items() if key in found}


def in_order(connection: Connection, day_of: Mapping[int, date]) -> list[int]:
    """Return the keys of these messages in order of time."""
    return column(connection, f"SELECT key FROM messages WHERE {among_keys(day_of)} {IN_ORDER}")


def latest(connection: Connection, scope: Scope, limit: int) -> dict[int, date]:
    return _latest(connection, "$value = ''", "", scope, limit)


def latest_containing(
    connection: Connection, text: str, scope: Scope, limit: int
) -> dict[int, date]:
    """Return the latest messages that contain the text. The scan is slow, so it is capped."""
    first = scalar(
        connection,
        """
        SELECT max(day) FROM (
            SELECT day, sum(message_count) OVER (ORDER BY day DESC) AS since_then
            FROM conversation_days WHERE day <= ?
        ) WHERE since_then >= ?
        """,
        [scope.until or date.max, MOST_MESSAGES_READ],
    )
    scope = replace(scope, since=max(scope.since or date.min, first or date.min))
    pattern = "|".join(map(re.escape, spellings(text.strip('"') or text)))
    return _latest(connection, "regexp_matches(content, $value, 'i')", pattern, scope, limit)


def latest_by(connection: Connection, name: str, scope: Scope, limit: int) -> dict[int, date]:
    condition = "contains(' ' || lower(author) || ' ', ' ' || lower($value) || ' ')"
    return _latest(connection, condition, name.removeprefix("@"), scope, limit)


def latest_of_stack(
    connection: Connection, stack_id: str, scope: Scope, limit: int
) -> dict[int, date]:
    return _latest(connection, IN_STACK, stack_id, scope, limit)


def _latest(
    connection: Connection, condition: str, value: str, scope: Scope, limit: int
) -> dict[int, date]:
    where, given = scope_condition(scope)
    sql = f"""
        SELECT key, day FROM messages WHERE {condition} AND {where}
        ORDER BY created_at DESC, key LIMIT {limit:d}
    """
    return dict(connection.execute(sql, given | {"value": value}).fetchall())
