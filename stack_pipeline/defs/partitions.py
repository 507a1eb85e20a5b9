"""One partition for each day in the workspace's time zone, and the ranges that our runs name."""

from datetime import date, datetime, timedelta

import dagster as dg

from stack_pipeline.pipeline.plan import Plan
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

# Dagster's event log costs about 15 ms for each asset and day, empty or not. So runs name only
# their latest days; each asset catches up on its older ones, and a sensor reports those later.
NAMED_BY_COMMAND = 31
NAMED_BY_DAEMON = 62  # Nobody waits for these.


def daily_partitions(workspace: Workspace) -> dg.DailyPartitionsDefinition:
    """Return a partition for each day from the archive's first to today."""
    today = today_in(workspace)
    with workspace.database.read() as connection:
        days = [today - timedelta(days=1), today, *ledger.archive_span(connection)]
        days.append(ledger.former_first_day(connection) or today)
    return dg.DailyPartitionsDefinition(
        start_date=min(days).isoformat(),
        timezone=workspace.settings.timezone,
        # Today is a partition, and so is any day that a fast clock wrote into the archive.
        end_offset=1 + (max(days) - today).days,
    )


def today_in(workspace: Workspace) -> date:
    return datetime.now(workspace.settings.zone).date()


def run_ranges(
    workspace: Workspace, plan: Plan, named_days: int, max_cost: float | None = None
) -> list[tuple[date, date]]:
    """Return the first and last partition of each run of the plan. There is one run a batch.

    A run names those of its days that are among the plan's latest `named_days`, or else its last.
    """
    settings = workspace.settings
    is_capped = settings.llm_groups or (settings.uses_llm and max_cost is not None)
    batches = list(plan.passes(is_capped))
    return [
        (
            next((day for day in days if (batches[-1][-1] - day).days < named_days), days[-1]),
            days[-1],
        )
        for days in batches
    ]


def range_tags(first: date, last: date) -> dict[str, str]:
    return {
        "dagster/asset_partition_range_start": first.isoformat(),
        "dagster/asset_partition_range_end": last.isoformat(),
    }
