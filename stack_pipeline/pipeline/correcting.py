"""Brings the published stacks in line with the user's corrections.

Corrections lie over the grouper's stacks instead of feeding into it. So one takes effect at once
and costs only the summaries of the stacks that it touches, however old they are.
"""

from collections.abc import Sequence
from datetime import date

from stack_pipeline.analysis.stacks.following import follow_into_rounds, follow_moves
from stack_pipeline.analysis.stacks.overlay import Overlay, overlay_of
from stack_pipeline.core.records import Correction, Link
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.stages.running_summaries import (
    summaries_before,
    summarise_day,
    written_summaries,
)
from stack_pipeline.store.archive import corrections as stored
from stack_pipeline.store.archive.messages import messages_by_day
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.results import analysis, ledger
from stack_pipeline.store.workspace import Workspace


def reapply_corrections(workspace: Workspace, engine: Engine, before: date) -> Overlay:
    """New days can hold the messages that a correction names, so each batch asks again."""
    with workspace.database.read() as connection:
        corrections = stored.list_corrections(connection)
        if not corrections and not stored.has_labels(connection):
            return Overlay()
    return apply_corrections(workspace, corrections, engine, before)


def apply_corrections(
    workspace: Workspace,
    corrections: Sequence[Correction],
    engine: Engine,
    before: date = date.max,
) -> Overlay:
    """Make these the corrections, together with all that follows from them, or change nothing."""
    with workspace.database.read() as connection:
        overlay = overlay_with_followers(connection, corrections)
        touched = stored.placements_touched_by(connection, overlay, before)
    stacks: set[str] = set()
    first = before
    for row in touched:
        if (stack := overlay.stack_of(row["unit_id"], row["found_stack_id"])) != row["stack_id"]:
            stacks |= {stack, row["stack_id"]}
            first = min(first, row["day"])
    failed_before = engine.usage.fallbacks
    rows = _summarise_again(workspace, overlay, engine, stacks, first, before) if stacks else {}
    with workspace.database.write() as connection:
        stored.republish(connection, stacks, first, before, rows)
        stored.save_corrections(connection, corrections, overlay)
        if engine.usage.fallbacks > failed_before:
            ledger.note_fallback(connection, "summaries", first)
    return overlay


def overlay_with_followers(connection: Connection, corrections: Sequence[Correction]) -> Overlay:
    """The corrections, and the later units and rounds that follow them."""
    overlay = overlay_of(corrections, stored.engine_placements(connection, corrections))
    if overlay.merged or overlay.mutes:
        follow_into_rounds(overlay, stored.rounds(connection))
    if overlay.moved:
        for stack, messages in stored.stacks_moved_from(connection, overlay.moved).items():
            follow_moves(overlay, stack, messages)
    return overlay


def _summarise_again(
    workspace: Workspace, overlay: Overlay, engine: Engine, stacks: set[str], first: date, end: date
) -> dict[str, list[Row]]:
    with workspace.database.read() as connection:
        placed = stored.placements_of(connection, stacks, first, end)
        links = analysis.links(connection, first, end, [row["key"] for row in placed])
        latest = summaries_before(connection, stacks, first)
    for row in placed:
        row["stack_id"] = overlay.stack_of(row["unit_id"], row["found_stack_id"])
        links.setdefault(row["key"], Link(row["key"], None, "waits for the next run"))
    stack_of = {row["key"]: row["stack_id"] for row in placed}
    rows: dict[str, list[Row]] = {"placements": placed, "summaries": [], "points": []}
    days = sorted({row["day"] for row in placed})
    writer = engine.writer(Period(first, days[-1]), redone=stacks)
    written = written_summaries(engine, first, days[-1])
    for day in days:
        with workspace.database.read() as connection:
            messages = messages_by_day(connection, day, day).get(day, [])
        engine.encodings.load(message.content for message in messages if message.key in stack_of)
        of_day = summarise_day(
            writer, day, messages, stack_of, links, latest, written, workspace.settings
        )
        for table, new_rows in of_day.items():
            rows[table] += new_rows
    return rows
