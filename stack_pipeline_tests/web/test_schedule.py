"""What Settings says of the daily run."""

from datetime import UTC, datetime, timedelta

import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.defs import liveness
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services import daily
from stack_pipeline.store.results import mornings
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.web.serving import client_of, guest_of, words_of


def change(workspace, changes):
    workspace.change_settings(changes)
    workspace.save_settings()


def test_a_next_run_is_promised_only_while_a_daemon_runs(threads):
    change(threads, {"recipients.news": {"service": "webhook", "secret_env": "HOOK"}})
    client = client_of(threads)
    page = words_of(client.get("/settings"))
    assert "started without its schedule" in page and "next run" not in page
    client.post("/settings/schedule", data={"hour": 9})
    with liveness.holding(threads, liveness.DAEMON):
        page = words_of(client.get("/settings"))
    due = daily.scheduled_after(Workspace(threads.root).settings, datetime.now(UTC))
    assert f"The next run is on {due.day} {due:%b %Y} at 09:00" in page


def test_the_last_run_is_shown_in_the_workspaces_zone_with_its_failure(threads):
    change(threads, {"timezone": "Europe/Kyiv"})
    began = datetime(2026, 3, 9, 4, tzinfo=UTC)
    with threads.database.write() as connection:
        mornings.save(connection, mornings.Morning(began))
    assert "9 Mar 2026 at 06:00 , and did not finish" in words_of(
        client_of(threads).get("/settings")
    )
    with threads.database.write() as connection:
        mornings.save(connection, mornings.Morning(began, ended_at=began + timedelta(minutes=2)))
    with pytest.raises(StacksError), threads.writing(), Run(threads):
        raise StacksError("the disk is full")
    page = words_of(client_of(threads).get("/settings"))
    assert "ended at 06:02" in page and "analysis failed: the disk is full" in page


def test_an_analysis_that_waits_for_consent_is_shown(threads):
    change(threads, {"engine": "claude"})
    with liveness.holding(threads, liveness.DAEMON):
        assert "so it waits for you" in words_of(client_of(threads).get("/settings"))


def test_only_the_owner_sets_the_hour(threads):
    assert guest_of(threads).post("/settings/schedule", data={"hour": 9}).status_code == 403
    assert client_of(threads).post("/settings/schedule", data={"hour": 24}).status_code == 422
    assert Workspace(threads.root).settings.schedule_hour == 6


@pytest.mark.parametrize(("hours", "said"), [(-30, "No run has begun"), (8, "clock has been put")])
def test_a_schedule_that_does_not_tick_is_shown(threads, hours, said):
    daily.begin(threads, datetime.now(UTC) + timedelta(hours=hours))
    assert said not in words_of(client_of(threads).get("/settings"))
    with liveness.holding(threads, liveness.DAEMON):
        assert said in words_of(client_of(threads).get("/settings"))


def test_a_guest_cannot_move_the_daily_run_by_the_time_zone(threads):
    change(threads, {"recipients.news": {"service": "webhook", "secret_env": "HOOK"}})
    guest, zone = guest_of(threads), {"timezone": "Asia/Tokyo"}
    assert guest.post("/settings/timezone", data=zone).status_code == 403
    assert guest.post("/import", data=zone, files={"files": ("a.txt", b"a")}).status_code == 403
    assert Workspace(threads.root).settings.timezone == "UTC"


def test_delivery_can_be_set_up_while_the_first_sync_is_going(threads):
    client = client_of(threads)
    forms = {
        "recipients": {"service": "webhook", "secret": "http://127.0.0.1:9/hook"},
        "sharing/allow": {"who": "webhook", "everything": "true"},
        "schedule": {"hour": 7},
    }
    with Workspace(threads.root).writing():
        for path, form in forms.items():
            words_of(client.post(f"/settings/{path}", data=form))
        for_model = {"who": "model", "everything": "true"}
        assert client.post("/settings/sharing/allow", data=for_model).status_code == 409
    settings = Workspace(threads.root).settings
    assert settings.recipients["webhook"].private and settings.schedule_hour == 7
