"""Keeps an Instagram edit and its message one, when an import or the archive has only one of them.

Instagram writes an edit as a second record. Its reader joins the two if one file has both, and the
time of the edit is then the second record's.
"""

from stack_pipeline.store.db.database import Connection, scalar

_IS_EDITED = "p.conversation_id ^@ 'messenger-' AND p.edited_at NOT NULL AND p.kind = 'message'"


def drop_known_edits(connection: Connection) -> int:
    """Drop the posts whose edit the archive has applied or forgotten. Return their number."""
    if not scalar(connection, f"SELECT count(*) FROM posts p WHERE {_IS_EDITED}"):
        return 0
    sql = f"""
        DELETE FROM posts p WHERE {_IS_EDITED} AND (
            EXISTS (
                FROM messages m WHERE m.conversation_id = p.conversation_id AND m.author = p.author
                    AND m.edited_at = p.created_at AND m.created_at < p.created_at
            ) OR EXISTS (
                FROM past_texts t WHERE t.fate = 'forgotten' AND t.key != p.key
                    AND t.author_hash = md5(p.author) AND t.text_hash = md5(p.content)
                    AND t.created_at BETWEEN p.edited_at - INTERVAL 15 MINUTE AND p.edited_at
            )
        )
    """
    return int(scalar(connection, sql))
