"""Keeps messages that are dated days ahead out of the archive, until their day comes.

They wait among the set-aside records, whole. An import takes them back in while it merges, so that
edits, deletions and corrected dates reach them as they reach any message.
"""

import json
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from stack_pipeline.store.db.database import Connection, column, insert, scalar

# No time zone is further ahead than this. Migration 007 has the same figure and the same record.
_DAYS_AHEAD = 2
_REASON = "it is dated in the future; an import brings it in once that day has come"
# For looking up what the user names.
MESSAGES_OR_WAITING = """(
    SELECT id, family, created_at, author, author_id, content, conversation_id, conversation_name
    FROM messages
    UNION ALL
    SELECT record ->> 'id', (record ->> 'family')::BIGINT, created_at, author, author_id,
        record ->> 'content', conversation_id, source
    FROM (FROM set_aside WHERE created_at IS NOT NULL)
) messages"""


def latest_accepted_day() -> date:
    """Return the last day for which the archive accepts messages."""
    return datetime.now(UTC).date() + timedelta(days=_DAYS_AHEAD)


def restore(connection: Connection) -> dict[int, date]:
    """Put the postponed messages back into `messages`, and return their days by key."""
    records = column(connection, "DELETE FROM set_aside WHERE created_at NOT NULL RETURNING record")
    zone = ZoneInfo(scalar(connection, "SELECT value FROM facts WHERE name = 'timezone'") or "UTC")
    # A migration may have added columns while the record waited.
    columns = connection.execute("FROM messages LIMIT 0").description
    rows = [{name: None for name, *_ in columns} | json.loads(record) for record in records]
    for row in rows:
        moment = datetime.fromisoformat(row["created_at"]).replace(tzinfo=UTC)
        row |= {"day": moment.astimezone(zone).date(), "arrival": None}
    insert(connection, "messages", rows)
    return {row["key"]: row["day"] for row in rows}


def postpone(connection: Connection, all_restored: bool = False) -> set[int]:
    """Set aside the messages dated too far ahead, and return their keys.

    `all_restored` also sets aside all that `restore` put back, for callers that do not import.
    """
    condition = f"day > DATE '{latest_accepted_day()}'" + " OR arrival IS NULL" * all_restored
    connection.execute(
        f"""
        INSERT INTO set_aside BY NAME
        SELECT key::VARCHAR AS hash, conversation_name AS source, 'id ' || id AS place,
            ? AS reason, to_json(messages) AS record, author, author_id, conversation_id, key,
            created_at
        FROM messages WHERE {condition} ORDER BY created_at, position
        """,
        [_REASON],
    )
    return set(column(connection, f"DELETE FROM messages WHERE {condition} RETURNING key"))
