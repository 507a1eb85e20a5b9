"""Publishes each day's stacks, with the user's corrections and a new summary of each."""

from collections.abc import Iterator, Mapping

from stack_pipeline.analysis.stacks.overlay import Overlay
from stack_pipeline.core.records import Summary
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.correcting import reapply_corrections
from stack_pipeline.pipeline.engine import writer_version
from stack_pipeline.pipeline.stages.running_summaries import (
    summaries_before,
    summarise_day,
    written_summaries,
)
from stack_pipeline.pipeline.stages.stage import DayResult, Stage
from stack_pipeline.store.queries.period import Period


def prepare(batch: Batch) -> tuple[Overlay, dict[str, Summary]]:
    overlay = reapply_corrections(batch.engine.workspace, batch.engine, before=batch.first)
    return overlay, written_summaries(batch.engine, batch.first, batch.last)


def analyse(batch: Batch, overlay: Overlay, written: Mapping[str, Summary]) -> Iterator[DayResult]:
    found, links = batch.column("stacks", "(unit_id, stack_id, reason)"), batch.links
    stack_of = {key: overlay.stack_of(unit, stack) for key, (unit, stack, _) in found.items()}
    own = batch.own(lambda _, message: stack_of[message.key])
    stack_of = {key: stack for key, stack in stack_of.items() if stack in own}
    with batch.database.read() as connection:
        latest = summaries_before(connection, set(stack_of.values()), batch.first)
    writer = batch.engine.writer(Period(batch.first, batch.last))
    for day, messages in batch.messages.items():
        rows = summarise_day(
            writer, day, messages, stack_of, links, latest, written, batch.settings
        )
        placements = [
            dict(zip(("unit_id", "found_stack_id", "reason"), found[message.key], strict=True))
            | {"key": message.key, "stack_id": stack_of[message.key]}
            for message in messages
            if message.key in stack_of
        ]
        counts = {"stacks summarised": len(rows["summaries"])}
        yield DayResult(day, rows | {"placements": placements}, counts)


STAGE = Stage(
    name="summaries",
    upstream="stacks",
    tables=("summaries", "points", "placements"),
    analyse=analyse,
    version=3,
    depends_on=lambda settings: (settings.summaries, writer_version(settings)),
    uses_encodings=lambda settings: True,
    is_sharded=True,
    asks_writer="analyse",
    prepare=prepare,
)
