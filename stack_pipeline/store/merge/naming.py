"""Gives people and conversations their names where an import or the archive has only ids."""

from datetime import date

from stack_pipeline.core.post import UNKNOWN_AUTHOR
from stack_pipeline.store.db.database import Connection, scalar

_SLACK_ID = "'[UWBCDG][A-Z0-9]{2,}'"


def name_posts(connection: Connection) -> None:
    """Name the nameless authors and conversations of `posts` as other messages name them."""
    for name, own_id, is_nameless in _named_columns():
        # Without ids, a name is a part of what identifies the message.
        wanting = f"id_scope != 'moment' AND {own_id} NOT NULL AND {is_nameless}"
        if not scalar(connection, f"SELECT count(*) FROM posts WHERE {wanting}"):
            continue
        named = f"{own_id} IN (SELECT {own_id} FROM posts WHERE {wanting}) AND NOT {is_nameless}"
        connection.execute(
            f"""
            UPDATE posts SET {name} = latest FROM (
                SELECT {own_id} AS whose, arg_max({name}, created_at) AS latest FROM (
                    SELECT {own_id}, {name}, created_at FROM posts WHERE {named}
                    UNION ALL SELECT {own_id}, {name}, created_at FROM messages WHERE {named}
                ) GROUP BY 1
            ) WHERE {own_id} = whose AND {wanting}
            """
        )


def name_messages(connection: Connection) -> dict[int, date]:
    """Name the stored messages that `posts` has with names. Return their days by key."""
    connection.execute(
        f"""
        CREATE TEMP TABLE named AS
        SELECT DISTINCT ON (key) key, m.day, p.author, p.conversation_name,
            {_lacks_author("m.", "p.")} AND NOT {_lacks_author("p.", "p.")}
                OR m.author = '{UNKNOWN_AUTHOR}' AND p.author != m.author AS names_author,
            {_lacks_conversation_name("m.")} AND NOT {_lacks_conversation_name("p.")} AS names_chat
        FROM posts p JOIN messages m USING (key)
        WHERE kind = 'message' AND (names_author OR names_chat)
            AND (id_scope = 'global' OR id_scope = 'local' AND p.created_at = m.created_at);

        UPDATE messages m SET
            author = if(names_author, p.author, m.author),
            conversation_name = if(names_chat, p.conversation_name, m.conversation_name)
        FROM named p WHERE m.key = p.key;
        """
    )
    return dict(connection.execute("SELECT key, day FROM named").fetchall())


def name_other_messages(connection: Connection) -> dict[int, date]:
    """Name all stored messages of the people and conversations in `posts`. Return days by key."""
    day_of: dict[int, date] = {}
    for name, own_id, is_nameless in _named_columns():
        names = f"""(
            SELECT {own_id} AS whose, arg_min({name}, created_at) AS earliest FROM posts
            WHERE kind = 'message' AND NOT {is_nameless} GROUP BY 1
        )"""
        wanting = f"{own_id} = whose AND {is_nameless}"
        sql = f"SELECT key, day FROM messages, {names} WHERE {wanting}"
        if found := connection.execute(sql).fetchall():
            connection.execute(
                f"UPDATE messages SET {name} = earliest FROM {names} WHERE {wanting}"
            )
            day_of |= dict(found)
    return day_of


def _named_columns() -> list[tuple[str, str, str]]:
    """Return each column of names, that of their ids, and SQL for a row that lacks the name."""
    return [
        ("author", "author_id", _lacks_author()),
        ("conversation_name", "conversation_id", _lacks_conversation_name()),
    ]


def _lacks_author(table: str = "", id_table: str = "") -> str:
    """SQL for an author who is unknown, or is named by their id."""
    author, own_id = f"{table}author", f"{id_table}author_id"
    return f"""(
        {author} = '{UNKNOWN_AUTHOR}' OR {_is_id(author, own_id)}
        OR {table}conversation_id ^@ 'slack-' AND regexp_full_match({author}, {_SLACK_ID})
    )"""


def _lacks_conversation_name(table: str = "") -> str:
    """SQL for a conversation that is named by its id, or by those of its members."""
    name, own_id = f"{table}conversation_name", f"{table}conversation_id"
    return f"""(
        {_is_id(name, own_id)}
        OR {own_id} ^@ 'slack-' AND regexp_matches({name}, '(^|, )' || {_SLACK_ID} || '(,|$)')
    )"""


def _is_id(name: str, own_id: str) -> str:
    """SQL for a name that is the id, with or without the app's name before it."""
    return f"({name} IN ({own_id}, {own_id}[instr({own_id}, '-') + 1:])) IS true"
