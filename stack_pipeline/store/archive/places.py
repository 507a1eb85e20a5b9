"""Stores whether conversations and threads are public or private, as their sources state."""

from collections.abc import Collection

from stack_pipeline.core.post import Place
from stack_pipeline.store.db.database import Connection, column


def save_privacy(connection: Connection, places: Collection[Place], is_live: bool = False) -> None:
    """Store the statements of one import or sync. Where they disagree, private wins.

    Only a live source makes a private place public again: a file may be old, or a guest's.
    """
    if not places:
        return
    connection.execute(
        """
        CREATE OR REPLACE TEMP TABLE stated AS
        SELECT md5(unnest(?::VARCHAR[])) AS hash, unnest(?::BOOLEAN[]) AS is_private,
            nullif(lower(unnest(?::VARCHAR[])), '') AS name
        """,
        [[getattr(one, name) for one in places] for name in ("id", "is_private", "name")],
    )
    connection.execute(
        f"""
        DELETE FROM places
        WHERE hash IN (SELECT hash FROM stated) AND ({is_live} OR is_presumed OR NOT is_private);
        INSERT INTO places (hash, is_private)
        SELECT hash, bool_or(is_private) FROM stated ANTI JOIN places USING (hash) GROUP BY hash;
        INSERT INTO place_names
        SELECT hash, md5(name) FROM stated WHERE name IS NOT NULL EXCEPT FROM place_names;
        """
    )


def private_keys(connection: Connection) -> set[int]:
    """Return the keys of messages that are private themselves, or in a private thread."""
    sql = """
        WITH private AS (SELECT hash FROM places WHERE is_private)
        SELECT key FROM messages WHERE thread_id != conversation_id
            AND (md5(thread_id) IN (FROM private) OR md5(thread_id || '/' || id) IN (FROM private))
    """
    return set(column(connection, sql))


def names(connection: Connection) -> list[tuple[str, str, bool]]:
    """List each channel name as the id's hash, the name's hash and whether it is private."""
    sql = "SELECT hash, name_hash, is_private FROM place_names JOIN places USING (hash)"
    return connection.execute(sql).fetchall()


def load_privacy(connection: Connection, ids: Collection[str]) -> dict[str, bool]:
    """Map these conversations or threads to whether they are private. The unstated are left out."""
    sql = "SELECT id, is_private FROM unnest(?::VARCHAR[]) t(id) JOIN places ON md5(id) = hash"
    return dict(connection.execute(sql, [list(ids)]).fetchall())
