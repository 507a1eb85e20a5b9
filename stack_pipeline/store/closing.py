"""Closes what Stacks keeps in a workspace to other accounts, and leaves the user's files alone.

New files are private from the start. This is for those of earlier versions, and of copies.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.files import DRAFTS
from stack_pipeline.core.private import close, close_tree, is_open
from stack_pipeline.store.own_files import files_with_chat_text
from stack_pipeline.store.workspace import Workspace

# These are ours with all that they hold. An import takes whatever is in the inbox.
_OURS = (
    *("stacks.duckdb", "stacks.duckdb.wal", "stacks.duckdb.wal.checkpoint", "stacks.duckdb.tmp"),
    *("stacks.duckdb.wal.recovery", "stacks.new", "stacks.new.wal", "rewriting.tmp"),
    *("stacks.turnstile", "writer.lock", "delivery.lock", "claude-spend.lock"),
    *("settings.toml", "claude-spend.json", "webhook_url.secret", "inbox"),
)
_DAGSTERS = ("dagster.yaml", "history", "schedules", "storage")


def close_workspace(workspace: Workspace) -> None:
    """A folder that may be the user's is closed only if it holds nothing of theirs."""
    root, dagster = workspace.root, workspace.dagster_home
    ours = [root / name for name in _OURS]
    with suppress(OSError):  # another account's workspace, which we may only read
        if _may_have_open_chat_files(workspace):
            _close_chat_files(workspace)
        if is_open(dagster) and (dagster / "dagster.yaml").exists():
            for name in _DAGSTERS:
                close_tree(dagster / name)
            _close_if_only(dagster, {dagster / name for name in _DAGSTERS})
        for path in filter(is_open, ours):
            close_tree(path)
        for path in (workspace.database.path, workspace.settings_file):
            close(path.resolve())  # It may be a link to another disk.
        for name in ("imported", "failed"):  # The inbox may be a link to a folder of the user's.
            if is_open(workspace.inbox / name):
                close_tree(workspace.inbox / name)
        closed = [folder for folder in _maybe_ours(workspace) if not is_open(folder)]
        _close_if_only(root, {*ours, *closed, workspace.key_file, workspace.sessions})


def refuse_strangers(workspace: Workspace) -> None:
    """In a folder like /tmp, another account could lay out settings or files for us to use."""
    root = workspace.root
    if not is_open(root) or not (folder := root.stat()).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return
    for path in (*(root / name for name in _OURS), *_maybe_ours(workspace)):
        with suppress(OSError):
            if path.lstat().st_uid not in (os.geteuid(), folder.st_uid):
                raise InputError(
                    f"{path} belongs to another account, and others can write to {root}; "
                    "keep the workspace in a folder of your own"
                )


def _maybe_ours(workspace: Workspace) -> list[Path]:
    """Folders with names so common that the user may have had them first."""
    return [workspace.cache, workspace.logs, workspace.digests, workspace.dagster_home]


def _may_have_open_chat_files(workspace: Workspace) -> bool:
    """Quick, as every command asks, and a cache can hold very many files."""
    folders = filter(is_open, (workspace.logs, workspace.digests))
    dated = (file for folder in folders for file in folder.glob("*????-??-??.*"))
    return is_open(workspace.database.path) or any(map(is_open, dated))


def _close_chat_files(workspace: Workspace) -> None:
    ours = set(map(close, files_with_chat_text(workspace)))
    for folder in (workspace.cache, workspace.logs, workspace.digests):
        if all(path in ours or path.is_dir() for path in folder.rglob("*")):
            close_tree(folder)


def _close_if_only(folder: Path, ours: set[Path]) -> None:
    if not is_open(folder) or folder.stat().st_mode & stat.S_ISVTX:  # as /tmp has
        return
    if all(entry in ours or entry.match(DRAFTS) for entry in folder.iterdir()):
        close(folder)
