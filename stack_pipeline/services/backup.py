"""A consistent copy of a workspace, which is a workspace itself."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from stack_pipeline.core.errors import InputError, StacksError, explain
from stack_pipeline.core.files import DRAFTS
from stack_pipeline.core.private import make_tree_private
from stack_pipeline.core.scratch import SCRATCH, scratch_folder
from stack_pipeline.store.workspace import Workspace

# Locks and half-written files belong to the processes of the original.
_TRANSIENT = (
    *("writer.lock", "settings.lock", "delivery.lock", "claude-spend.lock", "stacks.turnstile"),
    *("stacks.new", "stacks.new.wal", "stacks.duckdb.tmp", "rewriting.tmp"),
)
_TRANSIENT_ANYWHERE = (DRAFTS, f"{SCRATCH}*")


def back_up(workspace: Workspace, target: Path) -> None:
    """Copy the workspace to a new or empty folder. During a run, the copy has the finished days."""
    target = target.expanduser().resolve()
    if not workspace.database.path.exists():
        raise InputError(f"{workspace.root}: there is no archive here to back up")
    if target.is_relative_to(workspace.root):
        raise InputError(f"{target}: a backup cannot be inside the workspace")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target}: it exists already; a backup needs a new or empty folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder(target.parent) as draft:
            _copy_workspace(workspace, draft)
            make_tree_private(draft)
            if target.exists():
                target.rmdir()
            draft.rename(target)
    except OSError as error:
        raise StacksError(f"{target}: no backup was made: {explain(error)}") from error


def _copy_workspace(workspace: Workspace, copy: Path) -> None:
    database = workspace.database.path
    stored = (database, database.with_name(f"{database.name}.wal"))
    # Dagster's history is no input, and its SQLite files cannot be copied while it runs.
    # Whoever holds a backup must not get into the original's server, or its owner's accounts.
    keys = (workspace.key_file, workspace.sessions, workspace.secrets_folder)
    left_out = (*stored, workspace.dagster_home, *keys)
    with workspace.database.read(), ExitStack() as opened:  # A reader keeps every writer out.
        for entry in workspace.root.iterdir():
            if entry not in left_out and entry.name not in _TRANSIENT:
                _copy(entry, copy / entry.name)
        if (settings := workspace.dagster_home / "dagster.yaml").exists():
            (copy / settings.parent.name).mkdir()
            _copy(settings, copy / settings.relative_to(workspace.root))
        # A process loses its lock on a file when it closes any handle to it. So these go last,
        # and stay open until both are copied.
        for file in filter(Path.exists, stored):
            with (copy / file.name).open("wb") as written:
                shutil.copyfileobj(opened.enter_context(file.open("rb")), written)
            shutil.copymode(file, copy / file.name)
    shutil.copymode(workspace.root, copy)


def _copy(entry: Path, copy: Path) -> None:
    """Copy a file or folder. Unlike `copytree`, stop at an error and skip pipes and dead links."""
    if any(map(entry.match, _TRANSIENT_ANYWHERE)):
        return
    with suppress(FileNotFoundError):  # An import has just moved it, so the database holds it.
        if entry.is_file():
            shutil.copy2(entry, copy)
        elif entry.is_dir():
            copy.mkdir()
            for inner in entry.iterdir():
                _copy(inner, copy / inner.name)
            shutil.copymode(entry, copy)
