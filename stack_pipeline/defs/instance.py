"""Opens Dagster's instance for a command, and spares its SQLite storage needless work."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import dagster as dg
from dagster._core.storage.event_log import SqliteEventLogStorage
from sqlalchemy import Connection, Engine, event

Connect = Callable[..., AbstractContextManager[Connection]]


@contextmanager
def open_instance(home: Path) -> Iterator[dg.DagsterInstance]:
    """The instance that the folder's settings describe, for one thread."""
    with _files_kept_open(), dg.DagsterInstance.from_config(str(home)) as instance:
        if isinstance(log := instance.event_log_storage, SqliteEventLogStorage):
            for method in ("run_connection", "index_connection"):
                setattr(log, method, _reusing_engines(getattr(log, method)))
            # These ask about the schema before each query, and only a migration changes that.
            for method in ("has_secondary_index", "has_asset_key_col"):
                setattr(log, method, cache(getattr(log, method)))
        yield instance


def _reusing_engines(connect: Connect) -> Connect:
    """Like `connect`, with one SQLAlchemy engine for each file.

    Dagster makes an engine for each query, so that it compiles the same statements again and again.
    """

    @cache
    def engine_for(*args: object, **kwargs: object) -> Engine:
        with connect(*args, **kwargs) as connection:
            return connection.engine

    return lambda *args, **kwargs: engine_for(*args, **kwargs).begin()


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
