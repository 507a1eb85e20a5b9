"""Removes from Dagster's history the chat text that earlier releases put there.

Its SQLite files are changed in place, under SQLite's own locks, so a daemon may be running.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from stack_pipeline.core.errors import StacksError

_REMOVED = "removed by `stacks forget`"
_LABELS = ("top titles", "busiest conversations")
_ERROR = "SerializableErrorInfo"  # Its message may quote a record.
_COLUMNS = {
    "event_logs": "event",
    "asset_keys": "last_materialization",
    "job_ticks": "tick_body",
    "bulk_actions": "body",
}
_TIMEOUT_SECONDS = 30


def scrub(home: Path) -> None:
    """Remove titles, conversation names and error messages. Runs and partitions stay."""
    places = ("history/runs.db", "history/runs/*.db", "schedules/schedules.db")
    for file in (file for place in places for file in home.glob(place)):
        try:
            with closing(sqlite3.connect(file, timeout=_TIMEOUT_SECONDS)) as connection:
                _scrub_file(connection)
        except sqlite3.Error as error:
            raise StacksError(
                f"{file}: {error}. Nothing is forgotten yet; stop the servers and try again. "
                "If the file is damaged, delete it: it holds no results"
            ) from error


def _scrub_file(connection: sqlite3.Connection) -> None:
    connection.create_function("scrubbed", 1, _scrubbed)
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    with connection:
        for table in tables & _COLUMNS.keys():
            column = _COLUMNS[table]
            is_suspect = " OR ".join(f"instr({column}, '{sign}')" for sign in (*_LABELS, _ERROR))
            sql = f"UPDATE {table} SET {column} = scrubbed({column}) WHERE {is_suspect}"
            connection.execute(sql)
    # The old text is still in free pages, and then in the write-ahead log.
    connection.execute("VACUUM")
    is_blocked, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_blocked:
        raise sqlite3.OperationalError("another program keeps reading it")


def _scrubbed(text: str) -> str:
    def cleared(value: dict[str, Any]) -> dict[str, Any]:
        if value.get("label") in _LABELS:
            value["entry_data"] = {"__class__": "TextMetadataEntryData", "text": _REMOVED}
        elif value.get("__class__") == _ERROR:
            value["message"] = _REMOVED
        elif value.get("__class__") == "UserFailureData":
            value["description"] = _REMOVED
        elif value.get("__class__") in ("EventLogEntry", "DagsterEvent") and _ERROR in text:
            value.update({n: _REMOVED for n in ("message", "user_message") if value.get(n)})
        return value

    return json.dumps(json.loads(text, object_hook=cleared))
