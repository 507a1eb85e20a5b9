"""A consistent copy of a workspace, which is a workspace itself."""

import shutil
import tempfile
from pathlib import Path

from stack_pipeline.core.errors import InputError
from stack_pipeline.store.workspace import Workspace

# Locks and half-written files belong to the processes of the original.
_TRANSIENT = shutil.ignore_patterns("*.lock", "*.turnstile", "*.new", "*.tmp")


def back_up(workspace: Workspace, target: Path) -> None:
    """It works during a run, and then holds the days that were finished."""
    target = target.expanduser().resolve()
    if not workspace.database.path.exists():
        raise InputError(f"{workspace.root}: there is no archive here to back up")
    if target.is_relative_to(workspace.root):
        raise InputError(f"{target}: a backup cannot be inside the workspace")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target}: it exists already; a backup needs a new or empty folder")

    def left_out(folder: str, names: list[str]) -> set[str]:
        if Path(folder) != workspace.root:
            return set()
        # Dagster's history is no input, and its SQLite files cannot be copied while it runs.
        return _TRANSIENT(folder, names) | {workspace.dagster_home.name}

    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".stacks-") as folder:
        draft = Path(folder, "workspace")
        with workspace.database.read():  # A reader keeps every writer out.
            shutil.copytree(workspace.root, draft, ignore=left_out)
        if target.exists():
            target.rmdir()
        draft.rename(target)
