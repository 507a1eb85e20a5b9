"""The lineage, and what Dagster makes of runs and backfills."""

from datetime import date, timedelta
from itertools import pairwise

import dagster as dg
import pytest
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from stack_pipeline.defs import partitions
from stack_pipeline.defs.automation import housekeeping
from stack_pipeline.defs.launch import launch_run
from stack_pipeline.defs.partitions import range_tags, today_in
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline import plan
from stack_pipeline.pipeline.plan import STAGES, make_plan
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.services.status import run_history
from stack_pipeline_tests.automation import END, START, Daemon, named
from stack_pipeline_tests.chat import START as FIRST
from stack_pipeline_tests.chat import analyse, exports, record

CHAIN = ["raw_messages", "atomic_units", "validated_units", "stacks", "summaries"]


def days_ago(workspace, *numbers):
    """A record on each of these days."""
    today = (today_in(workspace) - FIRST.date()).days
    return [record(f"m{number}", (today - number) * 86_400) for number in numbers]


def statuses(daemon, days):
    """What the UI says of these days, by asset."""
    graph, instance = daemon.loaded().resolve_asset_graph(), daemon.instance
    resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
    return {
        name: {resolver.get_status(dg.AssetKey(name), str(day)).name for day in days}
        for name in STAGES
    }


def backfill(daemon, first, last):
    """As Dagster does it: a run for each asset."""
    tags = range_tags(first, last) | {"dagster/backfill": f"{first}{last}"}
    assert all(daemon.run("analyse", tags, [dg.AssetKey(name)]).success for name in CHAIN)


def test_the_entry_point_loads_and_shows_the_lineage():
    from stack_pipeline.definitions import defs

    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    parents = {
        name: {dep.asset_key.to_user_string() for dep in spec.deps} for name, spec in specs.items()
    }
    for upstream, name in pairwise(CHAIN):
        assert parents[name] - {"corrections"} == {upstream, name}
    assert parents["episodes"] == {"stacks", "episodes"}
    assert parents["raw_messages"] == {"archive"} and "corrections" in parents["summaries"]
    for name, stage in STAGES.items():
        assert (stage.upstream or "archive") in parents[name]
        assert specs[name].description and specs[name].metadata["dagster/column_schema"].columns
    with_policy = {name for name, spec in specs.items() if spec.freshness_policy}
    assert with_policy == {*STAGES, "daily_digest"}


def test_old_days_are_reported_and_a_backfill_leaves_nothing_stale(workspace, monkeypatch):
    monkeypatch.setattr(housekeeping, "NAMED_BY_DAEMON", 3)
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    days = [today_in(workspace) - timedelta(days=number) for number in range(7, 1, -1)]
    import_records(workspace, days_ago(workspace, 7, 6, 3, 2))
    launch_run(workspace)
    with Daemon(workspace) as daemon:
        [launched] = daemon.instance.get_runs()
        assert (launched.tags[START], launched.tags[END]) == (str(days[4]), str(days[5]))
        reports = daemon.settle("housekeeping")
        assert named(reports) == [
            ("analyse", str(days[a]), str(days[b])) for a, b in ((1, 3), (0, 0))
        ]
        [event] = reports[1].asset_materializations_for_node("stacks")
        assert event.metadata["dagster/partition_row_count"].value == 1
        assert len(run_history(workspace)) == 1

        backfill(daemon, days[1], days[4])
        assert statuses(daemon, days) == {name: {"FRESH"} for name in STAGES}
        assert [run.days for run in run_history(workspace)] == [2, 4]

        workspace.change_settings({"episodes.boundary_threshold": 0.9})
        workspace.save_settings()
        stale = {name for name, own in statuses(daemon, days).items() if own == {"STALE"}}
        assert stale == {name for name, own in make_plan(workspace).pending.items() if own}
        assert stale == {"episodes"} and not daemon.settle("housekeeping")
        launch_run(workspace)
        daemon.settle("housekeeping")
        assert statuses(daemon, days) == {name: {"FRESH"} for name in STAGES}


def test_a_command_names_every_day_of_a_month(imported):
    ranges = partitions.run_ranges(imported, make_plan(imported), partitions.NAMED_BY_COMMAND)
    assert ranges == [(date(2026, 3, 2), date(2026, 3, 22))]


def test_reporting_old_days_neither_waits_for_a_writer_nor_analyses(imported, daemon):
    analyse(imported)
    [request] = daemon.tick("housekeeping").run_requests
    import_records(imported, [record("late", 5)])
    tags = request.tags | range_tags(date(2026, 3, 2), date(2026, 3, 3))
    with imported.writing():
        assert daemon.run("analyse", tags, request.asset_selection).success
    assert len(make_plan(imported).days) == 3


def test_a_long_archive_goes_in_runs_in_order(imported, daemon, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_MESSAGES", 8)
    first, second = daemon.tick("inbox").run_requests
    assert named([daemon.execute(first)]) == [("analyse", "2026-03-02", "2026-03-03")]
    assert [bool(row["stack_id"]) for row in exports(imported)["messages"]] == [True, True, False]
    assert second.tags.items() >= range_tags(date(2026, 3, 22), date(2026, 3, 22)).items()


def test_a_queued_run_may_name_a_first_day_that_has_been_forgotten(imported, daemon):
    forget(imported, find_subject(imported, message="m0")[0])
    assert daemon.run("analyse", range_tags(date(2026, 3, 2), date(2026, 3, 3))).success
    analyse(imported, full=True)
    assert partitions.daily_partitions(imported).get_first_partition_key() == "2026-03-03"


def test_a_backfill_redoes_its_days_with_the_same_result(imported, daemon):
    analyse(imported)
    before = exports(imported)
    daemon.run("analyse", range_tags(date(2026, 3, 2), date(2026, 3, 4)))
    assert run_history(imported)[0].days == 2
    assert exports(imported) == before


def test_a_backfill_with_a_failed_run_is_one_failed_row(imported, daemon):
    tags = range_tags(date(2026, 3, 2), date(2026, 3, 3)) | {"dagster/backfill": "b"}
    runs = [daemon.run("analyse", tags, [dg.AssetKey(name)]) for name in ("stacks", "raw_messages")]
    [row] = run_history(imported)
    assert [run.success for run in runs] == [False, True]
    assert (row.id, row.status) == (runs[0].run_id, "failed") and "not up to date" in row.error


@pytest.mark.parametrize("launcher", ["inbox", "housekeeping"])
def test_a_check_fails_when_a_message_is_in_two_stacks(imported, daemon, launcher):
    analyse(imported)
    with imported.database.write() as connection:
        connection.execute("INSERT INTO stacks FROM stacks LIMIT 1")
    tags = {"stacks/launcher": launcher} | range_tags(date(2026, 3, 2), date(2026, 3, 2))
    result = daemon.run("analyse", tags)
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert [check.check_name for check in failed] == ["each_message_in_one_stack"]
    assert not result.success
    assert run_history(imported)[0].status == ("failed" if launcher == "inbox" else "completed")
