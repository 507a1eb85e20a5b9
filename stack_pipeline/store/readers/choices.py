"""The stacks that each reader follows or has muted for themselves."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal

from stack_pipeline.store.db.database import Connection

Choice = Literal["follow", "mute"]
NO_CHOICES: Mapping[str, Choice] = MappingProxyType({})
_ANCHORS = 5  # A choice names this many first messages, so that it survives deleting one.
_CHOSEN_STACKS = """
    SELECT number, choice, arg_min(stack_id, list_position(anchors, arrival)) AS stack_id
    FROM (SELECT *, unnest(anchors) AS arrival FROM stack_choices WHERE reader = $reader)
    JOIN messages USING (arrival) JOIN placements USING (day, key) GROUP BY number, choice
"""


def get_choices(connection: Connection, reader: str) -> dict[str, Choice]:
    """Return the reader's choices by stack. If two stacks were merged, the later choice holds."""
    sql = f"SELECT stack_id, choice FROM ({_CHOSEN_STACKS}) ORDER BY number"
    return dict(connection.execute(sql, {"reader": reader}).fetchall())


def save_choice(connection: Connection, reader: str, stack_id: str, choice: Choice | None) -> None:
    """Store the reader's choice for a stack. None removes it."""
    values = {"reader": reader, "id": stack_id}
    connection.execute(
        f"""
        DELETE FROM stack_choices
        WHERE reader = $reader AND number IN (
            SELECT number FROM ({_CHOSEN_STACKS}) WHERE stack_id = $id
        )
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
