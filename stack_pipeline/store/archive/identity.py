"""Defines how authors and conversations are identified, and applies the archive's time zone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from stack_pipeline.core.post import NAMED_BY_APP, NAMED_BY_GUESS
from stack_pipeline.store.archive import days
from stack_pipeline.store.db.database import Connection, column, insert, scalar, stored_time
from stack_pipeline.store.results import ledger

NAMED_BY_FILE = (
    f"regexp_full_match(conversation_id, '({NAMED_BY_APP}|{NAMED_BY_GUESS})[0-9a-f]{{24}}')"
)
APPS = "slack|discord|teams|gchat|mattermost|zulip|matrix|telegram|messenger|chatgpt|claude"
# A log is WhatsApp's or IRC's, and records are generic ones.
NAME_IN_APP = f"""(coalesce(
    nullif(regexp_extract(conversation_id, '^({APPS})-', 1), ''),
    if({NAMED_BY_FILE}, 'log', 'records')
) || ':' || lower(author))"""
# Who wrote a message: an account, or where the source has no ids, a name in one app.
WHO = f"coalesce('id:' || md5(author_id), {NAME_IN_APP})"
# The author id of a post that is known to be forgotten, though its author has a new name.
FORGOTTEN_AUTHOR = "(forgotten)"

CONVERSATION_HASH = "md5('conversation ' || conversation_id)"
_BLOCKED_HASHES = (
    CONVERSATION_HASH,
    f"md5('who ' || {WHO})",
    f"md5('name ' || {NAME_IN_APP})",  # with any id
    "if(author_id IS NULL, md5('no id ' || lower(author)), '')",  # in any app
    "md5('person ' || lower(author))",  # with any id and in any app, as formats 6 and 14 stored it
)
IS_FORGOTTEN = f"""(
    author_id IS NOT DISTINCT FROM '{FORGOTTEN_AUTHOR}'
    OR {" OR ".join(f"{one} IN (SELECT hash FROM forgotten)" for one in _BLOCKED_HASHES)}
)"""

Fingerprint = tuple[datetime, str, str]  # a message's time, and hashes of its author and its text


@dataclass(slots=True)
class KnownConversation:
    name: str
    fingerprints: set[Fingerprint] = field(default_factory=set)
    authors: dict[str, str] = field(default_factory=dict)  # by hash, unless they were forgotten
    forgotten: set[str] = field(default_factory=set)  # hashes of the names of forgotten people


def apply_timezone(connection: Connection, zone: ZoneInfo) -> None:
    """Give each message its local day again if the zone has changed. Call in a transaction."""
    if scalar(connection, "SELECT value FROM facts WHERE name = 'timezone'") == zone.key:
        return
    connection.execute("INSERT OR REPLACE INTO facts VALUES ('timezone', ?)", [zone.key])
    ledger.keep_first_day(connection)
    minutes = column(connection, "SELECT DISTINCT date_trunc('minute', created_at) FROM messages")
    moments = [minute.replace(tzinfo=UTC) for minute in minutes]
    local_days = [{"minute": m, "day": m.astimezone(zone).date()} for m in moments]
    connection.execute("CREATE OR REPLACE TEMP TABLE local_days (minute TIMESTAMP, day DATE)")
    insert(connection, "local_days", local_days)
    connection.execute(
        """
        UPDATE messages SET day = l.day FROM local_days l
        WHERE date_trunc('minute', created_at) = l.minute AND messages.day != l.day;
        DELETE FROM conversation_days;
        """
    )
    days.refresh(connection, {row["day"] for row in local_days})


def named_by_files(
    connection: Connection, first: datetime, last: datetime
) -> dict[str, KnownConversation]:
    """Return the conversations that only a file's name identifies, with this span's messages."""
    rows = connection.execute(
        f"""
        SELECT conversation_id, conversation_name, created_at, author, md5(author), md5(content),
            false
        FROM messages WHERE created_at BETWEEN $1 AND $2 AND {NAMED_BY_FILE} AND edited_at ISNULL
        UNION ALL
        SELECT conversation_id, '', created_at, NULL, author_hash, text_hash,
            md5('author ' || author_hash) IN (SELECT hash FROM forgotten)
        FROM past_texts WHERE created_at BETWEEN $1 AND $2 AND {NAMED_BY_FILE} AND text_hash NOTNULL
        """,
        [stored_time(first), stored_time(last)],
    )
    known: dict[str, KnownConversation] = {}
    while batch := rows.fetchmany(10_000):
        for conversation, name, created_at, author, author_hash, text_hash, is_gone in batch:
            one = known.setdefault(conversation, KnownConversation(name))
            one.fingerprints.add((created_at.replace(tzinfo=UTC), author_hash, text_hash))
            if author:
                one.authors[author_hash] = author
            if is_gone:
                one.forgotten.add(author_hash)
    return known


def load_lines(connection: Connection, table: str, file: Path, types: Mapping[str, str]) -> None:
    """Make a temporary table of a JSON lines file. `types` gives the columns of each type."""
    columns = {name: kind for kind, names in types.items() for name in names.split()}
    connection.execute(
        f"""
        CREATE TEMP TABLE {table} AS
        FROM read_json(?, format = 'newline_delimited', columns = {columns})
        """,
        [str(file)],
    )
