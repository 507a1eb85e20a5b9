"""Asset checks on the invariants, over the days that a run analysed."""

from datetime import date

import dagster as dg

from stack_pipeline.pipeline.stages.stage import Stage
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.results import analysis

# For each asset: its check, and the table that must hold exactly one row for each message.
_CHECKS = {
    "atomic_units": ("each_message_in_one_atomic_unit", "atomic_units"),
    "validated_units": ("each_message_in_one_unit", "validated_units"),
    "stacks": ("each_message_in_one_stack", "stacks"),
    "summaries": ("each_message_published_once", "placements"),
    "episodes": ("each_message_in_one_episode", "episodes"),
}


def check_specs(stage: Stage) -> list[dg.AssetCheckSpec]:
    if stage.name not in _CHECKS:
        return []
    return [dg.AssetCheckSpec(_CHECKS[stage.name][0], asset=stage.name, blocking=True)]


def check_results(
    connection: Connection, stage: Stage, first: date, last: date
) -> list[dg.AssetCheckResult]:
    if stage.name not in _CHECKS:
        return []
    name, table = _CHECKS[stage.name]
    misplaced = analysis.misplaced_count(connection, table, first, last)
    metadata: dict[str, int | str] = {"misplaced": misplaced, "days": f"{first} to {last}"}
    return [dg.AssetCheckResult(check_name=name, passed=not misplaced, metadata=metadata)]
