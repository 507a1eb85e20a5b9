"""Stores the user's corrections, and the published rows that they change."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import date

from stack_pipeline.analysis.stacks.overlay import Overlay
from stack_pipeline.core.records import Correction
from stack_pipeline.store.db.database import Connection, Row, among, insert, select

_DELETED = """(
    SELECT key FROM (SELECT unnest([keys[1], target]) AS key FROM corrections)
    ANTI JOIN messages USING (key)
)"""


def list_corrections(connection: Connection) -> list[Correction]:
    rows = select(connection, "FROM corrections ORDER BY id")
    return [Correction(keys=tuple(row.pop("keys")), **row) for row in rows]


def pass_to_heirs(connection: Connection, gone: str = _DELETED) -> None:
    """A correction that names a message in the table `gone` passes to the next of its stack."""
    if not connection.execute("FROM corrections LIMIT 1").fetchall():
        return
    connection.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE heirs AS
        SELECT p.key, heir FROM placements p SEMI JOIN {gone} USING (key) JOIN (
            SELECT found_stack_id, arg_min(key, (created_at, position)) AS heir
            FROM placements JOIN messages USING (key) ANTI JOIN {gone} USING (key) GROUP BY 1
        ) USING (found_stack_id);
        UPDATE corrections SET target = heir FROM heirs WHERE target = key;
        UPDATE corrections SET keys = [heir] FROM heirs WHERE kind != 'move' AND keys[1] = key;
        """
    )


def has_labels(connection: Connection) -> bool:
    return bool(connection.execute("FROM stack_labels LIMIT 1").fetchall())


def found_places(connection: Connection, keys: Collection[int]) -> dict[int, tuple[str, str]]:
    """The unit and the stack that the engine chose for each message."""
    sql = f"SELECT key, (unit_id, stack_id) FROM stacks WHERE {among('key', keys)} ORDER BY day"
    return dict(connection.execute(sql).fetchall())


def published_keys(connection: Connection, column: str, value: str) -> list[int]:
    """The messages of a `stack_id` or a `unit_id`, in order."""
    rows = connection.execute(
        f"SELECT key FROM placements JOIN messages USING (key, day) WHERE {column} = ? "
        "ORDER BY created_at, position",
        [value],
    ).fetchall()
    return [key for (key,) in rows]


def placements_touched_by(connection: Connection, overlay: Overlay, before: date) -> list[Row]:
    """The published rows that an earlier overlay changed, or that this one may."""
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
    connection.execute("DELETE FROM corrections; DELETE FROM stack_labels")
    insert(connection, "corrections", [asdict(correction) for correction in corrections])
    labels = [
        {
            "stack_id": stack,
            "title": overlay.titles.get(stack),
            "muted": stack in overlay.muted,
            "merged_into": overlay.survivor(stack) if stack in overlay.merged else None,
        }
        for stack in sorted({*overlay.titles, *overlay.muted, *overlay.merged})
    ]
    insert(connection, "stack_labels", labels)
