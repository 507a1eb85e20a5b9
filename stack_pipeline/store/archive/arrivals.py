"""Numbers messages in the order of their import, and stores how far each reader has read.

A message gets the next arrival number when it is first imported, whatever its date, and keeps it
through edits and moves. A mark is such a number: everything above it is news to that reader.
"""

from dataclasses import dataclass

from stack_pipeline.store.db.database import Connection, scalar

OWNER = ""  # the reader who gives no name
_UNANALYSED = "messages ANTI JOIN placements USING (day, key)"


@dataclass(frozen=True)
class Arrivals:
    """The messages that came after one number, up to and including another."""

    after: int
    through: int
    excluded: frozenset[int] = frozenset()  # those among them that were read out of turn

    def __contains__(self, arrival: int) -> bool:
        return self.after < arrival <= self.through and arrival not in self.excluded


def number_new_messages(connection: Connection) -> None:
    """Number the new messages in order of time. Call it in the transaction that added them."""
    last = _last_arrival(connection)
    numbered = scalar(
        connection,
        """
        UPDATE messages SET arrival = new.arrival FROM (
            SELECT key, ? + row_number() OVER (ORDER BY created_at, position, key) AS arrival
            FROM messages WHERE arrival IS NULL
        ) new WHERE messages.key = new.key
        """,
        [last],
    )
    connection.execute("UPDATE facts SET value = ? WHERE name = 'arrivals'", [last + numbered])


def ready_after(connection: Connection, after: int) -> Arrivals:
    """The arrivals that a digest can cover next.

    They stop before the first message that is not analysed yet, so a mark at their end skips
    nothing.
    """
    sql = f"SELECT min(arrival) FROM (SELECT arrival FROM {_UNANALYSED}) WHERE arrival > ?"
    stop = scalar(connection, sql, [after])
    return Arrivals(after, _last_arrival(connection) if stop is None else stop - 1)


def waiting_count(connection: Connection) -> int:
    """Count the messages that are in the archive and in no stack yet."""
    return int(scalar(connection, f"SELECT count(*) FROM {_UNANALYSED}"))


def read_mark(connection: Connection, reader: str = OWNER) -> int | None:
    """Return a reader's mark, or None if they have never marked anything."""
    mark: int | None = scalar(
        connection, "SELECT arrival FROM read_marks WHERE reader = ?", [reader]
    )
    return mark


def advance_mark(connection: Connection, arrival: int, reader: str = OWNER) -> None:
    """Move a reader's mark forward, at most to the last arrival. It never moves back."""
    arrival = max(read_mark(connection, reader) or 0, min(arrival, _last_arrival(connection)))
    connection.execute("INSERT OR REPLACE INTO read_marks VALUES (?, ?)", [reader, arrival])


def _last_arrival(connection: Connection) -> int:
    # Not the highest in `messages`: that one may be deleted, and a mark may already have passed it.
    return int(scalar(connection, "SELECT value FROM facts WHERE name = 'arrivals'"))
