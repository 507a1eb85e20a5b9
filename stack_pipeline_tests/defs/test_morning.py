"""The daily run, step by step. `test_daemon.py` has it with the real daemon."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from stack_pipeline.core.settings import Settings
from stack_pipeline.defs.automation import morning
from stack_pipeline.defs.partitions import today_in
from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.services import daily, sharing
from stack_pipeline.services.delivery import due
from stack_pipeline.services.delivery.posting import post_now
from stack_pipeline.services.status import run_history
from stack_pipeline.store.results import mornings
from stack_pipeline_tests.automation import END, named
from stack_pipeline_tests.chat import analyse, record, write_lines
from stack_pipeline_tests.defs.test_assets import break_stage

DAY = 86_400


@pytest.fixture(autouse=True)
def few_days(monkeypatch):
    monkeypatch.setattr("stack_pipeline.defs.automation.requests.NAMED_BY_DAEMON", 1)


@pytest.fixture
def add_recipient(imported, hook, monkeypatch):
    def add():
        own = {"service": "webhook", "secret_env": "HOOK", "private": True}
        imported.change_settings({"recipients.news": own})
        imported.save_settings()

    monkeypatch.setenv("HOOK", hook.url)
    return add


def jobs(results):
    return [job for job, *_ in named(results)]


def test_a_first_daemon_makes_up_the_morning_once(imported, daemon, add_recipient, hook):
    add_recipient()
    assert jobs(daemon.settle("morning")) == ["fetch", "analyse", "deliver"]
    assert not make_plan(imported).days and len(hook.posts) == 1 and "okapi" in hook.text
    assert {path.suffix for path in imported.digests.iterdir()} == {".md", ".html"}
    assert len(run_history(imported)) == 1 and daily.latest_morning(imported).ended_at
    posted = daemon.instance.get_latest_materialization_event(dg.AssetKey("daily_digest"))
    assert posted.asset_materialization.metadata["outcomes"].value == {"news": "delivered"}

    analyse(imported, [record("later", 20 * DAY + 60, "We decided to paint the north paddock")])
    daemon.cursors.clear()  # as after Dagster's folder was deleted
    assert not daemon.settle("morning") and len(hook.posts) == 1


def test_later_mornings_are_the_schedules_to_begin(imported, daemon):
    analyse(imported)
    daemon.settle("morning")
    with imported.database.write() as connection:
        mornings.save(connection, mornings.Morning(*[datetime.now(UTC) - timedelta(days=2)] * 4))
    assert not daemon.settle("morning")  # So stopping the schedule stops the digest.
    daemon.strike()
    assert "going" in daemon.tick("inbox").skip_message
    days = [str(today_in(imported) - timedelta(days=ago)) for ago in (1, 0)]
    assert named(daemon.settle("morning")) == [("analyse", *days), ("deliver",)]
    # The empty days before those are finished too, now that their chat has been looked for.
    [report] = daemon.tick("housekeeping").run_requests
    assert report.tags[END] == str(today_in(imported) - timedelta(days=2))


def test_a_new_recipient_and_a_failed_post_wait_for_no_morning(
    imported, daemon, add_recipient, hook, monkeypatch
):
    daemon.settle("morning")
    add_recipient()
    hook.faults = [(500, {}, "")] * 2
    monkeypatch.setattr(due, "FIRST_PAUSE", timedelta(0))
    monkeypatch.setattr(morning, "_FIRST_WAIT", timedelta(0))
    with imported.writing():  # Posting needs no writer's lock.
        runs = daemon.settle("morning")
    assert jobs(runs) == ["deliver"] * 3 and [run.success for run in runs] == [False, False, True]
    assert len(hook.posts) == 1 and [run.status for run in run_history(imported)] == ["completed"]


def test_a_failed_analysis_is_not_repeated_and_the_morning_ends(imported, daemon, monkeypatch):
    break_stage(monkeypatch, "episodes")
    assert [run.success for run in daemon.settle("morning")] == [True, False, True]


def test_a_run_that_dies_is_asked_for_again_less_and_less_often(imported):
    cursor, began = morning._Cursor(), datetime(2026, 3, 2, 6, tzinfo=UTC)
    seconds = range(0, 3 * 3600, 10)
    own = mornings.Morning(began)
    asked = [s for s in seconds if cursor.may_ask("fetch", own, began + timedelta(seconds=s))]
    assert asked == [0, 30, 90, 210, 450, 930, 1890, 3810, 7410]
    assert cursor.may_ask("fetch", own, began)  # The clock was put back.


def test_a_scheduled_run_that_died_unnoted_is_made_up(imported, daemon):
    daemon.settle("morning")
    earlier, tags = daily.latest_morning(imported), daemon.scheduled().tags
    assert daily.latest_morning(imported) == earlier  # The tick itself changes nothing.
    daemon.instance.add_run(dg.DagsterRun("fetch", tags=tags, status=dg.DagsterRunStatus.FAILURE))
    assert jobs(daemon.settle("morning")) == ["fetch", "analyse", "deliver"]


def test_an_inbox_that_cannot_be_imported_holds_up_no_digest(imported, daemon, add_recipient, hook):
    add_recipient()
    (imported.inbox / "failed").touch()
    (imported.inbox / "bad.json").write_text("{")
    assert [run.success for run in daemon.settle("morning")] == [False, True, True] and hook.posts


def test_a_post_by_hand_before_the_fetch_is_not_the_mornings(imported, daemon, add_recipient, hook):
    add_recipient()
    analyse(imported)
    daily.begin(imported, datetime.now(UTC))
    post_now(imported, "news")
    said = record("new", 21 * DAY, "We decided to paint the north paddock")
    write_lines(imported.inbox / "new.jsonl", [said])
    daemon.settle("morning")
    assert ["paint" in post.body for post in hook.posts] == [False, True]


@pytest.mark.parametrize("how", ["allow", "mark"])
def test_what_was_withheld_is_posted_once_it_is_allowed(imported, daemon, add_recipient, hook, how):
    add_recipient()
    sharing.revoke(imported, "news", (), everything=True)
    daemon.settle("morning")
    assert not hook.posts
    if how == "allow":
        sharing.allow(imported, "news", (), everything=True)
    else:
        sharing.mark(imported, "public", (), all_unstated=True)
    assert jobs(daemon.settle("morning")) == ["deliver"] and "okapi" in hook.text


def test_a_digest_that_waits_for_analysis_fails_its_check(imported, daemon, add_recipient):
    def passed():
        [check] = daemon.run("deliver").get_asset_check_evaluations()
        return check.passed

    add_recipient()
    assert not passed()
    analyse(imported)
    assert passed()


@pytest.mark.parametrize(
    ("now", "before", "after"),
    [
        ("2026-03-28T03:59Z", "2026-03-27T04:00Z", "2026-03-28T04:00Z"),
        ("2026-03-28T04:00Z", "2026-03-28T04:00Z", "2026-03-29T03:00Z"),  # Summer time begins.
        ("2026-10-24T22:00Z", "2026-10-24T03:00Z", "2026-10-25T04:00Z"),
    ],
)
def test_the_hour_is_the_workspaces(now, before, after):
    settings, now = Settings(timezone="Europe/Kyiv"), datetime.fromisoformat(now)
    times = daily.scheduled_before(settings, now), daily.scheduled_after(settings, now)
    assert [time.astimezone(UTC) for time in times] == [
        *map(datetime.fromisoformat, (before, after))
    ]
