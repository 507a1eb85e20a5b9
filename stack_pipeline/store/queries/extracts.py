"""What a written digest reads beyond the quoted one."""

from collections.abc import Collection

from stack_pipeline.store.db.database import Connection, Row, among, select
from stack_pipeline.store.queries.period import AMONG_IDS, Period, ids_parameter


def places(
    connection: Connection,
    period: Period,
    stacks: Collection[str],
    keys: Collection[int],
    ends: int,
) -> list[Row]:
    """The `place`, from 1, among its stack's `total` in the period, of each of these messages.

    And that of the messages within `ends` of either end of each stack.
    """
    return select(
        connection,
        f"""
        SELECT stack_id, key, count(*) OVER (PARTITION BY stack_id) AS total,
            row_number() OVER (
                PARTITION BY stack_id ORDER BY created_at, conversation_id, position, key
            ) AS place
        FROM placements JOIN messages USING (day, key) WHERE {period.messages()} AND {AMONG_IDS}
        QUALIFY place <= {ends:d} OR place > total - {ends:d} OR {among("key", keys)}
        ORDER BY stack_id, place
        """,
        [ids_parameter(stacks)],
    )
