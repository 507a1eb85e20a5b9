"""Copies or deletes all that is stored under one reader's name."""

from stack_pipeline.store.archive.arrivals import read_mark
from stack_pipeline.store.db.database import Connection, scalar

_OWN_TABLES = ("read_marks", "markings", "stack_choices")
# A reader's name lacks what an author's may end in, such as "(admin)" or "| Acme".
_IS_AUTHOR = r"regexp_matches($1, '(?i)^' || regexp_escape(reader) || '($|\s*[(\[#]|\s[|–—-]\s)')"


def copy_reader_state(connection: Connection, nameless: str, named: str) -> None:
    """Give a newly named reader the marks and choices of `nameless`, unless they have their own."""
    has_chosen = scalar(connection, "SELECT count(*) FROM stack_choices WHERE reader = ?", [named])
    if has_chosen or read_mark(connection, named) is not None:
        return
    for table in _OWN_TABLES:
        sql = f"INSERT INTO {table} SELECT * REPLACE (? AS reader) FROM {table} WHERE reader = ?"
        connection.execute(sql, [named, nameless])


def forget(connection: Connection, author: str) -> None:
    """Delete the marks and choices of this author as a reader, and anonymise their feedback."""
    for table in _OWN_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE reader != '' AND {_IS_AUTHOR}", [author])
    connection.execute(f"UPDATE ticks SET reader = '' WHERE {_IS_AUTHOR}", [author])
