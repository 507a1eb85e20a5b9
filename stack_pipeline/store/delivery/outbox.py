"""Records which arrivals each recipient has been sent. It holds no chat text."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, Row, scalar, select, stored_time

_THIS_ONE = "recipient = $recipient AND number = $number"


@dataclass(frozen=True)
class Delivery:
    """One digest for one recipient. It is stored before its first post, and retried until done."""

    recipient: str
    number: int
    arrivals: Arrivals
    since: date  # A recipient's first digest leaves out the days before this one.
    began_at: datetime
    finished_at: datetime | None
    sent: frozenset[str]  # the ids of the lines in the posts that have gone out


def latest(connection: Connection, recipient: str) -> Delivery | None:
    sql = "FROM deliveries WHERE recipient = ? ORDER BY number DESC LIMIT 1"
    for row in select(connection, sql, [recipient]):
        return Delivery(
            recipient,
            row["number"],
            Arrivals(row["after_arrival"], row["through_arrival"]),
            row["since"] or date.min,
            row["began_at"],
            row["finished_at"],
            frozenset(row["sent"]),
        )
    return None


def begin(
    connection: Connection, recipient: str, arrivals: Arrivals, since: date | None, now: datetime
) -> Delivery:
    number = scalar(
        connection,
        """
        INSERT INTO deliveries (recipient, number, after_arrival, through_arrival, since, began_at)
        SELECT $1, count(*) + 1, $2, $3, $4, $5 FROM deliveries WHERE recipient = $1
        RETURNING number
        """,
        [recipient, arrivals.after, arrivals.through, since, stored_time(now)],
    )
    return Delivery(recipient, number, arrivals, since or date.min, now, None, frozenset())


def record_post(connection: Connection, delivery: Delivery, lines: Collection[str]) -> None:
    change = "posts = posts + 1, sent = sent || $lines::VARCHAR[]"
    _update(connection, delivery, change, lines=list(lines))


def record_failure(connection: Connection, delivery: Delivery, error: str) -> None:
    _update(connection, delivery, "error = $error", error=error)


def finish(connection: Connection, delivery: Delivery, now: datetime) -> None:
    change = "finished_at = $now, sent = [], error = NULL"
    _update(connection, delivery, change, now=stored_time(now))


def cancel(connection: Connection, delivery: Delivery) -> None:
    """Delete a delivery. It must be the recipient's latest, with nothing posted yet."""
    which = {"recipient": delivery.recipient, "number": delivery.number}
    connection.execute(f"DELETE FROM deliveries WHERE {_THIS_ONE}", which)


def delivery_statuses(connection: Connection) -> dict[str, Row]:
    """Return for each recipient its last `delivered_at`, and the `error` of a pending delivery."""
    sql = """
        SELECT recipient, arg_max(finished_at, number) FILTER (posts > 0) AS delivered_at,
            max(error) AS error
        FROM deliveries GROUP BY recipient
    """
    return {row.pop("recipient"): row for row in select(connection, sql)}


def drop(connection: Connection, recipient: str) -> None:
    connection.execute("DELETE FROM deliveries WHERE recipient = ?", [recipient])


def _update(connection: Connection, delivery: Delivery, change: str, **values: object) -> None:
    which = {"recipient": delivery.recipient, "number": delivery.number}
    connection.execute(f"UPDATE deliveries SET {change} WHERE {_THIS_ONE}", which | values)
