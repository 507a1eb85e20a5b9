"""Small chats for tests, and a quick way through the pipeline."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from stack_pipeline.analysis.units.atomic import AtomicUnits
from stack_pipeline.core import ids
from stack_pipeline.core.records import Message, Transcript
from stack_pipeline.core.settings.rules import AtomicSettings
from stack_pipeline.defs.partitions import run_ranges
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services.export import EXPORTS

SAMPLE = Path(__file__).parents[1] / "data" / "sample.jsonl"
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def sample_records():
    return [json.loads(line) for line in SAMPLE.read_text(encoding="utf-8").split("\n") if line]


def record(id, seconds, content="a message with some words in it", author="ann", **more):
    """A generic record, so many seconds after `START`."""
    created_at = (START + timedelta(seconds=seconds)).isoformat()
    base = {"id": id, "created_at": created_at, "author": author, "content": content}
    return base | {"conversation_name": "general"} | more


def message(id, seconds, content, author="ann", **more):
    created_at = START + timedelta(seconds=seconds)
    return Message(
        ids.message_key("c", id), id, created_at, author, content, "c", "general", **more
    )


def transcript(context, messages, fixed=None, **more):
    """A conversation's day as a grouper gets it, with the atomic units of the fixed rules."""
    units = AtomicUnits(AtomicSettings())
    placed = units.place(Transcript([], [*context, *messages]))
    rules = {one.key: rule for one, _, rule in placed}
    return Transcript(context, messages, fixed or {}, units.unit_of, rules, **more)


def write_lines(path, records):
    path.write_text("".join(json.dumps(one) + "\n" for one in records), encoding="utf-8")
    return path


def analyse(workspace, records=(), **options):
    """Import and run all the stages, without the seconds that Dagster takes."""
    import_records(workspace, records)
    with workspace.writing(), Run(workspace, **options) as run:
        for _, last in run_ranges(workspace, run.plan, 1, run.record.max_cost_usd):
            for stage in STAGES.values():
                run.catch_up(stage, last)
    return run.record


def exports(workspace):
    return {name: list(export.rows(workspace)) for name, export in EXPORTS.items()}
