"""Short, queued connections to a workspace's DuckDB file.

Between processes a writer shuts out everyone and a reader shuts out writers. So everyone passes a
turnstile: a reader holds it only while opening the file, and a writer from before it waits for the
readers to leave until it has finished. Neither can starve the other.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from filelock import FileLock, Timeout
from pydantic_core import to_json

from stack_pipeline.core.errors import BusyError, StacksError
from stack_pipeline.core.private import owner_only
from stack_pipeline.store.db import schema
from stack_pipeline.store.db.instance import CONFIG, instance_for

Connection = duckdb.DuckDBPyConnection
Row = dict[str, Any]

PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.005
_ROWS_PER_INSERT = 4096


class Database:
    """Keep each block short, and never nest a write inside another block."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._instance = instance_for(path)
        self._is_current = False

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A read-only connection. A workspace that holds nothing yet reads as empty."""
        if not self.path.exists():
            with _empty_database(len(schema.MIGRATIONS)).cursor() as empty:
                yield empty
            return
        self._upgrade()
        with self._reader() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, committed if the block ends well."""
        with self.exclusive() as connection:
            connection.begin()
            yield connection
            connection.commit()

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """The only connection to the file, with no transaction begun."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # DuckDB makes its log and its spill files when it likes, and takes no mode for them.
        with owner_only(), self._explained(), self._turnstile():
            if not self.path.exists():
                self._create()
            with self._open(read_only=False) as connection:
                if not self._is_current:
                    schema.migrate(connection, self.path)
                    self._is_current = True
                yield connection

    @contextmanager
    def _reader(self) -> Iterator[Connection]:
        with owner_only(), self._explained(), ExitStack() as opened:
            with ExitStack() as queue:
                with suppress(OSError):  # A read-only folder has no writer to queue behind.
                    queue.enter_context(self._turnstile())
                connection = opened.enter_context(self._open(read_only=True))
            yield connection

    def _upgrade(self) -> None:
        if self._is_current:
            return
        with self._reader() as connection:
            self._is_current = schema.is_current(connection, self.path)
        if not self._is_current:
            with self.exclusive():
                pass

    def _create(self) -> None:
        # Made aside, because a process killed halfway would leave a file that nothing can open.
        draft = self.path.with_suffix(".new")
        for leftover in (draft, draft.with_suffix(".new.wal")):
            leftover.unlink(missing_ok=True)
        with duckdb.connect(draft, config=CONFIG) as connection:
            schema.migrate(connection, self.path)
            connection.checkpoint()
        draft.replace(self.path)

    @contextmanager
    def _turnstile(self) -> Iterator[None]:
        lock = FileLock(self.path.with_suffix(".turnstile"))
        try:
            lock.acquire(timeout=PATIENCE_SECONDS, poll_interval=_POLL_SECONDS)
        except Timeout:
            raise self._busy() from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _open(self, read_only: bool) -> Iterator[Connection]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (connection := self._instance.try_open(read_only)) is None:
            if time.monotonic() > deadline:
                raise self._busy()
            time.sleep(_POLL_SECONDS)
        try:
            yield connection
        finally:
            self._instance.close(connection)

    def _busy(self) -> BusyError:
        return BusyError(f"{self.path} is held open by another program; close it and try again")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            # The system's own words, such as a full disk's, end what DuckDB says.
            system = re.search(r'(?s).*": ([A-Z][\w /-]+)', str(error))
            cause = system[1] if system else str(error).splitlines()[0]
            raise StacksError(f"{self.path}: {cause}") from error


@cache
def _empty_database(version: int) -> Connection:
    """Return one in memory, for all readers. Migrating it takes a tenth of a second."""
    empty = duckdb.connect(config=CONFIG)
    schema.migrate(empty, Path(f"empty database of format {version}"))
    return empty


def select(connection: Connection, sql: str, parameters: object = None) -> list[Row]:
    """Rows by column name, with times in UTC."""
    cursor = connection.execute(sql, parameters)
    names = [name for name, *_ in cursor.description]
    times = [name for name, kind, *_ in cursor.description if str(kind) == "TIMESTAMP"]
    rows = [dict(zip(names, values, strict=True)) for values in cursor.fetchall()]
    for name in times:
        for row in rows:
            if row[name] is not None:
                row[name] = row[name].replace(tzinfo=UTC)
    return rows


def scalar(connection: Connection, sql: str, parameters: object = None) -> Any:
    row = connection.execute(sql, parameters).fetchone()
    return row[0] if row else None


def column(connection: Connection, sql: str, parameters: object = None) -> list[Any]:
    """The first value of each row."""
    return [row[0] for row in connection.execute(sql, parameters).fetchall()]


def among(name: str, values: Iterable[int] | Iterable[date]) -> str:
    """A condition on keys or days. Written out, they bind faster and prune row groups."""
    distinct: set[int | date] = set(values)
    if days := [f"DATE '{value.isoformat()}'" for value in distinct if isinstance(value, date)]:
        return f"{name} IN ({', '.join(days)})"
    # As one literal, thousands of keys cost the parser and the optimizer nothing.
    keys = ",".join(f"{value:d}" for value in distinct)
    return f"{name} IN (SELECT unnest('[{keys}]'::BIGINT[]))" if keys else "false"


def column_types(connection: Connection, table: str) -> list[tuple[str, str]]:
    """The name and the SQL type of each of the table's columns, in order."""
    return [(row[0], row[1]) for row in connection.execute(f"DESCRIBE {table}").fetchall()]


def insert(connection: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Add rows by column name.

    Each column goes as one JSON text. That is as fast as a data frame, and needs no pandas, which
    takes longer to import than a day's rows take to write.
    """
    if not rows:
        return
    types = dict(column_types(connection, table))
    types = {name: types[name] for name in rows[0]}
    columns = ", ".join(
        f'unhex(unnest(?::JSON::VARCHAR[])) AS "{name}"'
        if kind == "BLOB"
        else f'unnest(?::JSON::{kind}[]) AS "{name}"'
        for name, kind in types.items()
    )
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        part = rows[start : start + _ROWS_PER_INSERT]
        values = [_column_json([row[name] for row in part], kind) for name, kind in types.items()]
        connection.execute(f"INSERT INTO {table} BY NAME SELECT {columns}", values)


def stored_time(moment: datetime) -> datetime:
    """A time as the database holds it. Use it for every time that is a query's parameter."""
    return moment.astimezone(UTC).replace(tzinfo=None)


def _column_json(values: list[Any], kind: str) -> str:
    if kind == "TIMESTAMP":
        values = [
            stored_time(one) if isinstance(one, datetime) and one.tzinfo else one for one in values
        ]
    return to_json(values, bytes_mode="hex").decode()
