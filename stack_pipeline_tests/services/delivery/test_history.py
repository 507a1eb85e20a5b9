"""Old history is not posted as news, and a message that is merely late is."""

from datetime import date

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.services.delivery.files import write_digests
from stack_pipeline.services.delivery.posting import post_digests
from stack_pipeline.services.delivery.recipients import add_recipient
from stack_pipeline.services.sharing import allow
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.services.delivery.hook import HANG_UP
from stack_pipeline_tests.services.delivery.test_outbox import decided, headings, on, posted
from stack_pipeline_tests.services.delivery.test_privacy import BOARD, OPS
from stack_pipeline_tests.services.told import DAY, PUBLIC, tell


@pytest.fixture
def news(workspace, hook):
    """A daily recipient that has had Monday 2 March, of a channel that began a month before."""
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    tell(workspace, decided(98, day=-30), decided(99))
    post_digests(workspace, on(1))
    hook.posts.clear()
    return hook


def test_last_years_export_is_passed_over_for_good(workspace, news):
    tell(workspace, decided(1, day=-400), decided(2, day=-300))
    [report] = post_digests(workspace, on(2))
    assert report.describe() == "mattermost: nothing new. It skipped 2 messages of old history."
    tell(workspace, decided(3, day=2))
    assert post_digests(workspace, on(3))[0].history == 0
    assert (posted(news), headings(news)) == ([[3]], ["Wednesday 4 Mar 2026"])


@pytest.mark.parametrize("faults", [[], [HANG_UP]])
def test_old_days_among_todays_do_not_stretch_the_digest(workspace, news, faults):
    tell(workspace, decided(1, day=-400), decided(2, day=-22), decided(3, day=1))
    news.faults = list(faults)
    [report] = [post_digests(workspace, on(2)) for _ in [*faults, None]][-1]
    assert (report.messages, report.history) == (1, 2)
    assert (posted(news), headings(news)) == ([[3]], ["Tuesday 3 Mar 2026"])


def test_a_new_channels_backlog_is_history_up_to_the_last_digest(workspace, news):
    days = (-90, -20, -5, -1, 1)
    tell(workspace, *(decided(number, day, more=OPS) for number, day in enumerate(days)))
    tell(workspace, decided(7, day=-6))  # late, in the channel that was there
    [report] = post_digests(workspace, on(2))
    assert (posted(news), report.messages, report.history) == ([[4, 7]], 2, 4)


def test_an_export_that_fills_in_a_channels_past_is_history(workspace, news):
    tell(workspace, decided(1, day=0, more=OPS))
    post_digests(workspace, on(1))
    tell(workspace, *(decided(n, day, more=OPS) for n, day in ((2, -90), (3, -4), (4, 1))))
    post_digests(workspace, on(2))
    assert posted(news) == [[1], [4]]


@pytest.mark.parametrize("days_late", [1, 7, 14, 21])
@pytest.mark.parametrize("where", [{}, OPS], ids=["known channel", "new channel"])
def test_a_source_that_catches_up_is_news(workspace, news, days_late, where):
    tell(workspace, decided(1, day=-days_late, more=where), decided(2, day=1))
    post_digests(workspace, on(2))
    assert posted(news) == [[1, 2]]


@pytest.mark.parametrize("days_off", [10, 14, 60])
def test_all_that_was_said_during_a_pause_is_news(workspace, news, days_off):
    post_digests(workspace, on(days_off))  # There is no export yet.
    tell(workspace, decided(1, day=1), decided(2, day=2, more=OPS), decided(3, day=days_off))
    post_digests(workspace, on(days_off + 1))
    assert posted(news) == [[1, 2, 3]]


def test_an_old_archive_that_is_fed_day_by_day_is_news(workspace, news):
    for day in (1, 2):
        tell(workspace, decided(day, day))
        post_digests(workspace, on(900 + day))
    assert posted(news) == [[1], [2]]


def test_a_weekly_recipient_gets_its_week_and_no_history(workspace, hook):
    add_recipient(workspace, "mattermost", secret_env="HOOK", weekly="monday")
    tell(workspace, decided(1, day=-1))
    post_digests(workspace, on(0))
    tell(workspace, decided(2, day=-200), decided(3, day=0), decided(4, day=6))
    post_digests(workspace, on(7))
    assert (posted(hook), headings(hook)[1]) == ([[1], [3, 4]], "2 Mar to 8 Mar 2026")


def test_passing_over_history_does_not_pass_over_what_is_withheld(workspace, news):
    tell(workspace, decided(1, day=-400), decided(2, day=1, more=BOARD))
    post_digests(workspace, on(2))
    allow(workspace, "mattermost", ["board room"], False)
    post_digests(workspace, on(2))
    assert posted(news) == [[2]]


def test_the_first_digest_waits_until_the_analysis_has_reached_the_latest_days(workspace, hook):
    add_recipient(workspace, "mattermost", secret_env="HOOK")
    tell(workspace, decided(1, day=-100))
    import_records(workspace, [record("s2x.1", 0 * DAY, decided(2).text, "Ana", **PUBLIC)])
    assert post_digests(workspace, on(1))[0].waiting == 1
    tell(workspace, decided(2))
    post_digests(workspace, on(1))
    assert posted(hook) == [[2]]


def test_old_history_gets_no_file(workspace):
    tell(workspace, decided(1))
    write_digests(workspace, date(2026, 3, 3))
    tell(workspace, decided(2, day=-400), decided(3, day=-3), decided(4, day=1))
    [markdown, _] = write_digests(workspace, date(2026, 3, 4))
    text = markdown.read_text(encoding="utf-8")
    assert markdown.name == "2026-03-03.md" and "gadget4" in text and "gadget2" not in text
