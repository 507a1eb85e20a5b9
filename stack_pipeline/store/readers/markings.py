"""Marks a part of the unread messages as read, and undoes that.

A reader has read every arrival up to their mark, and those that their markings list above it.
"""

from dataclasses import replace
from datetime import date

from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, scalar
from stack_pipeline.store.queries.period import Period

_LISTED = "SELECT unnest(arrivals) AS arrival FROM markings WHERE reader = $reader"


def unread(connection: Connection, reader: str) -> Arrivals:
    """Return the analysed arrivals that the reader has not read. With no mark, that is all."""
    mark = arrivals.read_mark(connection, reader) or 0
    sql = f"SELECT list(arrival) FROM ({_LISTED}) WHERE arrival > {mark:d}"
    read = scalar(connection, sql, {"reader": reader}) or ()
    return replace(arrivals.ready_after(connection, mark), excluded=frozenset(read))


def add_marking(
    connection: Connection,
    reader: str,
    period: Period,
    through: int,
    stack_id: str | None = None,
    begins: date = date.min,
) -> int | None:
    """Mark the period's messages, or one stack's among them, as read up to an arrival.

    Days before `begins` are marked too. Return the marking's number, or None if nothing was unread.
    """
    before, waiting = arrivals.read_mark(connection, reader), unread(connection, reader)
    open_ = Period(arrivals=replace(waiting, through=min(through, waiting.through)))
    rows = connection.execute(
        f"""
        SELECT arrival, day < $begins OR {period.messages()} AND stack_id = coalesce($id, stack_id)
        FROM messages JOIN placements USING (day, key) WHERE {open_.messages()} ORDER BY arrival
        """,
        {"begins": begins, "id": stack_id},
    ).fetchall()
    if not any(is_marked for _, is_marked in rows):
        return None
    # The mark goes as far as it can, so that little is left to list.
    first_unread = (arrival - 1 for arrival, is_marked in rows if not is_marked)
    after = next(first_unread, min(through, waiting.through))
    listed = [arrival for arrival, is_marked in rows if is_marked and arrival > after]
    number = _next_number(connection)
    connection.execute(
        "DELETE FROM markings WHERE reader = ? AND coalesce(list_max(arrivals), 0) <= ?",
        [reader, before or 0],
    )
    connection.execute(
        "INSERT INTO markings VALUES (?, ?, ?, ?, ?::BIGINT[])",
        [reader, number, before, after, str(listed)],
    )
    arrivals.advance_mark(connection, after, reader)
    return number


def latest_marking(connection: Connection, reader: str) -> int | None:
    """Return the number of the reader's last marking, or None if their mark has moved since."""
    sql = """
        SELECT max(number) FROM markings JOIN read_marks USING (reader) WHERE reader = ?
        HAVING arg_max(mark_after, number) = any_value(arrival)
    """
    number: int | None = scalar(connection, sql, [reader])
    return number


def undo_marking(connection: Connection, reader: str, number: int) -> None:
    """Delete a marking and restore the mark from before it. Nothing else moves a mark back."""
    this = "FROM markings WHERE reader = $1 AND number = $2"
    connection.execute("DELETE FROM read_marks WHERE reader = ?", [reader])
    sql = f"INSERT INTO read_marks SELECT reader, mark_before {this} AND mark_before NOT NULL"
    connection.execute(sql, [reader, number])
    connection.execute(f"DELETE {this}", [reader, number])


def first_message(connection: Connection, period: Period, stack_id: str) -> int | None:
    """Return the key of a stack's first message in the period."""
    sql = f"""
        SELECT key FROM messages JOIN placements USING (day, key)
        WHERE stack_id = ? AND {period.messages()}
        ORDER BY created_at, conversation_id, position, key LIMIT 1
    """
    key: int | None = scalar(connection, sql, [stack_id])
    return key


def _next_number(connection: Connection) -> int:
    """Return a number that no marking has had, so that Undo on an old page cannot hit another."""
    sql = """
        INSERT OR REPLACE INTO facts SELECT 'markings', 1 + greatest(
            0, max(number), (SELECT value::INTEGER FROM facts WHERE name = 'markings')
        ) FROM markings RETURNING value
    """
    return int(scalar(connection, sql))
