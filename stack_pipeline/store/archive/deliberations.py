"""Stores the dialogues of `stacks decide`, each as a list of turns."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Literal

from stack_pipeline.core.errors import BusyError
from stack_pipeline.store.db.database import Connection, insert, scalar, select

TurnKind = Literal["question", "approach", "condition", "summary", "closing"]
State = Literal["waiting", "advised", "closed"]

WITHDRAWN = "This reply drew on messages that have since been forgotten, so it was removed."
_STORED = "workspace.main.deliberation_turns"  # in full, as a guest reads them through a view
_NEXT_POSITION = "SELECT coalesce(max(position) + 1, 0) FROM deliberation_turns"
_LAST_TURN = "position = (SELECT max(position) FROM deliberation_turns WHERE deliberation_id = ?)"


@dataclass(frozen=True)
class Turn:
    created_at: datetime
    kind: TurnKind
    said: str
    reply: str
    cited: tuple[int, ...] = ()  # the messages that the reply numbers, in its order
    sources: tuple[int, ...] = ()  # every message that its words may have come from
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0


@dataclass(frozen=True)
class Deliberation:
    id: str
    question: str
    approach: str | None
    state: State
    updated_at: datetime
    cost_usd: float


def list_deliberations(connection: Connection, *users: str) -> list[Deliberation]:
    """List these users' dialogues, the most recently used first."""
    sql = """
        SELECT deliberation_id AS id, arg_min(said, position) AS question,
            any_value(said) FILTER (kind = 'approach') AS approach,
            CASE arg_max(kind, position)
                WHEN 'question' THEN 'waiting' WHEN 'closing' THEN 'closed' ELSE 'advised'
            END AS state,
            max(created_at) AS updated_at, sum(cost_usd) AS cost_usd
        FROM deliberation_turns WHERE list_contains(?, user_name)
        GROUP BY deliberation_id ORDER BY max(position) DESC
    """
    return [Deliberation(**row) for row in select(connection, sql, [list(users)])]


def turns_of(connection: Connection, deliberation_id: str) -> list[Turn]:
    columns = ", ".join(field.name for field in fields(Turn))
    sql = f"SELECT {columns} FROM deliberation_turns WHERE deliberation_id = ? ORDER BY position"
    rows = select(connection, sql, [deliberation_id])
    for row in rows:
        row.update(cited=tuple(row["cited"]), sources=tuple(row["sources"]))
    return [Turn(**row) for row in rows]


def user_of(connection: Connection, deliberation_id: str) -> str | None:
    sql = "SELECT user_name FROM deliberation_turns WHERE deliberation_id = ?"
    user: str | None = scalar(connection, sql, [deliberation_id])
    return user


def rename_user(connection: Connection, old: str, new: str) -> None:
    """Give all the dialogues of one user to another."""
    connection.execute(f"UPDATE {_STORED} SET user_name = ? WHERE user_name = ?", [new, old])


def next_id(connection: Connection) -> str:
    last = scalar(connection, "SELECT max(deliberation_id[2:]::INTEGER) FROM deliberation_turns")
    return f"d{(last or 0) + 1}"


def add_turn(
    connection: Connection, user: str, deliberation_id: str, turn: Turn, after: int
) -> None:
    """Append a turn. Raise if the dialogue no longer has exactly `after` turns."""
    if len(turns_of(connection, deliberation_id)) != after:
        raise BusyError(
            f"{deliberation_id} moved on elsewhere meanwhile; read it, and say it again"
        )
    position = scalar(connection, _NEXT_POSITION)
    place = {"deliberation_id": deliberation_id, "position": position, "user_name": user}
    insert(connection, _STORED, [asdict(turn) | place])


def remove_last_turn(connection: Connection, deliberation_id: str) -> None:
    """Remove a dialogue's last turn, and make the dialogue the most recently used."""
    connection.execute(f"DELETE FROM {_STORED} WHERE {_LAST_TURN}", [deliberation_id])
    connection.execute(
        f"UPDATE {_STORED} SET position = ({_NEXT_POSITION}) WHERE {_LAST_TURN}",
        [deliberation_id],
    )


def forget(connection: Connection, keys: Collection[int]) -> None:
    """Remove every reply that drew on these messages. What the user said stays."""
    connection.execute(
        """
        UPDATE deliberation_turns SET reply = ?, cited = [], sources = []
        WHERE list_has_any(sources, ?::BIGINT[])
        """,
        [WITHDRAWN, list(keys)],
    )
