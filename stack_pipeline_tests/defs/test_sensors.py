"""The inbox sensor, and the runs that housekeeping fails."""

import time
from datetime import timedelta

import dagster as dg
import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.ids import digest
from stack_pipeline.defs import liveness
from stack_pipeline.defs.automation import housekeeping
from stack_pipeline.defs.automation.housekeeping import fail_dead_runs
from stack_pipeline.defs.automation.requests import REQUEST_TAG
from stack_pipeline.defs.resources import LAUNCHER_TAG, LOCKED_TAG, RUN_TAG, WORKSPACE_TAG
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline.run import Run
from stack_pipeline_tests.automation import named
from stack_pipeline_tests.chat import analyse, exports, record, write_lines
from stack_pipeline_tests.defs.test_assets import break_stage

DAY = 86_400
Status = dg.DagsterRunStatus


@pytest.mark.parametrize(
    ("day", "days"), [(25, ("2026-03-27", "2026-03-27")), (-1, ("2026-03-01", "2026-03-22"))]
)
def test_a_file_is_imported_and_then_a_run_names_its_days(imported, daemon, day, days):
    analyse(imported)
    assert not daemon.settle("inbox")
    write_lines(imported.inbox / "more.jsonl", [record("more", day * DAY)])
    fetched, analysed = runs = daemon.settle("inbox")
    assert named(runs) == [("fetch",), ("analyse", *days)] and fetched.success
    partitions = [event.partition for event in analysed.asset_materializations_for_node("stacks")]
    assert (partitions[0], partitions[-1]) == days
    assert [bool(row["stack_id"]) for row in exports(imported)["messages"]] == [True] * 4


def test_a_malformed_file_fails_its_run_and_the_check_until_it_is_removed(imported, daemon):
    def passed(run):
        [check] = [c for c in run.get_asset_check_evaluations() if c.asset_key.path == ["archive"]]
        return check.passed

    analyse(imported)
    (imported.inbox / "okapi.json").write_text('{"messages": [{"okapi')
    write_lines(imported.inbox / "sound.jsonl", [record("more", 20 * DAY + 5)])
    fetched, analysed = daemon.settle("inbox")
    assert (fetched.success, analysed.success) == (False, True)
    assert not passed(fetched) and not passed(analysed)
    assert "okapi" not in str(daemon.instance.all_logs(fetched.run_id)).lower()
    (imported.inbox / "failed/okapi.json").unlink()
    assert passed(daemon.run("fetch"))


def test_a_failing_analysis_is_tried_once_by_each_daemon(imported, daemon, monkeypatch):
    monkeypatch.setattr("stack_pipeline.defs.automation.requests.NAMED_BY_DAEMON", 1)
    break_stage(monkeypatch, "stacks")
    assert [run.success for run in daemon.settle("inbox")] == [False]
    assert "tried already" in daemon.tick("inbox").skip_message
    monkeypatch.setenv(liveness.START_VARIABLE, "another")
    assert daemon.tick("inbox").run_requests


def test_nothing_is_asked_twice_while_a_run_is_queued(imported, daemon):
    tags = {REQUEST_TAG: digest(imported.root), LAUNCHER_TAG: "morning"}
    daemon.instance.add_run(dg.DagsterRun("analyse", tags=tags, status=Status.STARTING))
    assert not any(daemon.tick(name).run_requests for name in ("inbox", "morning", "housekeeping"))


def test_automation_never_starts_a_paid_full_run(imported, daemon):
    analyse(imported)
    imported.change_settings({"engine": "claude"})
    imported.save_settings()
    skipped = daemon.tick("inbox")
    assert not skipped.run_requests and "costs money" in skipped.skip_message


@pytest.mark.parametrize(
    ("is_first", "new_days", "job"),
    [(True, 1, "deliver"), (False, 1, "analyse"), (False, 32, "deliver")],
)
def test_the_apps_daemon_pays_only_for_keeping_up(
    imported, daemon, monkeypatch, is_first, new_days, job
):
    if not is_first:
        analyse(imported)
    writer = {"provider": "anthropic", "since": "2026-03-23"}
    imported.change_settings({"writer": writer})
    imported.save_settings()
    import_records(imported, [record(f"n{n}", (21 + n) * DAY) for n in range(new_days)])
    monkeypatch.setenv(liveness.COMMAND_VARIABLE, "serve")
    assert "waits for the daily run" in daemon.tick("inbox").skip_message
    daemon.strike()
    assert daemon.tick("morning").run_requests[0].job_name == job


