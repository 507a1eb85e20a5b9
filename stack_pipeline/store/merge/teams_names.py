"""Replaces the stand-ins for names in Teams, whose messages may name neither sender nor chat.

An id stands in for a person, and the id or the writers for a chat. This comes before the merge,
and changes both the stored messages and the table `posts`, so the order of imports does not count.
"""

from datetime import date

from stack_pipeline.core.post import UNKNOWN_AUTHOR
from stack_pipeline.store.archive import days
from stack_pipeline.store.db.database import Connection, column

_IS_TEAMS = "conversation_id ^@ 'teams-'"
_IS_NAMELESS = f"(author = '{UNKNOWN_AUTHOR}' OR 'teams-' || author IS NOT DISTINCT FROM author_id)"


def settle_names(connection: Connection) -> None:
    """Give each stand-in the best name that the archive or the posts have."""
    if not connection.execute(f"FROM posts WHERE {_IS_TEAMS} LIMIT 1").fetchone():
        return
    changed = _name_people(connection) + _name_conversations(connection)
    days.refresh(connection, set(changed))


def _both(columns: str) -> str:
    return f"""(
        SELECT {columns}, true AS is_new FROM posts WHERE {_IS_TEAMS} AND kind = 'message'
        UNION ALL SELECT {columns}, false FROM messages WHERE {_IS_TEAMS}
    )"""


def _name_people(connection: Connection) -> list[date]:
    connection.execute(
        f"""
        CREATE TEMP TABLE people_named AS
        WITH own AS (FROM {_both("family, created_at, author, author_id")}),
        -- The extension and format 14 give no author id, but another copy of the message may.
        ids AS (SELECT family, max(author_id) AS author_id FROM own GROUP BY ALL),
        named AS (
            SELECT family, coalesce(ids.author_id, family::VARCHAR) AS who, author, created_at,
                own.is_nameless
            FROM (SELECT *, {_IS_NAMELESS} AS is_nameless FROM own) own JOIN ids USING (family)
        ), best AS (
            SELECT DISTINCT ON (who) who, author AS name FROM named
            WHERE author != '{UNKNOWN_AUTHOR}' ORDER BY is_nameless, created_at DESC, author
        )
        SELECT DISTINCT family, author, name FROM named JOIN best USING (who)
        WHERE is_nameless AND author != name
        """
    )
    return _rename(connection, "author", "people_named", "family")


def _name_conversations(connection: Connection) -> list[date]:
    connection.execute(
        f"""
        CREATE TEMP TABLE chats_named AS
        WITH own AS (
            SELECT DISTINCT * FROM {_both("conversation_id, conversation_name, author")}
            SEMI JOIN posts USING (conversation_id)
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
    return _rename(connection, "conversation_name", "chats_named", "conversation_id")


def _rename(connection: Connection, field: str, table: str, by: str) -> list[date]:
    """Set a field to the `name` in a table's matching row. Return the changed messages' days."""
    changed = column(
        connection, f"SELECT DISTINCT day FROM messages JOIN {table} USING ({by}, {field})"
    )
    for target in ("messages", "posts"):
        connection.execute(
            f"""
            UPDATE {target} t SET {field} = n.name FROM {table} n
            WHERE t.{by} = n.{by} AND t.{field} = n.{field}
            """
        )
    return changed
