from datetime import UTC, date, datetime, timedelta
from itertools import pairwise

import dagster as dg
import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs import housekeeping, partitions
from stack_pipeline.defs.build import build_definitions
from stack_pipeline.defs.housekeeping import fail_dead_runs
from stack_pipeline.defs.launch import launch_run
from stack_pipeline.defs.partitions import range_tags
from stack_pipeline.defs.resources import WORKSPACE_TAG
from stack_pipeline.pipeline import plan
from stack_pipeline.pipeline.plan import STAGES, make_plan
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.services.status import run_history
from stack_pipeline_tests.chat import analyse, exports, record, write_lines

DAY = 86_400


def execute(workspace, tags, job="analyse", **options):
    job = build_definitions(workspace).resolve_job_def(job)
    return job.execute_in_process(tags=tags, **options)


def tick(workspace, sensor, instance, cursor=None):
    definitions = build_definitions(workspace)
    context = dg.build_sensor_context(instance=instance, definitions=definitions, cursor=cursor)
    return definitions.resolve_sensor_def(sensor).evaluate_tick(context)


def test_the_entry_point_loads_and_shows_the_lineage():
    from stack_pipeline.definitions import defs

    dg.Definitions.validate_loadable(defs)
    specs = {spec.key.to_user_string(): spec for spec in defs.resolve_all_asset_specs()}
    parents = {
        name: {dep.asset_key.to_user_string() for dep in spec.deps} for name, spec in specs.items()
    }
    chain = ["raw_messages", "atomic_units", "validated_units", "stacks", "summaries"]
    for upstream, name in pairwise(chain):
        assert parents[name] - {"corrections"} == {upstream, name}
    assert parents["episodes"] == {"stacks", "episodes"}
    assert parents["raw_messages"] == {"archive"} and "corrections" in parents["summaries"]
    for name, stage in STAGES.items():
        assert (stage.upstream or "archive") in parents[name]
        assert specs[name].description and specs[name].metadata["dagster/column_schema"].columns


def test_every_partition_fills_in(imported, instance, monkeypatch):
    monkeypatch.setattr(partitions, "today_in", lambda workspace: date(2026, 3, 24))
    days = [str(date(2026, 3, 2) + timedelta(days=n)) for n in range(23)]
    monkeypatch.setattr(dg.DailyPartitionsDefinition, "get_partition_keys", lambda *_, **__: days)
    monkeypatch.setattr(housekeeping, "EVENTS_PER_TICK", 100)
    launched = launch_run(imported)
    assert launched.days == 3 and instance.get_run_by_id(launched.id).is_success
    stacks = dg.AssetKey("stacks")
    assert instance.get_materialized_partitions(stacks) == {"2026-03-22"}
    latest = instance.get_latest_materialization_event(stacks).asset_materialization
    assert latest.metadata["new"].value == 1
    for _ in range(2):
        events = tick(imported, "housekeeping", instance).asset_events
        assert [event for event in events if event.asset_key == stacks][-1].passed
        for event in events:
            instance.report_runless_asset_event(event)
    for name in ("archive", *STAGES):
        assert instance.get_materialized_partitions(dg.AssetKey(name)) == set(days)
    assert not tick(imported, "housekeeping", instance).asset_events


def test_a_long_archive_goes_in_runs_in_order(imported, instance, monkeypatch):
    monkeypatch.setattr(plan, "BATCH_MESSAGES", 8)
    first, second = tick(imported, "inbox", instance).run_requests
    execute(imported, first.tags)
    assert [bool(row["stack_id"]) for row in exports(imported)["messages"]] == [True, True, False]
    assert second.tags.items() >= range_tags(date(2026, 3, 22), date(2026, 3, 22)).items()


def test_a_queued_run_may_name_a_first_day_that_has_been_forgotten(imported):
    tags = range_tags(date(2026, 3, 2), date(2026, 3, 3))
    forget(imported, find_subject(imported, message="m0")[0])
    assert execute(imported, tags).success
    analyse(imported, full=True)
    assert partitions.daily_partitions(imported).get_first_partition_key() == "2026-03-03"


