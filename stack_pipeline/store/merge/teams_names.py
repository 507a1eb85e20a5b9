"""Keeps one name for a Teams chat that is named after its writers, as no file had its topic.

This comes before the merge, and changes both the stored messages and the table `posts`, so the
order of imports does not count.
"""

from stack_pipeline.store.archive import days
from stack_pipeline.store.db.database import Connection, column


def settle_names(connection: Connection) -> None:
    """Replace a list of writers by the chat's own name, or else by the longest such list."""
    if not connection.execute("FROM posts WHERE conversation_id ^@ 'teams-' LIMIT 1").fetchone():
        return
    connection.execute(
        """
        CREATE TEMP TABLE chats_named AS
        WITH own AS (
            SELECT conversation_id, conversation_name, author, true AS is_new FROM posts
            WHERE conversation_id ^@ 'teams-'
            UNION SELECT conversation_id, conversation_name, author, false FROM messages
            SEMI JOIN posts USING (conversation_id) WHERE conversation_id ^@ 'teams-'
        ), writers AS (
            SELECT conversation_id, flatten(list(DISTINCT split(author, ', '))) AS writers
            FROM own GROUP BY ALL
        ), names AS (
            SELECT DISTINCT conversation_id, conversation_name, is_new, CASE
                WHEN conversation_id = 'teams-' || conversation_name THEN 0
                WHEN list_has_all(writers, split(conversation_name, ', '))
                    THEN len(split(conversation_name, ', '))
            END AS people  -- null for a name of its own
            FROM own JOIN writers USING (conversation_id)
        ), best AS (
            SELECT DISTINCT ON (conversation_id) conversation_id, conversation_name AS name
            FROM names ORDER BY people DESC NULLS FIRST, is_new, conversation_name
        )
        SELECT DISTINCT conversation_id, conversation_name, name
        FROM names JOIN best USING (conversation_id)
        WHERE people IS NOT NULL AND conversation_name != name
        """
    )
    renamed = "messages JOIN chats_named USING (conversation_id, conversation_name)"
    changed_days = column(connection, f"SELECT DISTINCT day FROM {renamed}")
    for table in ("messages", "posts"):
        connection.execute(
            f"""
            UPDATE {table} t SET conversation_name = n.name FROM chats_named n
            WHERE t.conversation_id = n.conversation_id
                AND t.conversation_name = n.conversation_name
            """
        )
    days.refresh(connection, changed_days)
