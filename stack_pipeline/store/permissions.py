"""Makes Stacks' own files in a workspace private, and leaves the user's files alone.

New files are private from the start. This is for those of earlier versions, and for copies.
"""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.files import DRAFTS
from stack_pipeline.core.private import is_exposed, make_private, make_tree_private
from stack_pipeline.store import secrets
from stack_pipeline.store.own_files import files_with_chat_text
from stack_pipeline.store.workspace import Workspace

# Stacks owns these with all their contents. An import takes whatever is in the inbox.
_OWN_FILES = (
    *("stacks.duckdb", "stacks.duckdb.wal", "stacks.duckdb.wal.checkpoint", "stacks.duckdb.tmp"),
    *("stacks.duckdb.wal.recovery", "stacks.new", "stacks.new.wal", "rewriting.tmp"),
    *("stacks.turnstile", "writer.lock", "settings.lock", "delivery.lock", "claude-spend.lock"),
    *("settings.toml", "claude-spend.json", secrets.FOLDER, "inbox"),
)
_DAGSTER_FILES = ("dagster.yaml", "history", "schedules", "storage")


def make_workspace_private(workspace: Workspace) -> None:
    """Make Stacks' files private, and each folder too if it holds none of the user's files."""
    root, dagster = workspace.root, workspace.dagster_home
    ours = [root / name for name in _OWN_FILES]
    with suppress(OSError):  # another account's workspace, which we may only read
        if _may_expose_chat_files(workspace):
            _make_chat_files_private(workspace)
        if is_exposed(dagster) and (dagster / "dagster.yaml").exists():
            for name in _DAGSTER_FILES:
                make_tree_private(dagster / name)
            _make_private_if_all_ours(dagster, {dagster / name for name in _DAGSTER_FILES})
        for path in filter(is_exposed, ours):
            make_tree_private(path)
        for path in (workspace.database.path, workspace.settings_file):
            make_private(path.resolve())  # It may be a link to another disk.
        for name in ("imported", "failed"):  # The inbox may be a link to a folder of the user's.
            if is_exposed(workspace.inbox / name):
                make_tree_private(workspace.inbox / name)
        private = [folder for folder in _common_folders(workspace) if not is_exposed(folder)]
        _make_private_if_all_ours(root, {*ours, *private, workspace.key_file, workspace.sessions})


def check_owners(workspace: Workspace) -> None:
    """Raise if another account owns one of Stacks' files in a shared folder such as /tmp.

    That account could have planted settings or data there.
    """
    if sys.platform == "win32":
        return
    root = workspace.root
    if not is_exposed(root) or not (folder := root.stat()).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return
    for path in (*(root / name for name in _OWN_FILES), *_common_folders(workspace)):
        with suppress(OSError):
            if path.lstat().st_uid not in (os.geteuid(), folder.st_uid):
                raise InputError(
                    f"{path} belongs to another account, and others can write to {root}; "
                    "keep the workspace in a folder of your own"
                )


def _common_folders(workspace: Workspace) -> list[Path]:
    """Return the folders whose names are so common that the user may have made them."""
    return [workspace.cache, workspace.logs, workspace.digests, workspace.dagster_home]


def _may_expose_chat_files(workspace: Workspace) -> bool:
    """Check only a few files, as every command calls this and a cache can be very large."""
    folders = filter(is_exposed, (workspace.logs, workspace.digests))
    dated = (file for folder in folders for file in folder.glob("*????-??-??.*"))
    return is_exposed(workspace.database.path) or any(map(is_exposed, dated))


def _make_chat_files_private(workspace: Workspace) -> None:
    ours = set(map(make_private, files_with_chat_text(workspace)))
    for folder in (workspace.cache, workspace.logs, workspace.digests):
        if all(path in ours or path.is_dir() for path in folder.rglob("*")):
            make_tree_private(folder)


def _make_private_if_all_ours(folder: Path, ours: set[Path]) -> None:
    if not is_exposed(folder) or folder.stat().st_mode & stat.S_ISVTX:  # as /tmp has
        return
    if all(entry in ours or entry.match(DRAFTS) for entry in folder.iterdir()):
        make_private(folder)
