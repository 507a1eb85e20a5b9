"""Nothing is skipped and nothing is repeated."""

import re
from datetime import UTC, date, datetime, timedelta

import pytest

from stack_pipeline.core.errors import BusyError
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.delivery import posting
from stack_pipeline.services.delivery.files import write_digests
from stack_pipeline.services.delivery.posting import post_digests
from stack_pipeline.services.delivery.recipients import add_recipient, list_recipients
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.services.delivery.hook import HANG_UP, SECRET
from stack_pipeline_tests.services.told import DAY, PUBLIC, Said, tell


def decided(number, day=0, **more):
    """Day 0 is Monday 2 March."""
    text = f"We buy gadget{number} from maker{number} with part{number}"
    return Said(f"s{number}x.1", text, "decision", day=day, **more)


def posted(hook):
    """The gadgets of each post."""
    return [
        sorted(map(int, re.findall(r"We (?:decided to )?(?:buy|sell) gadget(\d+)", post.body)))
        for post in hook.posts
    ]


def headings(hook):
    """The days that each post names in its heading."""
    return [re.search(r"Digest of ([\w ]+)", post.body)[1] for post in hook.posts]


def on(day):
    return datetime(2026, 3, 2, 6, tzinfo=UTC) + timedelta(days=day)


@pytest.fixture
def slack(workspace, hook):
    add_recipient(workspace, "slack", secret_env="HOOK")
    return hook


def test_the_latest_day_goes_first_and_then_whatever_arrives(workspace, slack, stacks):
    assert stacks("digest", "--post").out == "slack: nothing new.\n"
    tell(workspace, decided(1), decided(2, day=1))
    assert stacks("digest", "--post").out == "slack: delivered the digest of 1 message in 1 post.\n"
    assert stacks("digest", "--post", "--json").json[0]["posts"] == 0

    tell(workspace, decided(3, day=1), decided(4, day=0), decided(5, day=2))
    import_records(workspace, [record("unanalysed", 3 * DAY)])
    assert "1 message is still waiting" in stacks("digest", "--post").err
    tell(workspace, decided(6, day=3))
    post_digests(workspace)  # Its number is past one that waits.
    assert posted(slack) == [[2], [3, 4, 5]]


def test_the_first_morning_has_yesterday_as_well_as_the_night(workspace, slack):
    tell(workspace, decided(1), decided(2, day=1), decided(3, day=2))
    post_digests(workspace, unfinished=on(2).date())
    assert posted(slack) == [[2, 3]]


def test_a_failure_is_kept_and_stops_nobody_else(workspace, slack, stacks):
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    tell(workspace, decided(1))
    slack.faults = [(429, {"Retry-After": "3600"}, "rate_limited")]
    failed = stacks("digest", "--post")
    assert failed.status == 1 and "slack: 127.0.0.1 answered with status 429" in failed.err
    assert "mattermost: delivered" in failed.out
    assert "to be tried again: 127.0.0.1" in stacks("recipients").out

    tell(workspace, decided(2, day=1))
    assert stacks("digest", "--post").status == 0
    assert posted(slack) == [[1], [1], [2], [2]]
    assert all(one.delivered_at and not one.error for one in list_recipients(workspace))
    assert not any(SECRET.encode() in file.read_bytes() for file in workspace.root.glob("*.*"))


def test_a_digest_that_broke_off_goes_on_where_it_stopped(workspace, hook):
    add_recipient(workspace, "discord", secret_env="HOOK")
    link = {"url": f"https://chat.test/{'x' * 200}"}
    tell(workspace, *(decided(number, more=link) for number in range(16)))
    hook.faults = [None, HANG_UP, None, (500, {}, "")]
    errors = [post_digests(workspace)[0].error for _ in range(3)]
    assert list(map(bool, errors)) == [True, True, False]
    assert sorted(number for post in posted(hook) for number in post) == list(range(16))
    assert [", continued" in post.body for post in hook.posts[:3]] == [False, True, True]


def test_forgetting_repeats_nothing_and_what_waits_loses_the_forgotten(workspace, slack):
    def say(number, day, author):
        text = f"We decided to buy gadget{number} from maker{number}."
        return record(
            f"m{number}", day * DAY + number, text, author, thread_id=f"t{number}", **PUBLIC
        )

    workspace.change_settings({"engine": "rules"})
    analyse(workspace, [say(1, 0, "ann")])
    write_digests(workspace, date(2026, 3, 3))
    post_digests(workspace)
    analyse(workspace, [say(2, 1, "ann"), say(3, 1, "bob")])
    slack.faults = [HANG_UP]
    assert post_digests(workspace)[0].error

    forget(workspace, find_subject(workspace, person="bob")[0])
    assert "wait to be analysed" in post_digests(workspace)[0].error
    analyse(workspace)
    post_digests(workspace)
    assert [set(post) for post in posted(slack)] == [{1}, {2}]


def test_a_weekly_digest_keeps_to_its_day_and_a_quiet_week_posts_nothing(workspace, hook):
    add_recipient(workspace, "slack", secret_env="HOOK", weekly="monday")
    tell(workspace, decided(1, day=-9), decided(2, day=-5), decided(3, day=0))
    post_digests(workspace, on(1))
    assert post_digests(workspace, on(7))[0].describe() == "slack: nothing new."
    tell(workspace, decided(4, day=8), decided(5, day=9))
    assert "not due" in post_digests(workspace, on(10))[0].describe()
    post_digests(workspace, on(15))  # The machine was off on Monday.
    assert posted(hook) == [[2, 3], [4, 5]]


def test_two_processes_do_not_post_at_once(workspace, slack, monkeypatch):
    monkeypatch.setattr(posting, "WAIT_SECONDS", 0)
    with posting._delivery_lock(workspace), pytest.raises(BusyError):
        post_digests(workspace)


def test_each_finished_day_is_written_once(workspace):
    def written(day):
        return [path.name for path in write_digests(workspace, date(2026, 3, day))]

    tell(workspace, *(decided(day, day) for day in range(5)))
    assert written(4) == ["2026-03-03.md", "2026-03-03.html"] and written(4) == []
    assert written(6)[::2] == ["2026-03-04.md", "2026-03-05.md"]
    assert "gadget3" in (workspace.digests / "2026-03-05.html").read_text(encoding="utf-8")
    (workspace.digests / "2027-03-05.html").touch()  # as a clock that was ahead would leave it
    assert written(7)[::2] == ["2026-03-06.md"]


def test_a_week_that_is_not_analysed_yet_is_not_quiet(workspace, hook):
    workspace.change_settings({"engine": "rules"})
    add_recipient(workspace, "slack", secret_env="HOOK", weekly="monday")
    analyse(workspace, [record("a", 0, "We decided to buy gadget1 for the mill.", **PUBLIC)])
    post_digests(workspace, on(1))
    late = record(
        "b", 3 * DAY, "We decided to sell gadget2 to the farm.", conversation_name="b", **PUBLIC
    )
    import_records(workspace, [late])
    post_digests(workspace, on(7))
    analyse(workspace, [late])
    post_digests(workspace, on(8))
    assert [set(gadgets) for gadgets in posted(hook)] == [{1}, {2}]
