"""After a change of time zone, a post has that zone's dates, and repeats and loses nothing."""

from datetime import date, timedelta

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.pipeline.plan import STAGES
from stack_pipeline.pipeline.run import Run
from stack_pipeline.services.delivery.files import write_digests
from stack_pipeline.services.delivery.posting import post_digests
from stack_pipeline.services.delivery.recipients import add_recipient
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.services.delivery.hook import HANG_UP
from stack_pipeline_tests.services.delivery.test_outbox import headings, on, posted
from stack_pipeline_tests.services.told import PUBLIC

EAST, WEST = "Asia/Tokyo", "America/Los_Angeles"


def said(number, day, hour, **more):
    """A decision at an hour of UTC. Day 0 is Monday 2 March."""
    text = f"We decided to buy gadget{number} from maker{number}."
    seconds = (24 * day + hour - 9) * 3600 + number
    return record(f"m{number}", seconds, text, thread_id=f"t{number}", **PUBLIC, **more)


def move(workspace, zone):
    workspace.change_settings({"timezone": zone})
    workspace.save_settings()


def gadgets(hook):
    return [sorted(set(post)) for post in posted(hook)]


@pytest.fixture(autouse=True)
def rules(workspace):
    workspace.change_settings({"engine": "rules"})


@pytest.mark.parametrize(
    ("zone", "hour", "heading"),
    [(EAST, 20, "Wednesday 4 Mar 2026"), (WEST, 3, "Monday 2 Mar 2026")],
)
def test_a_post_waits_for_the_new_days(workspace, hook, zone, hour, heading):
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    analyse(workspace, [said(1, 0, 20)])
    post_digests(workspace, on(1))
    analyse(workspace, [said(2, 1, hour)])
    move(workspace, zone)
    assert post_digests(workspace, on(2))[0].waiting == 1
    import_records(workspace, [said(1, 0, 20)])  # An import gives each message its new day.
    assert post_digests(workspace, on(2))[0].waiting == 1
    analyse(workspace)
    post_digests(workspace, on(2))
    post_digests(workspace, on(3))
    assert (gadgets(hook), headings(hook)[1]) == ([[1], [2]], heading)


@pytest.mark.parametrize(
    ("zone", "heading"), [(EAST, "3 Mar to 4 Mar 2026"), (WEST, "2 Mar to 3 Mar 2026")]
)
def test_a_first_digest_that_failed_keeps_its_messages(workspace, hook, zone, heading):
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    analyse(workspace, [said(1, 0, 20), said(2, 1, 3), said(3, 1, 20)])
    hook.faults = [HANG_UP]
    post_digests(workspace, on(2))
    move(workspace, zone)
    assert "wait to be analysed" in post_digests(workspace, on(2))[0].error
    analyse(workspace)
    post_digests(workspace, on(2))
    assert (gadgets(hook), headings(hook)) == ([[2, 3]], [heading])


def test_a_digest_that_broke_off_repeats_no_line(workspace, hook):
    add_recipient(workspace, "discord", secret_env="HOOK")
    link = f"https://chat.test/{'x' * 300}"
    analyse(workspace, [said(number, 1, 2 * number, url=link) for number in range(10)])
    hook.faults = [None, HANG_UP]
    assert post_digests(workspace, on(2))[0].error
    move(workspace, WEST)
    analyse(workspace)
    post_digests(workspace, on(2))
    assert sorted(number for post in gadgets(hook) for number in post) == list(range(10))


@pytest.mark.parametrize("zone", [EAST, WEST])
def test_a_weekly_recipient_gets_no_second_digest_that_week(workspace, hook, zone):
    add_recipient(workspace, "mattermost", secret_env="HOOK", weekly="monday")
    analyse(workspace, [said(1, -1, 12)])
    post_digests(workspace, on(0))  # It is still Sunday in the west.
    move(workspace, zone)
    analyse(workspace, [said(2, 0, 6)])
    for later in (on(0) + timedelta(hours=1), on(1), on(6)):
        assert not post_digests(workspace, later)[0].was_due
    post_digests(workspace, on(8))
    assert gadgets(hook) == [[1], [2]]


def test_no_file_is_written_with_the_old_days(workspace):
    analyse(workspace, [said(1, 0, 20)])
    move(workspace, EAST)
    assert write_digests(workspace, date(2026, 3, 5)) == []
    analyse(workspace)
    assert write_digests(workspace, date(2026, 3, 5))[0].name == "2026-03-03.md"


def test_a_post_in_the_middle_of_a_run_loses_nothing(workspace, hook):
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    analyse(workspace, [said(1, 0, 10)])
    post_digests(workspace, on(1))
    import_records(workspace, [said(2, 0, 12), said(3, 1, 12)])
    analyse(workspace)
    import_records(workspace, [said(4, 1, 14), said(5, 2, 12)])
    with workspace.writing(), Run(workspace) as run:
        for stage in STAGES.values():
            run.catch_up(stage, date.max)
            post_digests(workspace, on(3))
    assert gadgets(hook) == [[1], [2, 3], [4, 5]]
