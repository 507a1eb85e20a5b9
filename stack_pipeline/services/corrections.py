"""Renames, mutes, merges and moves, and undoes any of them, for the CLI and the web app."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from stack_pipeline.analysis.stacks.anchoring import reanchored
from stack_pipeline.analysis.stacks.overlay import overlay_of
from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.records import Correction, CorrectionKind
from stack_pipeline.pipeline.correcting import apply_corrections, overlay_with_followers
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.store.archive import corrections as stored
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.search import stacks_of
from stack_pipeline.store.queries.stacks import find_stack, stack_titles
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

NO_SUCH_CORRECTION = "there is no such correction; it may have been taken back already"


@dataclass(frozen=True)
class DescribedCorrection:
    id: int
    created_at: datetime
    kind: CorrectionKind
    description: str
    has_lapsed: bool  # It does nothing now, and the description says why.
    opening: str = ""  # the first message of what was corrected, quoted
    title: str | None = None  # that a rename gave
    stack_id: str | None = None  # where that message is now
    stack_title: str = ""


@dataclass(frozen=True)
class Change:
    """A correction that was made or taken back, and the others that lapsed with that."""

    correction: Correction
    lapsed: list[DescribedCorrection]


def rename(workspace: Workspace, stack: str, title: str) -> Change:
    title, limit = " ".join(title.split()), workspace.settings.summaries.title_characters
    if not 0 < len(title) <= limit:
        raise InputError(f"a title has 1 to {limit} characters, and this one has {len(title)}")
    return _add(workspace, "rename", stack, title=title)


def mute(workspace: Workspace, stack: str) -> Change:
    return _add(workspace, "mute", stack)


def merge(workspace: Workspace, stack: str, into: str) -> Change:
    return _add(workspace, "merge", stack, into)


def move(workspace: Workspace, unit: str, into: str | None) -> Change:
    """Move a unit into a stack or, if `into` is None, into a new stack of its own."""
    return _add(workspace, "move", unit, into)


def undo(workspace: Workspace, correction_id: int | None = None) -> Change:
    """Take back one correction: the latest, unless one is named."""
    with workspace.writing():
        with workspace.database.read() as connection:
            corrections = stored.list_corrections(connection)
            found = stored.anchor_places(connection, corrections)
            is_unplaced = stored.has_unanalysed_targets(connection)
        matching = [c for c in corrections if correction_id in (None, c.id)]
        if not matching:
            raise NotFoundError(NO_SUCH_CORRECTION)
        undone = matching[-1]
        if is_unplaced and undone.kind in ("move", "merge") and undone != corrections[-1]:
            raise InputError(
                "later corrections may rest on this one, and their messages wait for analysis; "
                "take it back after the next run"
            )
        return Change(undone, _save(workspace, reanchored(corrections, found, undone.id)))


def muting_corrections(connection: Connection, stack: str) -> list[int]:
    """Return the numbers of the corrections that mute a stack."""
    overlay = overlay_with_followers(connection, stored.list_corrections(connection))
    return [mute.id for mute in overlay.mutes.get(stack, ())]


def list_corrections(workspace: Workspace) -> list[DescribedCorrection]:
    """Return all corrections with their descriptions, the latest first."""
    with workspace.database.read() as connection:
        corrections = stored.list_corrections(connection)
        named = [key for c in corrections for key in (c.keys[0], c.target) if key is not None]
        messages = fetch_messages(connection, named)
        lapses = _lapse_reasons(connection, corrections)
        stack_of = stacks_of(connection, named)
        titles = stack_titles(connection, stack_of.values())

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

    return [
        DescribedCorrection(
            c.id,
            c.created_at,
            c.kind,
            describe(c) + (f" (lapsed: {lapses[c.id]})" if c.id in lapses else ""),
            has_lapsed=c.id in lapses,
            opening=quoted(c.keys[0]),
            title=c.title,
            stack_id=stack_of.get(c.keys[0]),
            stack_title=titles.get(stack_of.get(c.keys[0], ""), ""),
        )
        for c in reversed(corrections)
    ]


def _lapse_reasons(connection: Connection, corrections: Sequence[Correction]) -> dict[int, str]:
    """Return why each correction that has no effect has none, by its number."""
    overlay = overlay_of(corrections, stored.engine_placements(connection, corrections))
    labels = [*overlay.renames.items(), *((s, c) for s, own in overlay.mutes.items() for c in own)]
    shown = stack_titles(connection, {stack for stack, _ in labels})
    return {c.id: "what it was made on is gone" for c in corrections if c.has_lapsed} | {
        c.id: f"its stack {'was merged into another' if stack in overlay.merged else 'is empty'}"
        for stack, c in labels
        if stack not in shown
    }


def _save(workspace: Workspace, corrections: Sequence[Correction]) -> list[DescribedCorrection]:
    """Replace the stored corrections with these, and return those that lapse as a result."""
    known = {one.id for one in list_corrections(workspace) if one.has_lapsed}
    apply_corrections(workspace, corrections, Engine(workspace))
    return [one for one in list_corrections(workspace) if one.has_lapsed and one.id not in known]


def _add(
    workspace: Workspace,
    kind: CorrectionKind,
    subject: str,
    into: str | None = None,
    title: str | None = None,
) -> Change:
    with workspace.writing():
        with workspace.database.read() as connection:
            corrections = stored.list_corrections(connection)
            number = stored.next_number(connection)
            if kind == "move":
                keys = keys_of_unit(connection, subject)
            else:
                keys = (_anchor(connection, corrections, subject),)
            target = None if into is None else _anchor(connection, corrections, into)
        if kind == "merge" and target == keys[0]:
            raise InputError("a stack cannot be merged into itself")
        correction = Correction(number, datetime.now(UTC), kind, keys, target, title)
        return Change(correction, _save(workspace, [*corrections, correction]))


def _anchor(connection: Connection, corrections: Sequence[Correction], name: str) -> int:
    """Return the key of a stack's first message, ignoring those that only followed a correction."""
    stack = find_stack(connection, name).id
    overlay = overlay_of(corrections, stored.engine_placements(connection, corrections))
    places = stored.published_places(connection, stack)
    return min(places, key=lambda key: overlay.stack_of(*places[key]) != stack)


def keys_of_unit(connection: Connection, unit: str) -> tuple[int, ...]:
    """Return the keys of a unit's messages in order. Raise if there is no such unit."""
    if keys := stored.unit_keys(connection, unit):
        return tuple(keys)
    raise NotFoundError(f"no message has the unit_id {unit!r}; `stacks show` lists the units")
