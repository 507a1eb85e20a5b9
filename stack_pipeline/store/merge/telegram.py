"""Matches a Telegram chat across formats: JSON names it by its id, and HTML by its title."""

from pathlib import Path

from stack_pipeline.store.archive.identity import load_lines
from stack_pipeline.store.db.database import Connection

ID_PREFIX = "telegram-"
_MATCH_COLUMNS = f"""
    conversation_id AS chat, conversation_name, created_at,
    id[length(conversation_id) + 2:] AS number,
    regexp_full_match(conversation_id, '{ID_PREFIX}\\d+') AS is_json
"""


def match_conversations(connection: Connection, posts_file: Path) -> dict[int, str]:
    """Map the sequence of each post that belongs in another conversation to that one's id.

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
            SELECT sequence, {_MATCH_COLUMNS} FROM posts WHERE conversation_id ^@ '{ID_PREFIX}'
        ), known AS (
            SELECT {_MATCH_COLUMNS}, true AS is_stored FROM messages
            WHERE conversation_id ^@ '{ID_PREFIX}'
            UNION ALL SELECT * EXCLUDE (sequence), false FROM incoming WHERE is_json
        ), matches AS (
            SELECT sequence, own.chat, known.chat AS target, is_stored
            FROM incoming own JOIN known USING (conversation_name, created_at, number)
            WHERE own.is_json != known.is_json OR is_stored AND own.chat = known.chat
        ), likeliest AS (
            SELECT DISTINCT ON (chat) chat, target, is_stored FROM matches
            GROUP BY ALL ORDER BY is_stored DESC, count(*) DESC, target
        )
        SELECT sequence, coalesce(min(matches.target), likeliest.target) AS chosen
        FROM incoming JOIN likeliest USING (chat) LEFT JOIN matches USING (sequence, is_stored)
        GROUP BY sequence, incoming.chat, likeliest.target HAVING chosen != incoming.chat
    """
    return dict(connection.execute(sql).fetchall())
