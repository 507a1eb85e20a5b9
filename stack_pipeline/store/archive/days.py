"""Updates `conversation_days` and the ledger when messages change."""

from collections.abc import Collection
from datetime import date

from stack_pipeline.store.db.database import Connection, among, scalar
from stack_pipeline.store.results import ledger


def refresh(connection: Connection, days: Collection[date]) -> None:
    """Recompute these days' counts and hashes. Call it in the transaction that changed them."""
    if not days:
        return
    ledger.keep_first_day(connection)
    changed = f"day BETWEEN DATE '{min(days)}' AND DATE '{max(days)}' AND {among('day', days)}"
    connection.execute(f"DELETE FROM conversation_days WHERE {changed}")
    # A root's own thread is left out: a first reply, days later, does not change the root's day.
    connection.execute(
        f"""
        INSERT INTO conversation_days (day, conversation_id, message_count, digest)
        SELECT day, conversation_id, count(*),
            md5(string_agg(hash, '' ORDER BY created_at, position))
        FROM (
            SELECT day, conversation_id, created_at, position, md5(concat_ws(
                chr(31), key, created_at, author, content, conversation_name, is_bot,
                't' || nullif(thread_id, id), 'r' || reply_to, 'n' || thread_title
            )) AS hash
            FROM messages WHERE {changed}
        )
        GROUP BY ALL
        """
    )


def reopen_for_roots(connection: Connection, keys: Collection[int]) -> None:
    """Mark a day as pending if these new thread roots put two threads in one of its units."""
    if not keys:
        return
    for table in ("atomic_units", "validated_units"):
        first_day = scalar(
            connection,
            f"""
            SELECT min(first_day) FROM (
                SELECT min(m.day) AS first_day
                FROM {table} u JOIN messages m USING (key)
                WHERE m.thread_id IS NOT NULL AND u.unit_id IN (
                    SELECT unit_id FROM {table} WHERE {among("key", keys)}
                )
                GROUP BY u.unit_id HAVING count(DISTINCT m.thread_id) > 1
            )
            """,
        )
        if first_day:
            ledger.reopen(connection, first_day)
