"""Publishes each day's stacks, with the user's corrections and a new summary of each."""

from collections.abc import Iterator

from stack_pipeline.analysis.points.version import VERSION
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.correcting import reapply_corrections
from stack_pipeline.pipeline.engine import writer_version
from stack_pipeline.pipeline.stages.running_summaries import summaries_before, summarise_day
from stack_pipeline.pipeline.stages.stage import DayResult, Stage


def analyse(batch: Batch) -> Iterator[DayResult]:
    overlay = reapply_corrections(batch.workspace, batch.engine, before=batch.first)
    found, links = batch.column("stacks", "(unit_id, stack_id, reason)"), batch.links()
    stack_of = {key: overlay.stack_of(unit, stack) for key, (unit, stack, _) in found.items()}
    with batch.database.read() as connection:
        latest = summaries_before(connection, set(stack_of.values()), batch.first)
    for day, messages in batch.messages.items():
        summaries = summarise_day(
            batch.engine.writer, day, messages, stack_of, links, latest, batch.settings
        )
        placements = [
            dict(zip(("unit_id", "found_stack_id", "reason"), found[message.key], strict=True))
            | {"key": message.key, "stack_id": stack_of[message.key]}
            for message in messages
        ]
        top = sorted(summaries, key=lambda row: -row["importance"])[:5]
        metadata = {"stacks summarised": len(summaries), "top titles": [r["title"] for r in top]}
        yield DayResult(day, {"summaries": summaries, "placements": placements}, metadata)


STAGE = Stage(
    name="summaries",
    description="For each stack that the day touched: its title, what is new, and a running "
    "account with cited key points, decisions, actions and open questions.",
    upstream="stacks",
    tables=("summaries", "placements"),
    analyse=analyse,
    depends_on=lambda settings: (settings.summaries, VERSION, writer_version(settings)),
)