def test_automation_does_not_go_on_past_a_max_cost(imported, daemon):
    imported.change_settings({"engine": "claude"})
    imported.save_settings()
    assert daemon.tick("inbox").run_requests
    with pytest.raises(StacksError), imported.writing(), Run(imported, max_cost=1):
        raise StacksError("stopped at the cap")
    assert "--max-cost" in daemon.tick("inbox").skip_message


@pytest.mark.parametrize("started_for", [None, "another workspace", "this one"])
def test_a_daemon_that_is_not_ours_shows_by_its_ticks(imported, daemon, monkeypatch, started_for):
    if started_for:
        monkeypatch.setenv(liveness.COMMAND_VARIABLE, "dagster")
    if started_for == "this one":
        monkeypatch.setenv("STACKS_WORKSPACE", str(imported.root))
    daemon.tick("morning")
    assert liveness.has_foreign_daemon(imported) == (started_for != "this one")


def test_a_dangling_link_does_not_stop_the_sensor(imported, daemon):
    (imported.inbox / "gone.json").symlink_to("nowhere")
    assert daemon.tick("inbox").run_requests[-1].job_name == "fetch"


def test_a_run_that_never_got_going_frees_the_queue(imported, daemon, monkeypatch):
    instance, ours = daemon.instance, {REQUEST_TAG: digest(imported.root)}
    kinds = [(Status.STARTING, {}), (Status.CANCELING, {}), (Status.STARTED, ours)]
    runs = [
        instance.add_run(dg.DagsterRun("job", status=status, tags=tags)).run_id
        for status, tags in [*kinds, (Status.STARTED, {})]
    ]
    fail_dead_runs(instance, imported)
    assert not any(instance.get_run_by_id(run).is_failure for run in runs)
    monkeypatch.setattr(housekeeping, "STUCK_AFTER", timedelta(0))
    fail_dead_runs(instance, imported)
    assert [instance.get_run_by_id(run).is_failure for run in runs] == [True, True, True, False]
    monkeypatch.setattr("psutil.boot_time", time.time)  # The user's run began before a restart.
    fail_dead_runs(instance, imported)
    assert instance.get_run_by_id(runs[-1]).is_failure


def test_a_commands_run_lives_while_the_command_or_its_re_execution_does(imported, daemon):
    def started(command):
        tags = {WORKSPACE_TAG: str(imported.root), RUN_TAG: command}
        return instance.add_run(dg.DagsterRun("analyse", tags=tags, status=Status.STARTED)).run_id

    instance = daemon.instance
    # Dagster's UI copies a run's tags when it executes it again.
    runs = dead, again, _ = started("ended"), started("ended"), started("going")
    with liveness.holding(imported, again), liveness.holding(imported, "going"):
        fail_dead_runs(instance, imported)
    assert [run for run in runs if instance.get_run_by_id(run).is_failure] == [dead]


def test_a_re_execution_is_not_dead_before_it_has_taken_its_lock(imported, daemon):
    def again(status):
        family = {"parent_run_id": first.run_id, "root_run_id": first.run_id}
        run = dg.DagsterRun("fetch", tags=first.tags, status=status, **family)
        return instance.add_run(run).run_id

    instance = daemon.instance
    first = instance.get_run_by_id(daemon.run("fetch").run_id)
    assert first.tags[LOCKED_TAG] == first.run_id
    runs = *_, dead = again(Status.STARTING), again(Status.STARTED), again(Status.STARTED)
    instance.add_run_tags(dead, {LOCKED_TAG: dead})
    fail_dead_runs(instance, imported)
    assert [run for run in runs if instance.get_run_by_id(run).is_failure] == [dead]


def test_a_run_whose_process_died_frees_the_queue(imported, daemon):
    def started(root):
        tags = {WORKSPACE_TAG: str(root)}
        return instance.add_run(dg.DagsterRun("deliver", tags=tags, status=Status.STARTED)).run_id

    instance = daemon.instance
    runs = dead, alive, _ = started(imported.root), started(imported.root), started("another")
    with liveness.holding(imported, alive):
        fail_dead_runs(instance, imported)
    assert [run for run in runs if instance.get_run_by_id(run).is_failure] == [dead]