def test_a_backfill_redoes_its_days_with_the_same_result(imported):
    analyse(imported)
    before = exports(imported)
    execute(imported, range_tags(date(2026, 3, 2), date(2026, 3, 4)))
    assert run_history(imported)[0].days == 2
    assert exports(imported) == before


def test_a_check_fails_when_a_message_is_in_two_stacks(imported):
    analyse(imported)
    with imported.database.write() as connection:
        connection.execute("INSERT INTO stacks FROM stacks LIMIT 1")
    tags = {"stacks/launcher": "test"} | range_tags(date(2026, 3, 2), date(2026, 3, 2))
    result = execute(imported, tags, raise_on_error=False)
    failed = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert [check.check_name for check in failed] == ["each_message_in_one_stack"]
    assert run_history(imported)[0].status == "failed"


def test_the_schedule_catches_up_and_writes_the_digest(imported):
    definitions = build_definitions(imported)
    context = dg.build_schedule_context(
        scheduled_execution_time=datetime.now(UTC), repository_def=definitions.get_repository_def()
    )
    [request] = definitions.resolve_schedule_def("daily").evaluate_tick(context).run_requests
    execute(imported, request.tags, "analyse_and_digest")
    assert not make_plan(imported).days
    assert {path.suffix for path in imported.digests.iterdir()} == {".md", ".html"}


def test_the_sensor_analyses_the_inbox_once(imported, instance):
    analyse(imported)
    assert not tick(imported, "inbox", instance).run_requests
    write_lines(imported.inbox / "old.jsonl", [record("before the first day", -9 * DAY)])
    first = tick(imported, "inbox", instance)
    assert not tick(imported, "inbox", instance, first.cursor).run_requests
    execute(imported, first.run_requests[0].tags)
    assert [bool(row["stack_id"]) for row in exports(imported)["messages"]] == [True] * 4
    assert not tick(imported, "inbox", instance, first.cursor).run_requests


def test_automation_never_starts_a_paid_full_run(imported, instance):
    analyse(imported)
    imported.change_settings({"engine": "claude"})
    imported.save_settings()
    skipped = tick(imported, "inbox", instance)
    assert not skipped.run_requests and "costs money" in skipped.skip_message


def test_automation_does_not_go_on_past_a_max_cost(imported, instance):
    imported.change_settings({"engine": "claude"})
    imported.save_settings()
    assert tick(imported, "inbox", instance).run_requests
    with pytest.raises(StacksError), imported.writing(), Run(imported, max_cost=1):
        raise StacksError("stopped at the cap")
    assert "--max-cost" in tick(imported, "inbox", instance).skip_message


def test_a_dangling_link_does_not_stop_the_sensor(imported, instance):
    (imported.inbox / "gone.json").symlink_to("nowhere")
    assert tick(imported, "inbox", instance).run_requests


def test_a_run_stuck_in_starting_or_cancelling_frees_the_queue(imported, instance, monkeypatch):
    statuses = [dg.DagsterRunStatus[name] for name in ("STARTING", "CANCELING", "STARTED")]
    runs = [instance.add_run(dg.DagsterRun("mine", status=status)).run_id for status in statuses]
    fail_dead_runs(instance, imported)
    assert [instance.get_run_by_id(run).status for run in runs] == statuses
    monkeypatch.setattr(housekeeping, "STUCK_AFTER", timedelta(0))
    fail_dead_runs(instance, imported)
    assert [instance.get_run_by_id(run).is_failure for run in runs] == [True, True, False]


def test_a_run_that_died_before_it_had_a_record_frees_the_queue(imported, instance):
    def started(root):
        tags, status = {WORKSPACE_TAG: str(root)}, dg.DagsterRunStatus.STARTED
        return instance.add_run(dg.DagsterRun("analyse", tags=tags, status=status)).run_id

    ours, another = started(imported.root), started("another workspace")
    with imported.writing():
        fail_dead_runs(instance, imported)
    assert not instance.get_run_by_id(ours).is_failure
    fail_dead_runs(instance, imported)
    assert [instance.get_run_by_id(run).is_failure for run in (ours, another)] == [True, False]
