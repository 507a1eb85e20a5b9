"""The stored encodings, by the hash of their text."""

import json
from collections.abc import Collection, Iterable, Mapping
from hashlib import md5

from stack_pipeline.core.records import Encoding
from stack_pipeline.store.db.database import Connection, column, insert

_AMONG_HASHES = "text_hash IN (SELECT unnest(?::JSON::VARCHAR[]))"
# What a shared view hides. It may be read by text, as the caller then has that text already.
WHOLE_TABLE = "workspace.main.encodings"
_ROWS_PER_RANGE = 8192


def load_encodings(
    connection: Connection, model: str, texts: Iterable[str], table: str = "encodings"
) -> dict[str, Encoding]:
    """Return this model's stored encodings of these texts, by text."""
    by_hash = {_text_hash(text): text for text in texts}
    # Given only the hashes, DuckDB would read every vector of the archive. A range it can seek.
    ranges = connection.execute(
        f"SELECT min(rowid), max(rowid), to_json(list(text_hash)) FROM {table} "
        f"WHERE model = ? AND {_AMONG_HASHES} GROUP BY rowid // {_ROWS_PER_RANGE}",
        [model, json.dumps(list(by_hash))],
    ).fetchall()
    sql = (
        f"SELECT text_hash, {', '.join(Encoding._fields)} FROM {table} "
        f"WHERE rowid BETWEEN ? AND ? AND {_AMONG_HASHES}"
    )
    rows = (row for one in ranges for row in connection.execute(sql, one).fetchall())
    return {by_hash[row[0]]: Encoding(*row[1:]) for row in rows}


def texts_without_encoding(connection: Connection, model: str, texts: Iterable[str]) -> set[str]:
    by_hash = {_text_hash(text): text for text in texts}
    sql = f"SELECT text_hash FROM encodings WHERE model = ? AND {_AMONG_HASHES}"
    stored = column(connection, sql, [model, json.dumps(list(by_hash))])
    return {by_hash[missing] for missing in by_hash.keys() - stored}


def save_encodings(connection: Connection, model: str, new: Mapping[str, Encoding]) -> None:
    """Add encodings by their text, and drop all that another model made."""
    connection.execute("DELETE FROM encodings WHERE model != ?", [model])
    rows = [{"text_hash": _text_hash(text), "model": model} | new[text]._asdict() for text in new]
    insert(connection, "encodings", rows)


def delete_encodings(connection: Connection, texts: Collection[str]) -> None:
    hashes = json.dumps([_text_hash(text) for text in texts])
    connection.execute(f"DELETE FROM encodings WHERE {_AMONG_HASHES}", [hashes])


def delete_unused_encodings(connection: Connection) -> None:
    """Keep only those whose text the archive has, letter for letter. It reads the whole archive."""
    connection.execute(
        """
        DELETE FROM encodings WHERE text_hash NOT IN (
            SELECT md5(content) FROM messages
            UNION SELECT md5(thread_title) FROM messages WHERE thread_title IS NOT NULL
        )
        """
    )


def _text_hash(text: str) -> str:
    return md5(text.encode(errors="surrogatepass"), usedforsecurity=False).hexdigest()
