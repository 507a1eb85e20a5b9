"""Removes messages and all that the database made of them, and keeps hashes to refuse them by."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from stack_pipeline.core.post import ATTACHMENT
from stack_pipeline.store.archive import days, deliberations
from stack_pipeline.store.archive.corrections import pass_to_heirs
from stack_pipeline.store.archive.identity import (
    CONVERSATION_HASH,
    IS_FORGOTTEN,
    NAMED_BY_FILE,
    PERSON_HASH,
)
from stack_pipeline.store.db.database import Connection, Row, scalar, select

_TELLING_LENGTH = 12  # A shorter text, such as "ok", is in other people's records too.
_IS_MEANT = {
    "message": "id = $name AND conversation_id = $conversation",
    "person": "lower(author) = lower($name)",
    "conversation": "conversation_id = $conversation",
}


@dataclass(frozen=True)
class Subject:
    kind: Literal["message", "person", "conversation"]
    name: str  # a message's id, or the name of a person or a conversation
    conversation_id: str = ""


def conversations_called(connection: Connection, name: str) -> list[Row]:
    """The conversation with this id, or else those with this name."""
    sql = """
        SELECT conversation_id AS id, max(conversation_name) AS name FROM messages
        WHERE conversation_id = $1 OR lower(ltrim(conversation_name, '#')) = lower(ltrim($1, '#'))
        GROUP BY 1 ORDER BY 1
    """
    found = select(connection, sql, [name])
    return [row for row in found if row["id"] == name] or found


def conversations_holding(connection: Connection, message_id: str) -> list[Row]:
    sql = """
        SELECT conversation_id AS id, max(conversation_name) AS name FROM messages
        WHERE messages.id = ? GROUP BY 1 ORDER BY 1
    """
    return select(connection, sql, [message_id])


def authors(connection: Connection) -> list[str]:
    sql = "SELECT author FROM messages UNION SELECT author FROM set_aside"
    return [author for (author,) in connection.execute(sql).fetchall()]


def count(connection: Connection, subject: Subject) -> int:
    return int(scalar(connection, f"SELECT count(*) {_messages_of(subject)}", _values(subject)))


def erase(connection: Connection, subject: Subject) -> None:
    connection.execute(
        f"CREATE TEMP TABLE doomed AS SELECT * {_messages_of(subject)}", _values(subject)
    )
    _keep_hashes(connection, subject)
    _erase_set_aside(connection, subject)
    _erase_from_corrections(connection, subject)
    keys = connection.execute("SELECT key FROM doomed").fetchall()
    deliberations.forget(connection, [key for (key,) in keys])
    if subject.kind == "person":
        connection.execute("DELETE FROM read_marks WHERE lower(reader) = lower(?)", [subject.name])
    # A message's rows lie on another day if the time zone has changed since the last run.
    first_day = scalar(
        connection,
        "SELECT min(day) FROM (SELECT day FROM doomed UNION ALL "
        "SELECT day FROM raw_messages SEMI JOIN doomed USING (key))",
    )
    _drop_derived_rows(connection, first_day or date.max)
    connection.execute(
        """
        DELETE FROM messages WHERE key IN (SELECT key FROM doomed);
        UPDATE runs SET error = 'removed by `stacks forget`' WHERE error IS NOT NULL;
        """
    )
    changed = connection.execute("SELECT DISTINCT day FROM doomed").fetchall()
    days.refresh(connection, [day for (day,) in changed])


def _messages_of(subject: Subject) -> str:
    return f"FROM messages WHERE {_IS_MEANT[subject.kind]}"


def _values(subject: Subject) -> dict[str, str]:
    values = {"name": subject.name, "conversation": subject.conversation_id}
    return {name: value for name, value in values.items() if f"${name}" in _IS_MEANT[subject.kind]}


def _keep_hashes(connection: Connection, subject: Subject) -> None:
    # Each message has its own, which also catches it in a renamed file, or by its id alone.
    connection.execute(
        f"""
        INSERT INTO past_texts BY NAME
        SELECT family, key, created_at, md5(author) AS author_hash, 'forgotten' AS fate,
            if({NAMED_BY_FILE}, conversation_id, NULL) AS conversation_id,
            unnest(if(
                edited_at IS NOT NULL OR starts_with(content, '{ATTACHMENT}'),
                [md5(content), NULL], [md5(content)]
            )) AS text_hash
        FROM doomed
        """
    )
    if subject.kind != "message":
        connection.execute(
            f"""
            INSERT INTO forgotten
            SELECT {PERSON_HASH if subject.kind == "person" else CONVERSATION_HASH}
            FROM (SELECT ? AS author, ? AS conversation_id)
            """,
            [subject.name, subject.conversation_id],
        )


def _erase_set_aside(connection: Connection, subject: Subject) -> None:
    connection.execute(
        rf"""
        CREATE TEMP TABLE doomed_records AS
        SELECT hash FROM set_aside s WHERE {IS_FORGOTTEN}
            OR $kind = 'person'
                AND regexp_matches(record, '(?i)(^|\PL)' || regexp_escape($name) || '(\PL|$)')
            OR $kind = 'message' AND EXISTS (
                FROM doomed WHERE length(content) >= {_TELLING_LENGTH} AND (
                    contains(s.record, content)
                    OR contains(s.record, trim(to_json(content)::VARCHAR, '"'))
                )
            )
        """,
        {"kind": subject.kind, "name": subject.name},
    )
    connection.execute(
        """
        INSERT INTO forgotten FROM doomed_records;
        DELETE FROM set_aside WHERE hash IN (FROM doomed_records);
        """
    )


def _erase_from_corrections(connection: Connection, subject: Subject) -> None:
    """A title may retell its stack, so it goes. Other corrections pass to a message that stays."""
    connection.execute(
        """
        CREATE TEMP TABLE doomed_titles AS
        SELECT id, title FROM corrections c LEFT JOIN placements p ON p.key = c.keys[1]
        WHERE title IS NOT NULL AND (
            keys[1] IN (SELECT key FROM doomed)
            OR stack_id IN (SELECT stack_id FROM placements SEMI JOIN doomed USING (key))
            OR contains(lower(title), lower(?))
        )
        """,
        [subject.name if subject.kind == "person" else None],
    )
    connection.execute(
        """
        DELETE FROM corrections WHERE id IN (SELECT id FROM doomed_titles);
        UPDATE stack_labels SET title = NULL WHERE title IN (SELECT title FROM doomed_titles);
        """
    )
    pass_to_heirs(connection, gone="doomed")
    connection.execute(
        """
        DELETE FROM corrections WHERE target IN (SELECT key FROM doomed) OR id NOT IN (
            SELECT id FROM (SELECT id, unnest(keys) AS key FROM corrections)
            ANTI JOIN doomed USING (key)
        );
        """
    )


def _drop_derived_rows(connection: Connection, first_day: date) -> None:
    """Every derived row carries its day, so a table that is added later is covered too."""
    tables = connection.execute(
        """
        SELECT table_name FROM duckdb_columns()
        WHERE database_name = current_database() AND column_name = 'day'
            AND table_name NOT IN ('messages', 'conversation_days')
        """
    ).fetchall()
    for (table,) in tables:
        connection.execute(f"DELETE FROM {table} WHERE day >= ?", [first_day])
