"""Carries the running summary of each stack from one day to the next."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby, pairwise
from operator import itemgetter

from stack_pipeline.analysis.points.closing import is_matchable, subject_stems
from stack_pipeline.analysis.points.headline import one_line
from stack_pipeline.analysis.units.feeds import feed_posts_among, with_feeds_as_bots
from stack_pipeline.core.ids import digest
from stack_pipeline.core.records import Link, Message, Point, StackDay, Summary
from stack_pipeline.core.settings import Settings
from stack_pipeline.pipeline.batch import grouped
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.stages.stage import as_row, extent
from stack_pipeline.pipeline.writers import Writer
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.points import attach_points, point_row
from stack_pipeline.store.queries.stacks import summary_from_row
from stack_pipeline.store.results import analysis


def summaries_before(
    connection: Connection, stacks: Collection[str], day: date
) -> dict[str, Summary]:
    """Return each stack's last summary before the day, for those that have one."""
    rows = analysis.latest_rows(connection, "summaries", "stack_id", stacks, day)
    attach_points(connection, rows)
    return {row["stack_id"]: summary_from_row(row) for row in rows}


def written_summaries(engine: Engine, first: date, last: date) -> dict[str, Summary]:
    """Return what language models wrote of these days, by a hash of what each was made from.

    A full run with no writer goes back to quotations, so it gets none.
    """
    if engine.rewrites and not engine.workspace.settings.uses_llm:
        return {}
    with engine.workspace.database.read() as connection:
        rows = analysis.written_rows(connection, first, last)
        for _, of_day in groupby(rows, itemgetter("day")):
            attach_points(connection, list(of_day))
    return {
        row["input_hash"]: replace(summary_from_row(row), removed=tuple(row["removed"] or ()))
        for row in rows
    }


def summarise_day(
    writer: Writer,
    day: date,
    messages: Sequence[Message],
    stack_of: Mapping[int, str],
    links: Mapping[int, Link],
    latest: dict[str, Summary],
    written: Mapping[str, Summary],
    settings: Settings,
) -> dict[str, list[Row]]:
    """Summarise those of a day's messages that are in `stack_of`, and return the rows by table.

    `latest` holds each stack's summary so far, and is updated in place. A summary in `written` is
    kept if its stack is the same as when it was written.
    """
    transcripts = grouped(messages, lambda message: message.conversation_id).values()
    following = {
        one.key: next_one for transcript in transcripts for one, next_one in pairwise(transcript)
    }
    placed = [message for message in messages if message.key in stack_of]
    placed = with_feeds_as_bots(placed, feed_posts_among(links[m.key] for m in placed))
    stacks = grouped(placed, lambda message: stack_of[message.key])
    parts = [
        StackDay(stack, day, own, {m.key: links[m.key] for m in own}, latest.get(stack), following)
        for stack, own in stacks.items()
    ]
    if written:
        parts = [replace(part, kept=written.get(_input_hash(part))) for part in parts]
    rows: dict[str, list[Row]] = {"summaries": [], "points": []}
    for part, summary in zip(parts, writer.summarise(parts), strict=True):
        latest[part.stack_id] = summary
        row = {
            "day": day,
            "stack_id": part.stack_id,
            **as_row(summary),
            **extent(part.messages),
            "removed": summary.removed or None,
            "input_hash": _input_hash(part) if summary.written_by else None,
            "bot_count": sum(message.is_bot for message in part.messages),
            "conversations": list(dict.fromkeys(m.conversation_name for m in part.messages)),
        }
        rows["points"] += _point_rows(
            part, row.pop("points"), settings.summaries.summary_characters
        )
        rows["summaries"].append(row)
    return rows


def _input_hash(part: StackDay) -> str:
    before = part.previous and (part.previous.title, part.previous.summary, part.previous.points)
    return digest(part.day, before, [(m.key, m.author, m.content) for m in part.messages])


def _point_rows(part: StackDay, points: Sequence[Point], line_limit: int) -> Iterator[Row]:
    """Yield a row for each point. Those made today also get what matches them across stacks."""
    today = {message.key: message for message in part.messages}
    for position, point in enumerate(points):
        row = point_row(part.day, part.stack_id, position, point)
        if (message := today.get(point.keys[0])) and is_matchable(point):
            row.update(
                subject=subject_stems(point),
                line=one_line(point.text, line_limit),
                made_at=message.created_at,
                conversation_id=message.conversation_id,
            )
        yield row
