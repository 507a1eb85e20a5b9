"""The stacks that each reader follows or has muted for themselves."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal

from stack_pipeline.store.db.database import Connection

Choice = Literal["follow", "mute"]
NO_CHOICES: Mapping[str, Choice] = MappingProxyType({})
_ANCHORS = 5  # of a stack's first messages, so that deleting one does not end the choice
_PLACED = """
    SELECT number, choice, arg_min(stack_id, list_position(anchors, arrival)) AS stack_id
    FROM (SELECT *, unnest(anchors) AS arrival FROM stack_choices WHERE reader = $reader)
    JOIN messages USING (arrival) JOIN placements USING (day, key) GROUP BY number, choice
"""


def choices_of(connection: Connection, reader: str) -> dict[str, Choice]:
    """By stack. Of two stacks that have become one, the later choice holds."""
    sql = f"SELECT stack_id, choice FROM ({_PLACED}) ORDER BY number"
    return dict(connection.execute(sql, {"reader": reader}).fetchall())


def choose(connection: Connection, reader: str, stack_id: str, choice: Choice | None) -> None:
    """None takes the reader's choice back."""
    values = {"reader": reader, "id": stack_id}
    connection.execute(
        f"""
        DELETE FROM stack_choices
        WHERE reader = $reader AND number IN (SELECT number FROM ({_PLACED}) WHERE stack_id = $id)
        """,
        values,
    )
    if choice:
        connection.execute(
            f"""
            INSERT INTO stack_choices
            SELECT $reader, (SELECT coalesce(max(number), 0) + 1 FROM stack_choices), $choice,
                list(arrival ORDER BY created_at, position)[:{_ANCHORS}]
            FROM messages JOIN placements USING (day, key) WHERE stack_id = $id
            """,
            values | {"choice": choice},
        )
