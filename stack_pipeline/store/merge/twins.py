"""Finds one Telegram chat in both its formats: JSON names it by its id, and HTML by its title."""

from pathlib import Path

from stack_pipeline.store.archive.identity import load_lines
from stack_pipeline.store.db.database import Connection

TELEGRAM = "telegram-"
_MARKS = f"""
    conversation_id AS chat, conversation_name, created_at,
    id[length(conversation_id) + 2:] AS number,
    regexp_full_match(conversation_id, '{TELEGRAM}\\d+') AS is_json
"""


def homes(connection: Connection, posts_file: Path) -> dict[int, str]:
    """By sequence, the posts that belong in their chat's other conversation, with its id.

    A post goes where the archive has it, or else where it has most of that chat. If both formats
    are new, HTML joins JSON.
    """
    columns = {
        "BIGINT": "sequence",
        "TIMESTAMP": "created_at",
        "VARCHAR": "id conversation_id conversation_name",
    }
    load_lines(connection, "posts", posts_file, columns)
    sql = f"""
        WITH incoming AS (
            SELECT sequence, {_MARKS} FROM posts WHERE conversation_id ^@ '{TELEGRAM}'
        ), known AS (
            SELECT {_MARKS}, true AS is_stored FROM messages WHERE conversation_id ^@ '{TELEGRAM}'
            UNION ALL SELECT * EXCLUDE (sequence), false FROM incoming WHERE is_json
        ), twins AS (
            SELECT sequence, own.chat, known.chat AS home, is_stored
            FROM incoming own JOIN known USING (conversation_name, created_at, number)
            WHERE own.is_json != known.is_json OR is_stored AND own.chat = known.chat
        ), likeliest AS (
            SELECT DISTINCT ON (chat) chat, home, is_stored FROM twins
            GROUP BY ALL ORDER BY is_stored DESC, count(*) DESC, home
        )
        SELECT sequence, coalesce(min(twins.home), likeliest.home) AS chosen
        FROM incoming JOIN likeliest USING (chat) LEFT JOIN twins USING (sequence, is_stored)
        GROUP BY sequence, incoming.chat, likeliest.home HAVING chosen != incoming.chat
    """
    return dict(connection.execute(sql).fetchall())
