"""Each validated unit joins a stack or starts one, day by day."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from stack_pipeline.analysis.stacks.memory import StackMemory
from stack_pipeline.core.records import Link, Message, Unit, UnitsOfDay
from stack_pipeline.pipeline.batch import Batch, grouped
from stack_pipeline.pipeline.engine import grouper_version
from stack_pipeline.pipeline.stages.stage import DayResult, Stage, as_row
from stack_pipeline.store.results import analysis


def profile_units(batch: Batch) -> Iterator[tuple[int, bytes]]:
    """The profile of each unit's part of a day in this shard, with its first message's key."""
    own = batch.own(lambda _, message: message.conversation_id)
    unit_of, links = batch.column("validated_units", "unit_id"), batch.links
    for messages in batch.messages.values():
        for unit in _units([m for m in messages if m.conversation_id in own], unit_of, links):
            yield unit.messages[0].key, batch.engine.grouper.profile(unit)


def place_units(batch: Batch, profiles: Iterable[tuple[int, bytes]]) -> Iterator[DayResult]:
    grouper, profile_of = batch.engine.grouper, dict(profiles)
    unit_of, links = batch.column("validated_units", "unit_id"), batch.links
    stack_of = batch.earlier("stacks", "stack_id")
    stack_of_unit = {
        unit: stack_of[key] for key, unit in batch.earlier("stacks", "unit_id").items()
    }
    continued = {stack_of_unit[unit] for unit in unit_of.values() if unit in stack_of_unit}
    memory = _memory(batch, continued)
    for day, transcripts in batch.transcripts.items():
        messages = batch.messages[day]
        units = [
            replace(u, stack_id=stack_of_unit.get(u.id), profile=profile_of.pop(u.messages[0].key))
            for u in _units(messages, unit_of, links)
        ]
        known = memory.recall(messages[0].created_at, (u.stack_id for u in units if u.stack_id))
        question = UnitsOfDay(
            units,
            known,
            context={
                transcript.messages[0].conversation_id: transcript.context
                for transcript in transcripts
            },
            stack_of=stack_of,
            fetch=batch.fetch,
        )
        rows = []
        placements = batch.engine.grouper_on(day).assign(question)
        for unit, placement in zip(units, placements, strict=True):
            stack = stack_of_unit[unit.id] = unit.stack_id or placement.stack_id
            for message in unit.messages:
                stack_of[message.key] = stack
                where = {"unit_id": unit.id, "stack_id": stack, "reason": placement.reason}
                rows.append({"key": message.key, **where})
        states = memory.add_day(messages, units, placements, grouper.merge_profiles)
        new = sum(state.started_at >= messages[0].created_at for state in states)
        counts = {"stacks": len(states), "new": new, "continuing": len(states) - new}
        tables = {"stacks": rows, "stack_states": [as_row(state) for state in states]}
        yield DayResult(day, tables, counts)


def _units(
    messages: Sequence[Message], unit_of: Mapping[int, str], links: Mapping[int, Link]
) -> list[Unit]:
    return [
        Unit(unit, own, [links[message.key] for message in own])
        for unit, own in grouped(messages, lambda message: unit_of[message.key]).items()
    ]


def _memory(batch: Batch, continued: Collection[str]) -> StackMemory:
    settings = batch.settings.stacks
    since = batch.messages[batch.first][0].created_at - timedelta(days=settings.memory_days)
    with batch.database.read() as connection:
        states = analysis.stack_states(
            connection, batch.first, since, settings.memory_stacks, continued
        )
    return StackMemory(settings, states)


STAGE = Stage(
    name="stacks",
    upstream="validated_units",
    tables=("stacks", "stack_states"),
    analyse=profile_units,
    combine=place_units,
    version=2,
    depends_on=lambda settings: (settings.stacks, grouper_version(settings, "stacks")),
    uses_encodings=lambda settings: settings.uses_embeddings,
    is_sharded=True,
    asks_writer="combine",
)
