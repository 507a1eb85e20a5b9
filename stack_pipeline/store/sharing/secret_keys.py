"""Records which messages hold a secret, so that no reader has to scan the archive for them."""

from collections import defaultdict
from datetime import date

from stack_pipeline.store.db.database import Connection, Database, among, column, insert, scalar
from stack_pipeline.text.masking import find_secrets, rules_version

_ROWS_AT_ONCE = 10_000
_Part = tuple[date, str]  # one day of one conversation


def secret_keys(connection: Connection) -> set[int]:
    """Return the keys of all messages with a secret. Days that are not recorded yet are scanned."""
    noted = f"SELECT unnest(secret_keys) FROM conversation_days WHERE {_is_scanned(connection)}"
    found = _scan(connection, _unscanned_days(connection))
    return {*column(connection, noted), *(key for keys in found.values() for key in keys)}


def note_secret_keys(database: Database) -> None:
    """Scan the changed days and record the result. The caller holds the writer's lock."""
    with database.read() as connection:
        if not (days := _unscanned_days(connection)):
            return
        found = _scan(connection, days)
    rows = [{"day": day, "conversation_id": id_, "keys": own} for (day, id_), own in found.items()]
    with database.write() as connection:
        connection.execute(
            "CREATE TEMP TABLE found (day DATE, conversation_id VARCHAR, keys BIGINT[])"
        )
        insert(connection, "found", rows)
        connection.execute(
            f"""
            UPDATE conversation_days d SET secret_keys = coalesce((
                SELECT keys FROM found f
                WHERE (f.day, f.conversation_id) = (d.day, d.conversation_id)
            ), []) WHERE {among("day", days)}
            """
        )
        sql = "INSERT OR REPLACE INTO facts VALUES ('secret_rules', ?)"
        connection.execute(sql, [rules_version()])


def _is_scanned(connection: Connection) -> str:
    """Return an SQL condition for the `conversation_days` that the current rules have scanned."""
    rules = scalar(connection, "SELECT value FROM facts WHERE name = 'secret_rules'")
    return "secret_keys IS NOT NULL" if rules == rules_version() else "false"


def _unscanned_days(connection: Connection) -> list[date]:
    sql = f"SELECT DISTINCT day FROM conversation_days WHERE NOT ({_is_scanned(connection)})"
    return column(connection, sql)


def _scan(connection: Connection, days: list[date]) -> dict[_Part, list[int]]:
    found = defaultdict(list)
    rows = connection.execute(
        "SELECT day, conversation_id, key, content, thread_title FROM messages "
        f"WHERE {among('day', days)}"
    )
    while batch := rows.fetchmany(_ROWS_AT_ONCE):
        for day, conversation, key, content, title in batch:
            if find_secrets(content) or (title and find_secrets(title)):
                found[day, conversation].append(key)
    return found
