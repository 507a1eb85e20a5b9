"""Carries the running account of each stack from one day to the next."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from stack_pipeline.engines.protocol import Engine
from stack_pipeline.records import Link, Message, StackDay, Summary
from stack_pipeline.stages.stage import as_row, extent
from stack_pipeline.store import analysis
from stack_pipeline.store.database import Connection, Row
from stack_pipeline.store.topics import points_to_json, summary_from_row


def accounts_before(
    connection: Connection, stacks: Collection[str], day: date
) -> dict[str, Summary]:
    rows = analysis.latest_rows(connection, "summaries", "stack_id", stacks, day)
    return {row["stack_id"]: summary_from_row(row) for row in rows}


def summarise_day(
    engine: Engine,
    day: date,
    stacks: Mapping[str, Sequence[Message]],
    links: Mapping[int, Link],
    accounts: dict[str, Summary],
) -> list[Row]:
    """The `summaries` rows of the stacks that a day touched. It brings `accounts` up to date."""
    parts = [
        StackDay(stack, day, own, {m.key: links[m.key] for m in own}, accounts.get(stack))
        for stack, own in stacks.items()
    ]
    rows = []
    for part, summary in zip(parts, engine.summarise(parts), strict=True):
        accounts[part.stack_id] = summary
        rows.append(
            {
                "day": day,
                "stack_id": part.stack_id,
                **as_row(summary),
                **extent(part.messages),
                "points": points_to_json(summary.points),
                "bot_count": sum(message.is_bot for message in part.messages),
                "conversations": list(dict.fromkeys(m.conversation_name for m in part.messages)),
            }
        )
    return rows
