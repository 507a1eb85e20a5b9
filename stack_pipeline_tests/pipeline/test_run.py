from dataclasses import replace
from datetime import date

import loky
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline import plan, pool
from stack_pipeline.pipeline.plan import STAGES, make_plan
from stack_pipeline.pipeline.writers import QuotingWriter
from stack_pipeline.services.status import preview, run_history
from stack_pipeline_tests.chat import analyse, exports, record

DAY = 86_400


@pytest.fixture
def three_days(workspace):
    workspace.change_settings({"engine": "rules"})
    first = analyse(workspace, [record(f"m{n}", n * DAY // 2) for n in range(6)])
    assert (first.mode, first.days, first.new_messages) == ("full", 3, 6)
    return workspace


def test_nothing_new_analyses_no_day(three_days):
    again = analyse(three_days)
    assert (again.mode, again.status, again.days) == ("incremental", "completed", 0)


def test_one_new_day_analyses_one_and_keeps_the_ids(three_days):
    before = exports(three_days)["messages"]
    later = analyse(three_days, [record("new", 200 * DAY)])
    assert (later.days, later.new_messages, later.context_messages) == (1, 1, 6)
    assert exports(three_days)["messages"][:-1] == before


def test_a_late_message_redoes_its_day_and_those_after(three_days):
    assert analyse(three_days, [record("late", DAY + 5)]).days == 2


def test_an_edit_redoes_its_day(three_days):
    edit = record("m4", 2 * DAY, "another text", edited_at="2026-03-09T00:00:00Z")
    assert analyse(three_days, [edit]).days == 1


def test_a_setting_redoes_only_the_stages_that_it_changes(three_days):
    three_days.change_settings({"episodes.boundary_threshold": 0.3})
    assert [stage for stage, days in make_plan(three_days).pending.items() if days] == ["episodes"]


def test_another_time_zone_moves_messages_to_their_new_days(three_days):
    three_days.change_settings({"timezone": "Pacific/Auckland"})
    again = analyse(three_days)
    assert (again.mode, again.days, again.last_day) == ("full", 4, date(2026, 3, 5))


def test_a_preview_counts_and_changes_nothing(three_days):
    import_records(three_days, [record("new", 5 * DAY)])
    stored = three_days.database.path.read_bytes()
    expected = preview(three_days)
    assert (expected.days, expected.new_messages, expected.cost_usd) == (1, 1, 0)
    assert preview(three_days, full=True).new_messages == 7
    assert three_days.database.path.read_bytes() == stored


def test_a_failed_full_run_leaves_the_earlier_results_readable(three_days, monkeypatch):
    before = exports(three_days)
    summarise = QuotingWriter.summarise

    def fail_on_the_second_day(engine, stacks):
        if stacks[0].day == date(2026, 3, 3):
            raise MemoryError("no room")
        return summarise(engine, stacks)

    monkeypatch.setattr(plan, "BATCH_MESSAGES", 1)
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(QuotingWriter, "summarise", fail_on_the_second_day)
        analyse(three_days, full=True)
    [failed] = run_history(three_days, limit=1)
    assert (failed.status, failed.error, failed.days) == ("failed", "MemoryError: no room", 1)
    assert exports(three_days) == before
    assert analyse(three_days).days == 2


def test_a_failure_in_a_worker_fails_the_run_and_keeps_its_traceback(three_days, monkeypatch):
    def fail_in_the_worker(batch):
        return [1 // 0] if batch.shard.number else []

    broken = replace(STAGES["episodes"], analyse=fail_in_the_worker)
    monkeypatch.setitem(STAGES, "episodes", broken)
    monkeypatch.setattr(pool, "SHARDED_FROM", 1)
    monkeypatch.setattr(loky, "cpu_count", lambda: 2)
    with pytest.raises(ZeroDivisionError) as raised:
        analyse(three_days, full=True)
    assert "in fail_in_the_worker" in str(raised.value.__cause__)
    assert run_history(three_days)[0].status == "failed"
    assert len(make_plan(three_days).pending["episodes"]) == 3


def test_batches_grow_and_are_smaller_under_a_cap(workspace, monkeypatch):
    import_records(workspace, [record(f"m{n}", n * DAY) for n in range(20)])
    monkeypatch.setattr(plan, "BATCH_MESSAGES", 8)
    whole = make_plan(workspace)
    assert [len(days) for days in whole.passes()] == [2, 2, 4, 8, 4]
    assert all(list(whole.batches(days)) == [days] for days in whole.passes())
    capped = whole.passes(is_capped=True)
    assert [len(days) for days in capped] == [1, 1, 1, 1, 2, 3, 4, 6, 1]


def test_a_day_that_loses_all_its_messages_is_pending(three_days):
    import_records(three_days, [record(f"m{n}", n * DAY // 2, deleted=True) for n in (4, 5)])
    assert preview(three_days).days == 1
    analyse(three_days)
    assert sum(stack["message_count"] for stack in exports(three_days)["stacks"]) == 4
    assert preview(three_days).days == 0


def test_a_run_goes_by_the_settings_that_it_finds_when_its_turn_comes(three_days, stacks):
    stacks("config", "schedule_hour", "9")
    analyse(three_days, [record("new", 5 * DAY)])
    assert three_days.settings.schedule_hour == 9
    assert stacks("config", "schedule_hour", "--json").json == {"schedule_hour": 9}
