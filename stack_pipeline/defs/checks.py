"""Asset checks on the invariants, over the days that a run analysed."""

from datetime import date

import dagster as dg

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


def check_specs(asset: str) -> list[dg.AssetCheckSpec]:
    if asset not in _CHECKS:
        return []
    return [dg.AssetCheckSpec(_CHECKS[asset][0], asset=asset, blocking=True)]


def check_results(connection: Connection, asset: str, days: set[date]) -> list[dg.AssetCheckResult]:
    """Run the asset's check, if it has one, from the first of these days to the last."""
    if asset not in _CHECKS:
        return []
    name, table = _CHECKS[asset]
    if not days:
        return [dg.AssetCheckResult(check_name=name, passed=True, description="No day to check.")]
    misplaced = analysis.misplaced_count(connection, table, min(days), max(days))
    metadata: dict[str, int | str] = {"misplaced": misplaced, "days": f"{min(days)} to {max(days)}"}
    return [dg.AssetCheckResult(check_name=name, passed=not misplaced, metadata=metadata)]
