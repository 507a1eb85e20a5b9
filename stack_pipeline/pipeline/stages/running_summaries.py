"""Carries the running summary of each stack from one day to the next."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date
from itertools import pairwise

from stack_pipeline.analysis.points.closing import loose_ends
from stack_pipeline.analysis.units.feeds import with_feeds_as_bots
from stack_pipeline.core.records import Link, Message, StackDay, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.batch import grouped
from stack_pipeline.pipeline.stages.stage import as_row, extent
from stack_pipeline.pipeline.writers.protocol import Writer
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.closings import loose_ends_json
from stack_pipeline.store.queries.stacks import points_to_json, summary_from_row
from stack_pipeline.store.results import analysis


def summaries_before(
    connection: Connection, stacks: Collection[str], day: date
) -> dict[str, Summary]:
    rows = analysis.latest_rows(connection, "summaries", "stack_id", stacks, day)
    return {row["stack_id"]: summary_from_row(row) for row in rows}


def summarise_day(
    writer: Writer,
    day: date,
    messages: Sequence[Message],
    stack_of: Mapping[int, str],
    links: Mapping[int, Link],
    latest: dict[str, Summary],
    settings: Settings,
) -> list[Row]:
    """The `summaries` rows for those of a day's messages that are in `stack_of`. It brings
    `latest`, each stack's summary so far, up to date."""
    transcripts = grouped(messages, lambda message: message.conversation_id).values()
    following = {
        one.key: next_one for transcript in transcripts for one, next_one in pairwise(transcript)
    }
    placed = with_feeds_as_bots((m for m in messages if m.key in stack_of), links)
    stacks = grouped(placed, lambda message: stack_of[message.key])
    parts = [
        StackDay(stack, day, own, {m.key: links[m.key] for m in own}, latest.get(stack), following)
        for stack, own in stacks.items()
    ]
    rows, line_limit = [], settings.summaries.summary_characters
    for part, summary in zip(parts, writer.summarise(parts), strict=True):
        latest[part.stack_id] = summary
        rows.append(
            {
                "day": day,
                "stack_id": part.stack_id,
                **as_row(summary),
                **extent(part.messages),
                "points": points_to_json(summary.points),
                "loose_ends": loose_ends_json(
                    loose_ends(summary.points, part.messages, line_limit)
                ),
                "bot_count": sum(message.is_bot for message in part.messages),
                "conversations": list(dict.fromkeys(m.conversation_name for m in part.messages)),
            }
        )
    return rows
