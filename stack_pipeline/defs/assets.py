"""The assets that follow the archive: one for each stage, the corrections, and the daily digest."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from stack_pipeline.defs.checks import check_specs
from stack_pipeline.defs.materializing import materialize
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.defs.redaction import redacting_errors
from stack_pipeline.defs.resources import LAUNCHER_TAG, Session
from stack_pipeline.defs.specs import DAILY, GROUP, table_metadata
from stack_pipeline.pipeline.plan import STAGES, stage_versions
from stack_pipeline.services import daily
from stack_pipeline.store.workspace import Workspace

Context = dg.AssetExecutionContext
CurrentRun = dg.ResourceParam[Session]
Result = Iterator[dg.MaterializeResult[Any]]

_PREVIOUS_DAY = dg.TimeWindowPartitionMapping(start_offset=-1, end_offset=-1)

corrections = dg.AssetSpec(
    "corrections",
    description="The user's renames, mutes, merges and moves. Each takes effect when it is made.",
    group_name=GROUP,
    kinds={"duckdb"},
).with_io_manager_key("frames")


def daily_assets(
    workspace: Workspace, partitions: dg.DailyPartitionsDefinition
) -> list[dg.AssetsDefinition]:
    """The assets that have a partition for each of this workspace's days."""
    versions, tables = stage_versions(workspace.settings), table_metadata(workspace, STAGES)

    def daily_asset(
        *upstream: str, previous_day: bool = False
    ) -> Callable[[Callable[..., Result]], dg.AssetsDefinition]:
        def define(compute: Callable[..., Result]) -> dg.AssetsDefinition:
            name = compute.__name__
            own = [dg.AssetDep(name, partition_mapping=_PREVIOUS_DAY)] if previous_day else []
            return dg.asset(
                deps=[*upstream, *own],
                partitions_def=partitions,
                backfill_policy=dg.BackfillPolicy.single_run(),
                code_version=versions[name],
                freshness_policy=DAILY,
                check_specs=check_specs(name),
                io_manager_key="frames",
                group_name=GROUP,
                kinds={"duckdb"},
                metadata=tables[name],
            )(compute)

        return define

    @daily_asset("archive")
    def raw_messages(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """The day's messages, each tied to the one that the source says it answers or follows."""
        yield materialize(STAGES["raw_messages"], context, run, duckdb)

    @daily_asset("raw_messages", previous_day=True)
    def atomic_units(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Runs of messages that the fixed rules join: thread, closeness, thanks and late reply."""
        yield materialize(STAGES["atomic_units"], context, run, duckdb)

    @daily_asset("atomic_units", previous_day=True)
    def validated_units(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Coherent exchanges: the atomic units kept, split or merged, each with its reason."""
        yield materialize(STAGES["validated_units"], context, run, duckdb)

    @daily_asset("validated_units", previous_day=True)
    def stacks(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Topics: validated units about the same thing, across days and conversations."""
        yield materialize(STAGES["stacks"], context, run, duckdb)

    @daily_asset("stacks", "corrections", previous_day=True)
    def summaries(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """For each stack that the day touched: its title, what is new, and its cited points."""
        yield materialize(STAGES["summaries"], context, run, duckdb)

    @daily_asset("stacks", previous_day=True)
    def episodes(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """Stretches of one conversation between two breaks or changes of subject."""
        yield materialize(STAGES["episodes"], context, run, duckdb)

    @daily_asset("validated_units")
    def search_index(context: Context, run: CurrentRun, duckdb: DuckDBResource) -> Result:
        """The words and meaning of every message, for search, ask and decide."""
        yield materialize(STAGES["search_index"], context, run, duckdb)

    return [raw_messages, atomic_units, validated_units, stacks, summaries, episodes, search_index]


@dg.asset(
    deps=["summaries"],
    check_specs=[dg.AssetCheckSpec("no_recipient_waits", asset="daily_digest")],
    freshness_policy=DAILY,
    group_name=GROUP,
)
def daily_digest(context: Context, run: CurrentRun) -> Result:
    """The digest as Markdown and HTML in the workspace, and posted to each recipient."""
    from stack_pipeline.services.delivery.files import write_digests
    from stack_pipeline.services.delivery.posting import post_digests, raise_failures
    from stack_pipeline.services.delivery.recipients import list_recipients
    from stack_pipeline.services.sharing import access_of

    workspace = run.workspace
    with redacting_errors(run):
        # The daily run posts to each recipient once a day. A run by hand posts whatever is new.
        is_by_hand = LAUNCHER_TAG not in context.run.tags or context.run.parent_run_id
        morning = None if is_by_hand else daily.latest_morning(workspace)
        now, today = datetime.now(UTC), today_in(workspace)
        names = daily.recipients_to_post_to(workspace, morning, now) if morning else None
        reports = post_digests(workspace, unfinished=today, names=names)
        paths = write_digests(workspace, today)
        if morning:
            daily.note_delivered(workspace, morning)
        raise_failures(reports)
        withheld = {one.name: one.withheld for one in reports}
        withheld["digests/"] = len(access_of(workspace, "digests").withheld)
        waiting = sum(bool(one.retry_at) for one in list_recipients(workspace))
    check = dg.AssetCheckResult(
        passed=not waiting, severity=dg.AssetCheckSeverity.WARN, metadata={"recipients": waiting}
    )
    files = {path.suffix[1:]: dg.MetadataValue.path(path) for path in paths}
    yield dg.MaterializeResult(
        metadata={
            **files,
            "outcomes": {one.name: one.outcome for one in reports if one.outcome},
            "posts": sum(one.posts for one in reports),
            "messages": sum(one.messages for one in reports),
            "conversations withheld": withheld,
        },
        check_results=[check],
    )
