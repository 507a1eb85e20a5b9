"""The fixed rules, day by day."""

from collections import Counter
from collections.abc import Iterator

from stack_pipeline.analysis.units.atomic import AtomicUnits
from stack_pipeline.pipeline.batch import Batch
from stack_pipeline.pipeline.stages.stage import DayResult, Stage


def analyse(batch: Batch) -> Iterator[DayResult]:
    units = _units_so_far(batch)
    for day, transcripts in batch.transcripts.items():
        placed = [place for transcript in transcripts for place in units.place(transcript)]
        rows = [
            {"key": m.key, "unit_id": unit, "opening": units.opening_of[unit].key, "rule": rule}
            for m, unit, rule in placed
        ]
        fired = Counter(f"rule: {rule}" for _, _, rule in placed)
        counts = {"units": len({unit for _, unit, _ in placed}), **fired}
        yield DayResult(day, {"atomic_units": rows}, counts)


def _units_so_far(batch: Batch) -> AtomicUnits:
    unit_of = batch.earlier("atomic_units", "unit_id")
    opening_key = batch.earlier("atomic_units", "opening")
    # Only a conversation's open unit, or one that a thread reopens, is compared with.
    latest = {message.conversation_id: message for message in batch.context}
    keys = [message.key for message in (*latest.values(), *batch.parents)]
    openings = batch.fetch(opening_key[key] for key in keys)
    return AtomicUnits(
        batch.settings.atomic,
        unit_of,
        opening_of={unit_of[key]: openings[opening_key[key]] for key in keys},
        thread_of=batch.threads_of("atomic_units", (unit_of[key] for key in keys)),
    )


STAGE = Stage(
    name="atomic_units",
    upstream="raw_messages",
    tables=("atomic_units",),
    analyse=analyse,
    version=1,
    depends_on=lambda settings: settings.atomic,
)
