"""Erases messages and their results, and keeps hashes by which later imports skip them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from stack_pipeline.core.ids import message_key
from stack_pipeline.core.post import ATTACHMENT
from stack_pipeline.store.archive import days, deliberations, postponing
from stack_pipeline.store.archive.authors import ACCOUNT, UNATTRIBUTED
from stack_pipeline.store.archive.corrections import reanchor_corrections
from stack_pipeline.store.archive.identity import (
    CONVERSATION_HASH,
    IS_FORGOTTEN,
    NAME_IN_APP,
    NAMED_BY_FILE,
    WHO,
    load_lines,
)
from stack_pipeline.store.archive.postponing import MESSAGES_OR_WAITING
from stack_pipeline.store.db.database import Connection, Row, among, column, scalar, select
from stack_pipeline.store.merge.joining.chats import DISTINCTIVE_LENGTH
from stack_pipeline.store.merge.joining.joining import join_posts
from stack_pipeline.store.merge.merging import POST_COLUMNS
from stack_pipeline.store.readers import people
from stack_pipeline.store.results import ledger
from stack_pipeline.store.results.encodings import delete_unused_encodings

_MIN_DISTINCTIVE_LENGTH = 12  # A shorter text, such as "ok", is in other people's records too.
_MIN_DISTINCTIVE_ID = 6  # A shorter one may be any number in a record.
_PEOPLE = "(SELECT lower(unnest($people::VARCHAR[])))"
_IS_SUBJECT = {
    "message": "id = $name AND conversation_id = $conversation",
    "person": f"{WHO} IN {_PEOPLE}",
    "conversation": "conversation_id = $conversation",
    "deleted": "false",
}
_MENTIONS_PERSON = r"""EXISTS (
    FROM person_names n
    WHERE NOT is_shared AND regexp_matches({}, '(?i)(^|\PL)' || regexp_escape(n.name) || '(\PL|$)')
)"""
_NOT_FORGOTTEN = "key NOT IN (SELECT key FROM past_texts WHERE fate = 'forgotten')"
_DELETED = f"past_texts ANTI JOIN messages USING (key) WHERE {_NOT_FORGOTTEN}"


@dataclass(frozen=True)
class Subject:
    kind: Literal["message", "person", "conversation", "deleted"]
    name: str  # a message's id, or the name of a person or a conversation
    conversation_id: str = ""
    past: frozenset[int] = frozenset()  # messages whose text the source deleted or replaced
    people: tuple[str, ...] = ()  # of a person: the `Author.who` of each account or name
    other_names: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what the user should know before agreeing


def conversations_called(connection: Connection, name: str) -> list[Row]:
    """Return the conversation with this id, or else those with this name."""
    sql = f"""
        SELECT conversation_id AS id, max(conversation_name) AS name FROM {MESSAGES_OR_WAITING}
        WHERE conversation_id = $1 OR lower(ltrim(conversation_name, '#')) = lower(ltrim($1, '#'))
        GROUP BY 1 ORDER BY 1
    """
    found = select(connection, sql, [name])
    return [row for row in found if row["id"] == name] or found


def conversations_holding(connection: Connection, message_id: str) -> list[Row]:
    """Return the conversations that have a message with this id."""
    sql = f"""
        SELECT conversation_id AS id, max(conversation_name) AS name FROM (
            SELECT conversation_id, conversation_name FROM {MESSAGES_OR_WAITING} WHERE id = $1
            UNION ALL SELECT conversation_id, source FROM set_aside
            WHERE key IS NOT NULL AND place = 'id ' || $1
        ) GROUP BY 1 ORDER BY 1
    """
    return select(connection, sql, [message_id])


def deleted_with_id(connection: Connection, message_id: str, conversations: list[str]) -> set[int]:
    """Return the keys of deleted messages with this id, in these conversations or in any."""
    # Format 6 kept no hash of the id, only that of the id with its conversation.
    known = column(connection, "SELECT DISTINCT conversation_id FROM conversation_days")
    keys = [message_key(one, message_id) for one in conversations or known]
    matches = f"{among('key', keys)} OR {among('family', keys)} OR id_hash = md5(?)"
    sql = f"SELECT key FROM {_DELETED} AND ({matches})"
    return _keys(connection, sql, None if conversations else message_id)


def deleted_or_edited(connection: Connection) -> set[int]:
    return _keys(connection, f"SELECT key FROM past_texts WHERE {_NOT_FORGOTTEN}")


def count(connection: Connection, subject: Subject) -> int:
    sql = f"SELECT count(*) {_messages_of(subject)}"
    return int(scalar(connection, sql, _values(subject))) + len(subject.past)


def distinctive_texts(connection: Connection, subject: Subject) -> list[str]:
    """Return the subject's texts that are long enough to search for, and nobody else's."""
    sql = f"""
        SELECT content {_messages_of(subject)} AND length(content) >= {_MIN_DISTINCTIVE_LENGTH}
        EXCEPT SELECT content FROM messages WHERE NOT ({_IS_SUBJECT[subject.kind]})
    """
    return column(connection, sql, _values(subject))


def parts_holding(connection: Connection, subject: Subject, posts_file: Path) -> list[int]:
    """Return the parts of a spool that hold the subject, or anything forgotten before."""
    load_lines(connection, "posts", posts_file, POST_COLUMNS)
    join_posts(connection)
    sql = f"""
        SELECT DISTINCT part FROM posts
        WHERE {_IS_SUBJECT[subject.kind]} OR {IS_FORGOTTEN}
            OR (family, author) IN (SELECT (family, author) {_messages_of(subject)})
            OR (family, content) IN (SELECT (family, content) {_messages_of(subject)})
            -- An earlier reader may have stored them under other ids, or without their words.
            OR length(content) >= {DISTINCTIVE_LENGTH}
                AND (created_at, content) IN (SELECT (created_at, content) {_messages_of(subject)})
            OR conversation_id ^@ 'teams-'
                AND (created_at, author) IN (SELECT (created_at, author) {_messages_of(subject)})
            OR (family, md5(content)) IN (
                SELECT (family, text_hash) FROM past_texts
                WHERE fate = 'forgotten' OR {among("key", subject.past)}
            )
    """
    return column(connection, sql, _values(subject))


def erase(connection: Connection, subject: Subject, results: Iterable[str]) -> None:
    """Erase the subject, and the rows of the `results` tables from the first affected day on."""
    postponing.restore(connection)
    connection.execute(
        f"CREATE TEMP TABLE erased AS FROM messages WHERE {_IS_SUBJECT[subject.kind]}",
        _values(subject),
    )
    _collect_names(connection, subject)
    _store_tombstones(connection, subject)
    _erase_set_aside(connection, subject)
    _erase_from_corrections(connection, subject)
    deliberations.forget(connection, _keys(connection, "SELECT key FROM erased") | subject.past)
    for name in column(connection, "SELECT name FROM person_names WHERE NOT is_shared"):
        people.forget(connection, name)
    first_day = _first_day(connection, subject)
    for table in results:
        connection.execute(f"DELETE FROM {table} WHERE day >= ?", [first_day])
    connection.execute(
        """
        DELETE FROM messages WHERE key IN (SELECT key FROM erased);
        UPDATE runs SET error = 'removed by `stacks forget`' WHERE error IS NOT NULL;
        UPDATE syncs SET error = 'removed by `stacks forget`' WHERE error IS NOT NULL;
        """
    )
    postponing.postpone(connection, all_restored=True)
    delete_unused_encodings(connection)
    days.refresh(connection, column(connection, "SELECT DISTINCT day FROM erased"))


def _keys(connection: Connection, sql: str, *values: object) -> set[int]:
    return set(column(connection, sql, list(values)))


def _first_day(connection: Connection, subject: Subject) -> date:
    """Return the first day whose results may hold the subject or a deleted message."""
    # A message's rows lie on another day if the time zone has changed since the last run.
    sql = """
        SELECT min(day) FROM (
            SELECT day FROM erased
            UNION ALL SELECT day FROM raw_messages
                WHERE key IN (SELECT key FROM erased) OR key NOT IN (SELECT key FROM messages)
        )
    """
    first: date = scalar(connection, sql) or date.max
    # A run that has begun to redo the days after a change has not yet reached all their rows.
    return min(first, _first_outdated_day(connection) if subject.past else date.max)


def _first_outdated_day(connection: Connection) -> date:
    now = {entry.day: entry.input for entry in ledger.archive_days(connection)}
    done = ledger.entries(connection).items()
    return min((day for (_, day), (made, _) in done if made != now.get(day)), default=date.max)


def _messages_of(subject: Subject) -> str:
    return f"FROM {MESSAGES_OR_WAITING} WHERE {_IS_SUBJECT[subject.kind]}"


def _values(subject: Subject) -> dict[str, object]:
    values: dict[str, object] = {"name": subject.name, "conversation": subject.conversation_id}
    values |= {"people": list(subject.people)}
    return {
        name: value for name, value in values.items() if f"${name}" in _IS_SUBJECT[subject.kind]
    }


def _collect_names(connection: Connection, subject: Subject) -> None:
    """Fill `person_names`. A name that a remaining author shares identifies nobody."""
    connection.execute(
        """
        CREATE TEMP TABLE person_names AS
        SELECT name, lower(name) IN (
            SELECT lower(author) FROM messages ANTI JOIN erased USING (key)
        ) AS is_shared
        FROM unnest(?::VARCHAR[]) t(name)
        """,
        [[subject.name, *subject.other_names] if subject.kind == "person" else []],
    )


def _store_tombstones(connection: Connection, subject: Subject) -> None:
    """Store the hashes by which later imports skip the subject."""
    # Each message has its own, which also catches it in a renamed file, or by its id alone.
    connection.execute(
        f"""
        INSERT INTO past_texts BY NAME
        SELECT family, key, created_at, md5(author) AS author_hash, 'forgotten' AS fate,
            if({NAMED_BY_FILE}, conversation_id, NULL) AS conversation_id,
            {CONVERSATION_HASH} AS conversation_hash,
            unnest(if(
                edited_at IS NOT NULL OR starts_with(content, '{ATTACHMENT}'),
                [md5(content), NULL], [md5(content)]
            )) AS text_hash
        FROM erased
        """
    )
    # Deleted texts may be those of edited messages, which stay. No deletion is undone after this.
    change = "is_inferred = false" if subject.kind == "deleted" else "fate = 'forgotten'"
    connection.execute(f"UPDATE past_texts SET {change} WHERE {among('key', subject.past)}")
    if subject.kind == "person":
        _block_people(connection, subject)
    elif subject.kind == "conversation":
        sql = f"INSERT INTO forgotten SELECT {CONVERSATION_HASH} FROM (SELECT ? AS conversation_id)"
        connection.execute(sql, [subject.conversation_id])


def _block_people(connection: Connection, subject: Subject) -> None:
    """Store the hashes that `IS_FORGOTTEN` looks for, unless they match someone who stays."""
    connection.execute(
        f"""
        INSERT INTO forgotten
        SELECT md5('who ' || who) FROM {_PEOPLE} t(who)
        -- An app may have ids in one format and not in another, or gain them at the next import.
        UNION SELECT md5(if(author_id IS NULL, 'name ', 'who ') || {NAME_IN_APP}) FROM erased
        WHERE {NAME_IN_APP} NOT IN (SELECT {NAME_IN_APP} FROM messages ANTI JOIN erased USING (key))
        UNION SELECT md5('no id ' || lower(name)) FROM person_names
        WHERE NOT is_shared AND NOT $has_account
        -- By this a contact is known again under another name.
        UNION SELECT md5('author ' || md5(author)) FROM erased WHERE {NAMED_BY_FILE}
        """,
        _values(subject) | {"has_account": any(who.startswith(ACCOUNT) for who in subject.people)},
    )


def _erase_set_aside(connection: Connection, subject: Subject) -> None:
    connection.execute(
        f"""
        CREATE TEMP TABLE erased_records AS
        SELECT hash FROM set_aside s WHERE {IS_FORGOTTEN}
            OR {_MENTIONS_PERSON.format("s.record")}
            OR author_id IS NULL AND '{UNATTRIBUTED}' || lower(author) IN {_PEOPLE}
            OR $kind = 'person' AND EXISTS (  -- The record holds their id as the app writes it.
                FROM (SELECT DISTINCT author, split_part(author_id, '-', -1) AS own FROM erased) d
                WHERE (d.author = s.author OR length(own) >= {_MIN_DISTINCTIVE_ID})
                    AND regexp_matches(s.record, '\\b' || regexp_escape(own) || '\\b')
            )
            OR $kind = 'message' AND key IS NOT NULL  -- an edit that waits for its message
                AND place = 'id ' || $name AND conversation_id = $conversation
            OR $kind = 'message' AND EXISTS (
                FROM erased WHERE length(content) >= {_MIN_DISTINCTIVE_LENGTH} AND (
                    contains(s.record, content)
                    OR contains(s.record, trim(to_json(content)::VARCHAR, '"'))
                )
            )
        """,
        {
            "kind": subject.kind,
            "name": subject.name,
            "conversation": subject.conversation_id,
            "people": list(subject.people),
        },
    )
    connection.execute(
        """
        INSERT INTO forgotten FROM erased_records;
        DELETE FROM set_aside WHERE hash IN (FROM erased_records);
        """
    )


def _erase_from_corrections(connection: Connection, subject: Subject) -> None:
    """Delete titles that may repeat the subject, and reanchor the other corrections."""
    past = () if subject.kind == "deleted" else subject.past  # An edit removes no title.
    connection.execute(
        f"""
        CREATE TEMP TABLE affected_keys AS
        SELECT key FROM erased UNION SELECT key FROM placements WHERE {among("key", past)};
        CREATE TEMP TABLE erased_titles AS
        SELECT id, title FROM corrections c LEFT JOIN placements p ON p.key = c.keys[1]
        WHERE title IS NOT NULL AND (
            keys[1] IN (SELECT key FROM affected_keys)
            OR stack_id IN (SELECT stack_id FROM placements SEMI JOIN affected_keys USING (key))
            OR title IN (
                SELECT title FROM stack_labels JOIN placements USING (stack_id)
                SEMI JOIN affected_keys USING (key)
            )
            OR {_MENTIONS_PERSON.format("c.title")}
        )
        """
    )
    connection.execute(
        """
        DELETE FROM corrections WHERE id IN (SELECT id FROM erased_titles);
        UPDATE stack_labels SET title = NULL WHERE title IN (SELECT title FROM erased_titles);
        """
    )
    reanchor_corrections(connection)  # from those deleted at the source, whose rows go too
    reanchor_corrections(connection, gone="erased")
    connection.execute(
        """
        DELETE FROM corrections WHERE target IN (SELECT key FROM erased) OR id NOT IN (
            SELECT id FROM (SELECT id, unnest(keys) AS key FROM corrections)
            ANTI JOIN erased USING (key)
        );
        """
    )
