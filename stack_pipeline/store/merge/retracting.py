"""Undoes edits that were deleted or forged, in an app where an edit is an event of its own.

This comes before the merge. The archive keeps no earlier texts, so the message says `RETRACTED`
until a post gives the text before. A sync fetches that post, and a whole export holds it.
"""

from datetime import date

from stack_pipeline.store.db.database import Connection, among, select
from stack_pipeline.store.results.withdrawing import withdraw

RETRACTED = "[edit withdrawn]"
# The deletion of an edit is stored as that of a message which the archive never saw.
_IS_DELETED = """edit_key IN (
    SELECT key FROM posts WHERE kind = 'deletion' UNION ALL SELECT key FROM past_texts
)"""


def retract_edits(connection: Connection, forged: set[int]) -> tuple[set[int], set[date]]:
    """Undo the deleted edits, and those of the `forged` keys. Return the keys and their days."""
    if not connection.execute("FROM posts WHERE kind != 'message' OR edit_key NOTNULL").fetchone():
        return set(), set()
    connection.execute(
        f"""
        -- Some exports give a message with its edit already applied.
        UPDATE posts SET content = '{RETRACTED}', edited_at = NULL, edit_key = NULL
        WHERE kind = 'message' AND (part, key, author_id, content) IN (
            SELECT (part, key, author_id, content) FROM posts WHERE {_IS_DELETED}
        );
        DELETE FROM posts WHERE kind = 'edit' AND {_IS_DELETED};
        DELETE FROM set_aside WHERE {_IS_DELETED};

        -- An edit whose id the archive lacks is known by its time.
        CREATE TEMP TABLE retracted AS
        SELECT key FROM messages WHERE {_IS_DELETED} OR {among("key", forged)}
        UNION SELECT m.key FROM messages m JOIN posts p
            ON p.conversation_id = m.conversation_id
            AND coalesce(p.edited_at, p.created_at) = m.edited_at
        WHERE m.edit_key IS NULL AND m.conversation_id ^@ 'matrix-'
            AND p.kind = 'deletion' AND p.key != m.key AND p.key NOT IN (SELECT key FROM messages);
        """
    )
    if not (before := select(connection, "FROM messages SEMI JOIN retracted USING (key)")):
        return set(), set()
    after = {row["key"]: row | {"content": RETRACTED} for row in before}
    connection.execute(
        f"""
        INSERT INTO past_texts BY NAME
        SELECT family, key, created_at, md5(author) AS author_hash, md5(content) AS text_hash,
            'replaced' AS fate, false AS is_inferred
        FROM messages WHERE {among("key", after)};
        UPDATE messages SET content = '{RETRACTED}', edited_at = NULL, edit_key = NULL
        WHERE {among("key", after)};
        """
    )
    withdraw(connection, before, after)
    return set(after), {row["day"] for row in before}
