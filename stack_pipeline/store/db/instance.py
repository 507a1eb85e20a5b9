"""This process's DuckDB for a workspace, with the file attached only while it is in use.

Starting DuckDB takes ten times as long as attaching a file to it, and a run or a page opens the
file many times.
"""

import threading
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import duckdb

CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "900MB",
    # By default a new or rewritten file takes the newest format, which an older DuckDB cannot read.
    "storage_compatibility_version": "v2.0.0",
}
_HELD_ELSEWHERE = ("set lock", "already open", "another process", "handle conflict")


class Instance:
    """Threads that read share one attachment. A thread that writes has it alone."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._guard = threading.Lock()
        self._root: duckdb.DuckDBPyConnection | None = None
        self._users = 0
        self._read_only = True

    def try_open(self, read_only: bool) -> duckdb.DuckDBPyConnection | None:
        """A connection to give back to `close`, or None while someone else holds the file."""
        with self._guard:
            if self._users and not (read_only and self._read_only):
                return None
            if self._root is None:
                self._root = duckdb.connect(config=CONFIG | {"temp_directory": f"{self._path}.tmp"})
            if not self._users and not self._attach(self._root, read_only):
                return None
            self._users, self._read_only = self._users + 1, read_only
            return self._root.cursor().execute("USE workspace")

    def close(self, connection: duckdb.DuckDBPyConnection) -> None:
        with self._guard:
            self._users -= 1
            connection.close()
            if self._users or self._root is None:
                return
            # Until it has detached well, it counts as spoilt, as it is after a full disk.
            root, self._root = self._root, None
            try:
                root.execute("DETACH workspace")
                self._root = root
            finally:
                if self._root is None:
                    root.close()

    def _attach(self, root: duckdb.DuckDBPyConnection, read_only: bool) -> bool:
        path = str(self._path).replace("'", "''")
        try:
            root.execute(f"ATTACH '{path}' AS workspace (TYPE duckdb, READ_ONLY {read_only})")
        except (duckdb.IOException, duckdb.BinderException) as error:
            if any(sign in str(error) for sign in _HELD_ELSEWHERE):
                return False
            raise
        return True


# The system's file locks belong to a process, so two instances in one would undo each other's.
_instances: WeakValueDictionary[Path, Instance] = WeakValueDictionary()
_instances_guard = threading.Lock()


def instance_for(path: Path) -> Instance:
    with _instances_guard:
        return _instances.setdefault(path, Instance(path))
