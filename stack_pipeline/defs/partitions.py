"""One partition for each day in the workspace's time zone."""

from datetime import date, datetime, timedelta

import dagster as dg

from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace

# Dagster's event log costs about 30 ms for each asset and day, empty or not. So a run names only
# its latest days; the stages catch up on older ones inside it, and a sensor reports those later.
NAMED_DAYS = 7


def daily_partitions(workspace: Workspace) -> dg.DailyPartitionsDefinition:
    today = today_in(workspace)
    with workspace.database.read() as connection:
        days = [today - timedelta(days=1), today, *ledger.archive_span(connection)]
    return dg.DailyPartitionsDefinition(
        start_date=min(days).isoformat(),
        timezone=workspace.settings.timezone,
        # Today is a partition, and so is any day that a fast clock wrote into the archive.
        end_offset=1 + (max(days) - today).days,
    )


def today_in(workspace: Workspace) -> date:
    return datetime.now(workspace.settings.zone).date()


def days_to_name(pending: list[date]) -> tuple[date, date]:
    return next(day for day in pending if (pending[-1] - day).days < NAMED_DAYS), pending[-1]


def range_tags(first: date, last: date) -> dict[str, str]:
    return {
        "dagster/asset_partition_range_start": first.isoformat(),
        "dagster/asset_partition_range_end": last.isoformat(),
    }
