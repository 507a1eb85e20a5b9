"""When the daemon posts, that it never loops, and what the log then says."""

import subprocess
import sys
from datetime import date, timedelta

import duckdb
import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.delivery import posting
from stack_pipeline.services.delivery.due import due_recipients
from stack_pipeline.services.delivery.posting import post_digests, post_now
from stack_pipeline.services.delivery.recipients import (
    add_recipient,
    list_recipients,
    remove_recipient,
    replace_secret,
    send_test,
)
from stack_pipeline.services.delivery.reports import describe_attempt
from stack_pipeline.store.delivery import log
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.release.workspaces import FOLDER, unpack
from stack_pipeline_tests.services.delivery.hook import HANG_UP, SECRET
from stack_pipeline_tests.services.delivery.test_outbox import decided, on, posted
from stack_pipeline_tests.services.delivery.test_privacy import BOARD
from stack_pipeline_tests.services.told import PUBLIC, tell

MINUTE = timedelta(minutes=1)


@pytest.fixture
def news(workspace, hook):
    add_recipient(workspace, "slack", "news", secret_env="HOOK")
    return hook


@pytest.fixture
def tick(workspace):
    """Does what the sensor does some minutes into a day's morning. Returns whether one was due."""

    def run(day, minutes=0, synced=0):
        now = on(day) + minutes * MINUTE
        times = (on(day), on(day) + synced * MINUTE, now)
        names = due_recipients(workspace, *times)
        post_digests(workspace, now, names=names)
        assert due_recipients(workspace, *times) == []
        return bool(names)

    return run


def logged(workspace):
    return [describe_attempt(one) for one in list_recipients(workspace)[0].log]


def test_each_morning_is_looked_at_once_for_each_fetch(workspace, news, tick):
    tell(workspace, decided(1))
    assert tick(1, 300)  # It is new.
    tell(workspace, decided(2, day=1))
    assert not tick(1, 400) and not tick(1, 400, synced=390)
    assert tick(2) and tick(3)
    tell(workspace, decided(3, day=2))
    send_test(workspace, "news")
    assert not tick(3, 50) and tick(3, 61, synced=60)
    assert posted(news) == [[1], [2], [], [3]]
    assert logged(workspace) == [
        "Delivered the digest of Wednesday 4 Mar 2026: 1 message in 1 post.",
        "A test was posted.",
        "Nothing was new.",
        "Delivered the digest of Tuesday 3 Mar 2026: 1 message in 1 post.",
        "Delivered the digest of Monday 2 Mar 2026: 1 message in 1 post.",
    ]


def test_only_those_that_are_named_are_posted_to(workspace, news):
    add_recipient(workspace, "slack", "other", secret_env="HOOK")
    tell(workspace, decided(1))
    assert [one.name for one in post_digests(workspace, on(1), names=["other", "gone"])] == [
        "other"
    ]
    assert due_recipients(workspace, on(1), on(1), on(1)) == ["news"]


def test_retries_back_off_to_an_hour_and_go_on(workspace, news, tick):
    tell(workspace, decided(1))
    news.faults = [HANG_UP] * 9
    tried = [0, 1, 3, 7, 15, 31, 63, 123, 183, 243]
    for minute in tried:
        assert (minute == 0 or not tick(1, minute - 0.5)) and tick(1, minute)
    assert posted(news) == [[1]] and not tick(1, 600)
    assert list_recipients(workspace)[0].retry_at is None


@pytest.mark.parametrize("mend", ["recipient", "secret"])
def test_a_replacement_is_tried_at_once(workspace, news, tick, mend):
    tell(workspace, decided(1))
    news.faults = [HANG_UP] * 2
    assert tick(1) and tick(1, 1) and not tick(1, 2)
    if mend == "secret":
        replace_secret(workspace, "news", news.url)
    else:
        add_recipient(workspace, "mattermost", "news", secret_env="HOOK", replace=True)
    assert tick(1, 2) and posted(news) == [[1]]


@pytest.mark.parametrize(("day", "minutes", "posts"), [(1, 5, 1), (1, 1380, 1), (2, 0, 2)])
def test_a_retry_is_followed_by_another_digest_only_on_a_later_morning(
    workspace, news, tick, day, minutes, posts
):
    tell(workspace, decided(1))
    news.faults = [HANG_UP]
    tick(1)
    tell(workspace, decided(2, day=1))
    assert tick(day, minutes) and posted(news) == [[1], [2]][:posts]


def test_a_leftover_does_not_count_as_this_mornings_digest(workspace, news, tick):
    tell(workspace, decided(1))
    news.faults = [HANG_UP]
    assert tick(1) and tick(2)
    tell(workspace, decided(2, day=1))
    assert tick(2, 31, synced=30) and posted(news) == [[1], [2]]


def test_a_weekly_recipient_is_due_at_the_hour_of_its_day(workspace, hook, tick):
    add_recipient(workspace, "slack", secret_env="HOOK", weekly="monday")
    tell(workspace, decided(1))
    assert tick(1) and not tick(2) and not tick(6, 1200)  # which is Monday at 2 o'clock
    assert tick(7)
    tell(workspace, decided(2, day=6))  # The first sync of that day had failed.
    assert tick(7, 31, synced=30) and not tick(8) and posted(hook) == [[1], [2]]


