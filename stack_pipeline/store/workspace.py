"""A workspace: the folder that holds one archive, its settings and its results."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from stack_pipeline.core.errors import BusyError, InputError
from stack_pipeline.core.files import replace_text
from stack_pipeline.core.private import owner_only
from stack_pipeline.core.settings import Settings, parse_settings
from stack_pipeline.store.db.database import Database
from stack_pipeline.store.secrets import FOLDER, Secrets

_SETTINGS_WAIT_SECONDS = 30


class Workspace:
    """The first thing stored makes its folder. Opening one upgrades it and makes it private."""

    def __init__(self, root: Path | None = None) -> None:
        from stack_pipeline.store import permissions, upgrading  # Late, as they import this module.

        self.root = (root or default_root()).expanduser().resolve()
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root}: a workspace must be a folder")
        if "?" in str(self.root):
            raise InputError(f"{self.root}: DuckDB cannot write to a path that has a ? in it")
        self.settings_file = self.root / "settings.toml"
        self.inbox = self.root / "inbox"
        self.dagster_home = self.root / "dagster"
        self.daemon_folder = self.dagster_home / "daemon"
        self.daemon_log = self.daemon_folder / "daemon.log"
        self.key_file = self.root / "owner.key"
        self.sessions = self.root / "stacks.sessions"
        self.secrets_folder = self.root / FOLDER
        self.secrets = Secrets(self.root)
        # Text from messages goes in these three. `own_files.py` knows it from the user's files.
        self.cache = self.root / "cache"
        self.logs = self.root / "logs"
        self.digests = self.root / "digests"
        self.database = Database(self.root / "stacks.duckdb")
        self._lock = FileLock(self.root / "writer.lock", mode=0o600)
        self._settings_lock = FileLock(self.root / "settings.lock", mode=0o600)
        self._changes: Mapping[str, object] = {}
        permissions.check_owners(self)
        stored = upgrading.upgrade_settings(self, self._read_settings())
        self.settings: Settings = parse_settings(stored, str(self.settings_file))
        if self.database.path.exists():  # Otherwise nothing here is known to be ours.
            permissions.make_workspace_private(self)

    def create(self) -> None:
        from stack_pipeline.store import permissions

        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.inbox.mkdir(mode=0o700, exist_ok=True)
        permissions.make_workspace_private(self)

    def change_settings(self, changes: Mapping[str, object]) -> None:
        """Apply values by dotted name, in memory until `save_settings`. None restores a default."""
        changes = {**self._changes, **changes}
        self.settings = parse_settings(self._changed_settings(changes), "bad setting")
        self._changes = changes

    def save_settings(self) -> None:
        """Store the changes and the secrets pasted for them. Delete the secrets that they drop."""
        with self.configuring() if self._changes else nullcontext():
            before, values = self._read_settings(), self._changed_settings(self._changes)
            self.secrets.save(values)
            if values != before:
                replace_text(self.settings_file, tomli_w.dumps(values))
                self.secrets.delete_unused(before, values)
        self._changes = {}

    @contextmanager
    def configuring(self) -> Iterator[None]:
        """Hold the lock for changing the settings, which waits for no run.

        That is enough for a setting that no analysis reads. Any other needs `writing` too.
        """
        self.create()
        try:
            held = self._settings_lock.acquire(timeout=_SETTINGS_WAIT_SECONDS)
        except Timeout:
            raise BusyError(f"another process is changing {self.settings_file}") from None
        with held:
            if self._settings_lock.lock_counter == 1:
                self.change_settings({})  # Another process may have changed them meanwhile.
            yield

    @contextmanager
    def writing(self, wait_seconds: float = 1) -> Iterator[None]:
        """Hold the lock that imports, runs and corrections share. A thread may nest this."""
        self.create()
        try:
            self._lock.acquire(timeout=wait_seconds)
        except Timeout:
            raise BusyError(
                f"another run or import is going in {self.root}; "
                "see `stacks status`, and try again when it has finished"
            ) from None
        try:
            if self._lock.lock_counter == 1:
                self.change_settings({})  # Another process may have changed them meanwhile.
            yield
        finally:
            self._lock.release()

    def is_being_written(self) -> bool:
        """Return whether a live process holds the lock. The system frees that of a dead one."""
        if self._lock.is_locked:
            return True
        if not self.root.exists():
            return False
        try:
            with owner_only(), FileLock(self._lock.lock_file, timeout=0.05, poll_interval=0.01):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only workspace
            return False

    def _changed_settings(self, changes: Mapping[str, object]) -> dict[str, Any]:
        values = self._read_settings()
        for name, value in changes.items():
            *sections, last = name.split(".")
            table = values
            for section in sections:
                table = table.setdefault(section, {})
                if not isinstance(table, dict):
                    raise InputError(f"there is no setting {name}")
            if value is None:
                table.pop(last, None)
            else:
                table[last] = value
        return values

    def _read_settings(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.settings_file.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return {}
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self.settings_file}: not valid TOML: {error}") from None


def default_root() -> Path:
    if chosen := os.environ.get("STACKS_WORKSPACE"):
        return Path(chosen)
    if Path("workspace.yaml").is_file() and Path("stack_pipeline").is_dir():
        return Path("data/workspace")
    return user_data_path("stacks", appauthor=False)
