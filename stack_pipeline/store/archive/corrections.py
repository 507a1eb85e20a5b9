"""Stores the user's corrections, and the published rows that they change."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import date

from stack_pipeline.analysis.stacks.anchoring import reanchored
from stack_pipeline.analysis.stacks.following import UnitText
from stack_pipeline.analysis.stacks.overlay import Found, Overlay
from stack_pipeline.core.records import Correction
from stack_pipeline.store.db.database import Connection, Row, among, column, insert, scalar, select

_NAMED = "(SELECT unnest(list_append(keys, target)) AS key FROM corrections)"
_DELETED = f"(SELECT key FROM {_NAMED} ANTI JOIN messages USING (key))"


def list_corrections(connection: Connection) -> list[Correction]:
    rows = select(connection, "FROM corrections ORDER BY id")
    return [Correction(keys=tuple(row.pop("keys")), **row) for row in rows]


def next_number(connection: Connection) -> int:
    """Return an id that no correction has had, so that Undo on an old page hits no other."""
    return int(scalar(connection, "SELECT value FROM facts WHERE name = 'corrections'")) + 1


def reanchor_corrections(connection: Connection, gone: str = _DELETED) -> None:
    """Point corrections that name a message in the table `gone` at another of its stack.

    Call it while the engine's rows of those messages are still there.
    """
    sql = f"SELECT key FROM {gone} SEMI JOIN {_NAMED} USING (key)"
    if named := set(column(connection, sql)):
        corrections = list_corrections(connection)
        found = anchor_places(connection, corrections, gone)
        _replace(connection, reanchored(corrections, found, gone=named))


def has_labels(connection: Connection) -> bool:
    return bool(connection.execute("FROM stack_labels LIMIT 1").fetchall())


def engine_placements(connection: Connection, corrections: Sequence[Correction]) -> Found:
    """Map each message that the corrections name to the unit and stack that the engine chose."""
    keys = [key for c in corrections for key in (*c.keys, c.target) if key is not None]
    sql = f"SELECT key, (unit_id, stack_id) FROM stacks WHERE {among('key', keys)} ORDER BY day"
    return dict(connection.execute(sql).fetchall())


def anchor_places(
    connection: Connection, corrections: Sequence[Correction], gone: str = _DELETED
) -> Found:
    """Return `engine_placements`, and the first remaining message of each unit in those stacks."""
    named = engine_placements(connection, corrections)
    openings = connection.execute(
        f"""
        SELECT arg_min(key, (created_at, position)) AS opening, (unit_id, stack_id)
        FROM stacks JOIN messages USING (key) ANTI JOIN {gone} USING (key)
        WHERE stack_id IN (SELECT unnest(?::VARCHAR[]))
        GROUP BY unit_id, stack_id ORDER BY min(created_at), opening
        """,
        [[stack for _, stack in named.values()]],
    ).fetchall()
    return {**dict(openings), **named}


def stacks_moved_from(connection: Connection, units: Collection[str]) -> dict[str, list[UnitText]]:
    """Return the ordered messages of each stack in which the engine put one of these units."""
    rows = connection.execute(
        """
        SELECT stack_id, unit_id, day, content FROM stacks JOIN messages USING (key, day)
        WHERE stack_id IN (SELECT stack_id FROM stacks WHERE list_contains(?::VARCHAR[], unit_id))
        ORDER BY day, created_at, conversation_id, position, key
        """,
        [list(units)],
    ).fetchall()
    stacks: dict[str, list[UnitText]] = {}
    for stack, *message in rows:
        stacks.setdefault(stack, []).append(UnitText(*message))
    return stacks


def rounds(connection: Connection) -> list[tuple[str, str]]:
    """List each stack that continues another, together with that other, the earliest first."""
    sql = "SELECT id, follows FROM stack_states WHERE follows NOT NULL GROUP BY ALL"
    return connection.execute(f"{sql} ORDER BY min(started_at), id").fetchall()


def has_unanalysed_targets(connection: Connection) -> bool:
    """Check whether a correction names a message that is in no stack, as after `forget`."""
    sql = f"FROM {_NAMED} SEMI JOIN messages USING (key) ANTI JOIN stacks USING (key) LIMIT 1"
    return bool(connection.execute(sql).fetchall())


def unit_keys(connection: Connection, unit: str) -> list[int]:
    """Return the keys of a unit's published messages, in order."""
    sql = "SELECT key FROM placements JOIN messages USING (key, day) WHERE unit_id = ?"
    return column(connection, f"{sql} ORDER BY created_at, position", [unit])


def published_places(connection: Connection, stack: str) -> Found:
    """Map each message of a stack, in order, to the unit and stack that the engine chose."""
    rows = connection.execute(
        "SELECT key, (unit_id, found_stack_id) FROM placements JOIN messages USING (key, day) "
        "WHERE stack_id = ? ORDER BY created_at, position",
        [stack],
    ).fetchall()
    return dict(rows)


def placements_touched_by(connection: Connection, overlay: Overlay, before: date) -> list[Row]:
    """Return the published rows that an earlier overlay changed, or that this one may."""
    return select(
        connection,
        """
        SELECT day, key, unit_id, stack_id, found_stack_id FROM placements
        WHERE day < ? AND (
            stack_id != found_stack_id
            OR unit_id IN (SELECT unnest(?::VARCHAR[]))
            OR found_stack_id IN (SELECT unnest(?::VARCHAR[]))
        )
        """,
        [before, list(overlay.moved), list(overlay.merged)],
    )


def placements_of(
    connection: Connection, stacks: Collection[str], first: date, before: date
) -> list[Row]:
    return select(
        connection,
        "FROM placements WHERE day >= ? AND day < ? AND stack_id IN (SELECT unnest(?::VARCHAR[]))",
        [first, before, list(stacks)],
    )


def republish(
    connection: Connection,
    stacks: Collection[str],
    first: date,
    before: date,
    rows: dict[str, list[Row]],
) -> None:
    """Replace these stacks' rows of these days."""
    for table, new_rows in rows.items():
        connection.execute(
            f"DELETE FROM {table} "
            "WHERE day >= ? AND day < ? AND stack_id IN (SELECT unnest(?::VARCHAR[]))",
            [first, before, list(stacks)],
        )
        insert(connection, table, new_rows)


def save_corrections(
    connection: Connection, corrections: Sequence[Correction], overlay: Overlay
) -> None:
    _replace(connection, corrections)
    connection.execute(
        """
        DELETE FROM stack_labels;
        UPDATE facts SET value = greatest(value::INTEGER, (SELECT max(id) FROM corrections))
        WHERE name = 'corrections';
        """
    )
    labels = [
        {
            "stack_id": stack,
            "title": overlay.renames[stack].title if stack in overlay.renames else None,
            "muted": stack in overlay.mutes,
            "merged_into": overlay.survivor(stack) if stack in overlay.merged else None,
        }
        for stack in sorted({*overlay.renames, *overlay.mutes, *overlay.merged})
    ]
    insert(connection, "stack_labels", labels)


def _replace(connection: Connection, corrections: Sequence[Correction]) -> None:
    connection.execute("DELETE FROM corrections")
    insert(connection, "corrections", [asdict(correction) for correction in corrections])
