"""Opens Dagster's instance for a command, and spares its SQLite storage needless work."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import dagster as dg
from sqlalchemy import Engine, event


@contextmanager
def open_instance(home: Path) -> Iterator[dg.DagsterInstance]:
    """The instance that the folder's settings describe, for one thread."""
    with _files_kept_open(), dg.DagsterInstance.from_config(str(home)) as instance:
        yield instance


@contextmanager
def _files_kept_open() -> Iterator[None]:
    """Keep each of Dagster's SQLite files open, and let its commits not wait for the disk.

    Dagster connects anew for each event, and the last connection to close rewrites the whole log.
    In WAL mode a power cut can now lose the latest events, but cannot damage a file.
    """
    files: set[str] = set()

    def on_connect(connection: object, _record: object) -> None:
        if isinstance(connection, sqlite3.Connection):
            if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
                return
            connection.execute("PRAGMA synchronous = NORMAL")
            if (file := connection.execute("PRAGMA database_list").fetchone()[2]) not in files:
                files.add(file)
                idle = kept.enter_context(closing(sqlite3.connect(file, check_same_thread=False)))
                idle.execute("PRAGMA schema_version").fetchall()

    with ExitStack() as kept:
        event.listen(Engine, "connect", on_connect)
        kept.callback(event.remove, Engine, "connect", on_connect)
        yield
