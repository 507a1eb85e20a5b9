"""Finds the stored Slack messages that show someone's id in place of a name."""

from stack_pipeline.store.db.database import Connection, Row, select

USER_ID = "[UW][A-Z0-9]{2,}"
# People write @USA too, so an id in a text must be long or have a digit.
MENTIONED_ID = r"@([UW](?:[A-Z0-9]{8,}|[A-Z]*[0-9][A-Z0-9]*))\b"


def unnamed_messages(connection: Connection, conversation: str) -> list[Row]:
    """Return those with such an id as their author, in a mention or in their chat's name."""
    sql = """
        SELECT id, created_at, author, author_id, content, conversation_name, edited_at, is_bot
        FROM messages WHERE conversation_id = $1 AND (
            regexp_full_match(author, $2) OR regexp_matches(content, $3)
            OR regexp_matches(conversation_name, '(^|, )' || $2 || '(,|$)')
        )
    """
    return select(connection, sql, [conversation, USER_ID, MENTIONED_ID])
