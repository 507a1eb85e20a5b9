"""Records each attempt to post to a recipient. It holds no chat text and no secret."""

from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Literal

from stack_pipeline.store.db.database import Connection, insert, scalar, select

# Of each kind and outcome, so that days of failures do not push out the last delivery.
ENTRIES_KEPT = 30

# A post is `delivered` if the service confirms it, and `accepted` if it only says that it took it.
Receipt = Literal["delivered", "accepted"]
# An attempt is `unfinished` while it is going, and stays so if its process is killed.
Outcome = Literal[Receipt, "nothing_new", "waiting", "failed", "unfinished"]

_ATTEMPTS = "SELECT * EXCLUDE (recipient, number) FROM delivery_log WHERE recipient = ?"


@dataclass(frozen=True, slots=True)
class Attempt:
    tried_at: datetime
    kind: Literal["digest", "test"]
    outcome: Outcome
    posts: int = 0
    messages: int = 0  # that were posted, or that wait to be analysed
    history: int = 0  # messages that were passed over as old history
    first_day: date | None = None
    last_day: date | None = None
    error: str | None = None
    failures: int = 0  # attempts in a row, with this one, that left something to try again
    retry_at: datetime | None = None


def add(connection: Connection, recipient: str, attempt: Attempt) -> int:
    """Add an entry and return its number. The oldest entries like it are dropped."""
    sql = "SELECT coalesce(max(number), 0) + 1 FROM delivery_log WHERE recipient = ?"
    number: int = scalar(connection, sql, [recipient])
    insert(
        connection, "delivery_log", [asdict(attempt) | {"recipient": recipient, "number": number}]
    )
    connection.execute(
        f"""
        DELETE FROM delivery_log WHERE recipient = $1 AND number IN (
            SELECT number FROM delivery_log WHERE recipient = $1 AND kind = $2 AND outcome = $3
            ORDER BY number DESC OFFSET {ENTRIES_KEPT}
        )
        """,
        [recipient, attempt.kind, attempt.outcome],
    )
    return number


def remove(connection: Connection, recipient: str, number: int) -> None:
    sql = "DELETE FROM delivery_log WHERE recipient = ? AND number = ?"
    connection.execute(sql, [recipient, number])


def attempts(connection: Connection, recipient: str) -> list[Attempt]:
    """Return a recipient's entries, the latest first."""
    rows = select(connection, f"{_ATTEMPTS} ORDER BY number DESC", [recipient])
    return [Attempt(**row) for row in rows]


def latest_digest(connection: Connection, recipient: str) -> Attempt | None:
    """Return a recipient's latest entry that is not a test. Its `retry_at` is the one in force."""
    sql = f"{_ATTEMPTS} AND kind = 'digest' ORDER BY number DESC LIMIT 1"
    return next((Attempt(**row) for row in select(connection, sql, [recipient])), None)


def retry_at_once(connection: Connection, recipient: str) -> None:
    """Make a recipient's retry due now, if it has one, and start its back-off afresh."""
    connection.execute(
        "UPDATE delivery_log SET retry_at = tried_at, failures = 0 "
        "WHERE recipient = ? AND retry_at NOT NULL",
        [recipient],
    )


def retry_if_quiet(connection: Connection, recipient: str) -> None:
    """Make a recipient due now, if its latest digest had nothing to post."""
    connection.execute(
        """
        UPDATE delivery_log SET retry_at = tried_at
        WHERE recipient = $1 AND outcome = 'nothing_new' AND number =
            (SELECT max(number) FROM delivery_log WHERE recipient = $1 AND kind = 'digest')
        """,
        [recipient],
    )


def drop(connection: Connection, recipient: str) -> None:
    connection.execute("DELETE FROM delivery_log WHERE recipient = ?", [recipient])