def test_post_now_ignores_the_weekday_and_its_failure_is_retried(workspace, hook, tick):
    add_recipient(workspace, "slack", secret_env="HOOK", weekly="monday")
    tell(workspace, decided(1))
    tick(1)
    assert post_now(workspace, "slack", on(2)).describe() == "slack: nothing new."
    import_records(workspace, [record("s2x.1", 86_400, decided(2).text, "Ana", **PUBLIC)])
    waiting = post_now(workspace, "slack", on(2)).describe()
    assert waiting == "slack: nothing is ready. 1 message waits to be analysed."
    tell(workspace, decided(2, day=1))
    hook.faults = [HANG_UP]
    assert tick(2, 1) and tick(2, 3) and posted(hook) == [[1], [2]]
    tell(workspace, decided(3, day=5))
    assert not tick(6) and tick(7) and posted(hook)[2:] == [[3]]


@pytest.mark.parametrize(
    ("trouble", "entry", "is_retried"),
    [
        ("waiting", "Nothing was ready. 1 message waits to be analysed.", True),
        ("withheld", "Nothing was new.", False),
        ("empty", "Nothing was new.", False),
        (
            "variable",
            "The digest failed: the variable HOOK is not set; it should hold the secret",
            True,
        ),
        ("digest_of_period", "The digest failed: ValueError", True),
        ("conversations_of", "The digest failed: ValueError", True),
        ("first_start", "The digest failed: ValueError", True),
    ],
)
def test_no_trouble_leaves_it_due(workspace, news, tick, monkeypatch, trouble, entry, is_retried):
    def fail(*_):
        raise ValueError("gadget1")

    if trouble == "waiting":
        import_records(workspace, [record("a", 0, **PUBLIC)])
    elif trouble != "empty":
        tell(workspace, decided(1, more=BOARD if trouble == "withheld" else {}))
    if trouble == "variable":
        monkeypatch.delenv("HOOK")
    elif hasattr(posting, trouble):
        monkeypatch.setattr(posting, trouble, fail)
    assert tick(1) and logged(workspace) == [entry]
    assert tick(1, 1) == is_retried and not news.posts


def test_a_process_that_is_killed_backs_off_too(workspace, news, tick, monkeypatch):
    tell(workspace, decided(1))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(posting, "lay_out", lambda _: sys.exit())
        tick(1)
    assert logged(workspace) == ["A digest was begun, and has not finished."]
    assert not tick(1, 0.5) and tick(1, 1) and posted(news) == [[1]]


@pytest.mark.parametrize("faults", [[], [HANG_UP]])
def test_a_clock_that_was_ahead_neither_silences_it_nor_makes_it_loop(
    workspace, news, tick, faults
):
    tell(workspace, decided(1))
    news.faults = list(faults)
    tick(400)
    tell(workspace, decided(2, day=1))
    assert tick(2, synced=99_999) and posted(news) == [[1], [2]]
    assert tick(3) and tick(400)


def test_the_log_is_bounded_and_keeps_the_last_delivery(workspace, news, monkeypatch, stacks):
    monkeypatch.setattr(log, "ENTRIES_KEPT", 2)
    tell(workspace, decided(1))
    post_digests(workspace, on(1))
    tell(workspace, decided(2, day=1))
    news.faults = [(404, {}, f"{SECRET} gadget2")] * 5
    assert [stacks("digest", "--post").status for _ in range(4)] == [1] * 4
    assert stacks("recipients", "test", "news").status == 1
    [listed] = stacks("recipients", "--json").json
    assert [(one["kind"], one["outcome"]) for one in listed["log"]] == [
        ("test", "failed"),
        *[("digest", "failed")] * 2,
        ("digest", "delivered"),
    ]
    assert listed["delivered_at"] == "2026-03-03T06:00:00Z"
    shown = stacks("recipients").out
    assert "The test failed: 127.0.0.1 answered with status 404" in shown and "next try" in shown
    assert not any(word in shown + str(listed) for word in (SECRET, "gadget"))
    remove_recipient(workspace, "news")
    assert add_recipient(workspace, "slack", "news", secret_env="HOOK").log == ()


def test_an_earlier_outbox_fills_the_log(workspace, hook):
    unpack(FOLDER / "14.zip", workspace.root)
    with duckdb.connect(workspace.database.path) as connection:
        [(last, start)] = connection.execute(
            "SELECT day, min(created_at) FROM messages GROUP BY 1 ORDER BY 1 DESC LIMIT 1"
        ).fetchall()
        connection.execute(
            """
            INSERT INTO deliveries VALUES
                ('a', 1, 0, 5, NULL, '2026-03-03 06:00', '2026-03-03 06:01', 2, [], NULL),
                ('a', 2, 5, 5, NULL, '2026-03-04 06:00', '2026-03-04 06:00', 0, [], NULL),
                ('a', 3, 5, 9, ?, '2026-03-05 06:00', NULL, 1, ['x'], 'it gave no answer')
            """,
            [last],
        )
    workspace = Workspace(workspace.root)
    workspace.change_settings({"recipients.a": {"service": "slack", "secret_env": "HOOK"}})
    assert logged(workspace) == [
        "The digest failed: it gave no answer",
        "Nothing was new.",
        "Delivered a digest in 2 posts.",
    ]
    assert list_recipients(workspace)[0].delivered_at.date() == date(2026, 3, 3)
    assert due_recipients(workspace, on(3), on(3), on(3)) == ["a"]
    with workspace.database.read() as connection:
        pending = posting.outbox.latest(connection, "a")
    assert (pending.sent, pending.starts_at.replace(tzinfo=None)) == ({"x"}, start)


def test_asking_imports_nothing_heavy():
    heavy = {"dagster", "httpx2", "onnxruntime", "pandas", "stack_pipeline.services.digest"}
    code = f"import sys, stack_pipeline.services.delivery.due; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
