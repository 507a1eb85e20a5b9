"""Stores the records that imports could not use, with the reasons."""

from collections.abc import Sequence
from pathlib import Path

from stack_pipeline.core.ids import digest
from stack_pipeline.store.archive.identity import IS_FORGOTTEN, load_lines
from stack_pipeline.store.db.database import Connection, Row, insert, scalar, select

_KNOWN_HASHES = "SELECT hash FROM set_aside UNION ALL SELECT hash FROM forgotten"
_WAITING_EDIT = (
    "edits a message that the archive lacks, or whose sender it does not know; "
    "it applies when that is imported, if the senders agree"
)
_EDIT_COLUMNS = ("author", "author_id", "conversation_id", "key", "edited_at", "edit_key")


def add(connection: Connection, file: Path) -> None:
    """Store a spool's set-aside records, except those that are known or forgotten."""
    columns = {"VARCHAR": "hash source place reason record author author_id conversation_id"}
    load_lines(connection, "unusable", file, columns)
    connection.execute(
        f"""
        INSERT INTO set_aside BY NAME
        FROM unusable
        WHERE hash NOT IN ({_KNOWN_HASHES}) AND NOT {IS_FORGOTTEN} ORDER BY rowid
        """
    )


def add_orphaned_edits(connection: Connection, posts: Sequence[Row]) -> None:
    """Set aside edits that must wait for their message."""
    known = {row["hash"] for row in select(connection, _KNOWN_HASHES)} if posts else set()
    rows = {
        digest(post["key"], post["edited_at"], post["content"]): {
            "source": post["conversation_name"],
            "place": f"id {post['id']}",
            "reason": _WAITING_EDIT,
            "record": post["content"],
            **{name: post[name] for name in _EDIT_COLUMNS},
        }
        for post in posts
    }
    insert(connection, "set_aside", [r | {"hash": h} for h, r in rows.items() if h not in known])


def release_edits(connection: Connection) -> None:
    """Move the waiting edits whose messages have now come to the end of `posts`."""
    connection.execute(
        """
        INSERT INTO posts
        SELECT p.* REPLACE (
            (SELECT max(sequence) FROM posts) + row_number() OVER () AS sequence, 0 AS part,
            if(p.kind = 'deletion', p.kind, 'edit') AS kind, record AS content,
            s.edited_at AS edited_at, s.edit_key AS edit_key,
            s.author AS author, s.author_id AS author_id
        )
        FROM set_aside s JOIN posts p USING (key) WHERE p.kind != 'edit';
        DELETE FROM set_aside WHERE key IN (SELECT key FROM posts WHERE kind != 'edit');
        """
    )


def list_records(connection: Connection, limit: int | None = None, offset: int = 0) -> list[Row]:
    sql = "SELECT source, place, reason, record FROM set_aside ORDER BY rowid LIMIT ? OFFSET ?"
    return select(connection, sql, [limit, offset])


def count(connection: Connection) -> int:
    return int(scalar(connection, "SELECT count(*) FROM set_aside"))
