"""The records that imports could not use, with the reasons."""

from collections.abc import Sequence
from pathlib import Path

from stack_pipeline.ids import digest
from stack_pipeline.store.archive import IS_FORGOTTEN, load_lines
from stack_pipeline.store.database import Connection, Row, select

_KNOWN_HASHES = "SELECT hash FROM set_aside UNION ALL SELECT hash FROM forgotten"


def add(connection: Connection, file: Path) -> None:
    columns = {"VARCHAR": "hash source place reason record author conversation_id"}
    load_lines(connection, "unusable", file, columns)
    connection.execute(
        f"""
        INSERT INTO set_aside
        SELECT hash, source, place, reason, record FROM unusable
        WHERE hash NOT IN ({_KNOWN_HASHES}) AND NOT {IS_FORGOTTEN} ORDER BY rowid
        """
    )


def add_orphaned_edits(connection: Connection, posts: Sequence[Row]) -> None:
    reason = "edits a message that the archive lacks; import this again after the older export"
    for post in posts:
        connection.execute(
            f"INSERT INTO set_aside SELECT $1, $2, $3, $4, $5 WHERE $1 NOT IN ({_KNOWN_HASHES})",
            [
                digest(post["id"], post["content"]),
                post["conversation_name"],
                f"id {post['id']}",
                reason,
                post["content"],
            ],
        )


def listed(connection: Connection) -> list[Row]:
    return select(connection, "SELECT source, place, reason, record FROM set_aside ORDER BY rowid")
