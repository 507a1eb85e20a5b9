"""Records which arrivals each recipient has been sent. It holds no chat text."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, scalar, select, stored_time

_THIS_ONE = "recipient = $recipient AND number = $number"


@dataclass(frozen=True)
class Delivery:
    """One digest for one recipient. It is stored before its first post, and retried until done."""

    recipient: str
    number: int
    arrivals: Arrivals
    starts_at: datetime | None  # A recipient's first digest leaves out what was said before this.
    began_at: datetime
    made_on: date | None  # in the time zone that the workspace had then, if that is known
    finished_at: datetime | None = None
    posts: int = 0
    sent: frozenset[str] = frozenset()  # the ids of the lines in the posts that have gone out
    writer_was_asked: bool = False


def latest(connection: Connection, recipient: str, *, posted: bool = False) -> Delivery | None:
    """Return a recipient's latest delivery. With `posted`, the latest that it got in full."""
    condition = "finished_at NOT NULL AND posts > 0" if posted else "true"
    sql = f"FROM deliveries WHERE recipient = ? AND {condition} ORDER BY number DESC LIMIT 1"
    for row in select(connection, sql, [recipient]):
        arrivals = Arrivals(row.pop("after_arrival"), row.pop("through_arrival"))
        return Delivery(arrivals=arrivals, sent=frozenset(row.pop("sent")), **row)
    return None


def begin(
    connection: Connection,
    recipient: str,
    arrivals: Arrivals,
    starts_at: datetime | None,
    now: datetime,
) -> Delivery:
    """Store a new delivery and return it. `now` is in the workspace's time zone."""
    start = starts_at and stored_time(starts_at)
    number = scalar(
        connection,
        """
        INSERT INTO deliveries
            (recipient, number, after_arrival, through_arrival, starts_at, began_at, made_on)
        SELECT $1, count(*) + 1, $2, $3, $4, $5, $6 FROM deliveries WHERE recipient = $1
        RETURNING number
        """,
        [recipient, arrivals.after, arrivals.through, start, stored_time(now), now.date()],
    )
    return Delivery(recipient, number, arrivals, starts_at, now, now.date())


def record_writing(connection: Connection, delivery: Delivery) -> None:
    _update(connection, delivery, "writer_was_asked = true")


def record_post(connection: Connection, delivery: Delivery, lines: Collection[str]) -> None:
    change = "posts = posts + 1, sent = sent || $lines::VARCHAR[]"
    _update(connection, delivery, change, lines=list(lines))


def finish(connection: Connection, delivery: Delivery, now: datetime) -> None:
    _update(connection, delivery, "finished_at = $now, sent = []", now=stored_time(now))


def cancel(connection: Connection, delivery: Delivery) -> None:
    """Delete a delivery. It must be the recipient's latest, with nothing posted yet."""
    which = {"recipient": delivery.recipient, "number": delivery.number}
    connection.execute(f"DELETE FROM deliveries WHERE {_THIS_ONE}", which)


def drop(connection: Connection, recipient: str) -> None:
    connection.execute("DELETE FROM deliveries WHERE recipient = ?", [recipient])


def _update(connection: Connection, delivery: Delivery, change: str, **values: object) -> None:
    which = {"recipient": delivery.recipient, "number": delivery.number}
    connection.execute(f"UPDATE deliveries SET {change} WHERE {_THIS_ONE}", which | values)
