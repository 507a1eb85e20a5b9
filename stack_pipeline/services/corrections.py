"""Rename, mute, merge and move, and undo any of them: what the CLI and the web app both call."""

from dataclasses import dataclass
from datetime import UTC, datetime

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.records import Correction, CorrectionKind
from stack_pipeline.core.text import shorten
from stack_pipeline.pipeline.correcting import apply_corrections
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.store.archive import corrections as stored
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.stacks import find_stack
from stack_pipeline.store.workspace import Workspace


@dataclass(frozen=True)
class DescribedCorrection:
    id: int
    created_at: datetime
    kind: CorrectionKind
    description: str


def rename(workspace: Workspace, stack: str, title: str) -> Correction:
    title, limit = " ".join(title.split()), workspace.settings.summaries.title_characters
    if not 0 < len(title) <= limit:
        raise InputError(f"a title has 1 to {limit} characters, and this one has {len(title)}")
    return _add(workspace, "rename", stack, title=title)


def mute(workspace: Workspace, stack: str) -> Correction:
    return _add(workspace, "mute", stack)


def merge(workspace: Workspace, stack: str, into: str) -> Correction:
    return _add(workspace, "merge", stack, into)


def move(workspace: Workspace, unit: str, into: str | None) -> Correction:
    """With no stack to go into, the unit gets one of its own."""
    return _add(workspace, "move", unit, into)


def undo(workspace: Workspace, correction_id: int | None = None) -> Correction:
    """Take back one correction: the latest, unless one is named."""
    with workspace.writing():
        with workspace.database.read() as connection:
            corrections = stored.list_corrections(connection)
        matching = [c for c in corrections if correction_id in (None, c.id)]
        if not matching:
            raise NotFoundError("there is no such correction; `stacks correct list` shows them")
        corrections.remove(matching[-1])
        apply_corrections(workspace, corrections, Engine(workspace))
    return matching[-1]


def list_corrections(workspace: Workspace) -> list[DescribedCorrection]:
    """The latest first."""
    with workspace.database.read() as connection:
        corrections = stored.list_corrections(connection)
        named = [key for c in corrections for key in (c.keys[0], c.target) if key is not None]
        messages = fetch_messages(connection, named)

    def quoted(key: int) -> str:
        return f"“{shorten(messages[key].content, 40)}”" if key in messages else "a removed message"

    def describe(correction: Correction) -> str:
        noun = "unit" if correction.kind == "move" else "stack"
        text = f"{correction.kind} the {noun} that begins with {quoted(correction.keys[0])}"
        if correction.target is not None:
            return f"{text} into the stack that begins with {quoted(correction.target)}"
        if correction.kind == "move":
            return f"{text} into a stack of its own"
        return f"{text} to “{correction.title}”" if correction.title else text

    return [DescribedCorrection(c.id, c.created_at, c.kind, describe(c)) for c in corrections[::-1]]


def _add(
    workspace: Workspace,
    kind: CorrectionKind,
    subject: str,
    into: str | None = None,
    title: str | None = None,
) -> Correction:
    with workspace.writing():
        with workspace.database.read() as connection:
            corrections = stored.list_corrections(connection)
            if kind == "move":
                keys = _keys(connection, "unit_id", subject)
            else:
                keys = (_first_key(connection, subject),)
            target = None if into is None else _first_key(connection, into)
        if kind == "merge" and target == keys[0]:
            raise InputError("a stack cannot be merged into itself")
        number = corrections[-1].id + 1 if corrections else 1
        correction = Correction(number, datetime.now(UTC), kind, keys, target, title)
        apply_corrections(workspace, [*corrections, correction], Engine(workspace))
    return correction


def _first_key(connection: Connection, stack: str) -> int:
    return _keys(connection, "stack_id", find_stack(connection, stack).id)[0]


def _keys(connection: Connection, column: str, value: str) -> tuple[int, ...]:
    if keys := stored.published_keys(connection, column, value):
        return tuple(keys)
    raise NotFoundError(f"no message has the {column} {value!r}; `stacks show` lists the units")
