import pytest

from stack_pipeline.analysis.units.feeds import feed_subjects
from stack_pipeline.core.records import Transcript
from stack_pipeline_tests.chat import message


def subjects(texts, **more):
    posts = [message(str(n), 600 * n, text, **more) for n, text in enumerate(texts)]
    found = feed_subjects(Transcript([], posts))
    numbers = list(dict.fromkeys(found.values()))
    return [numbers.index(found[post.key]) for post in posts if post.key in found]


@pytest.mark.parametrize("is_bot", [True, False])
@pytest.mark.parametrize(
    "form",
    [
        "[Bug {n}] changed by user{at} https://bugs.example/show?id={n}&comment={at}",
        "OVEN-{n} moved to review, step {at}",
        "Story number {at} of the day https://news.example/{n} (unsubscribe: https://news.example/u)",
    ],
)
def test_posts_are_grouped_by_what_they_are_about(form, is_bot):
    texts = [form.format(n=n, at=at) for at, n in enumerate([71, 72, 71, 73, 72, 74])]
    assert subjects(texts, is_bot=is_bot) == [0, 1, 0, 2, 1, 3]


def test_a_bots_alerts_without_a_ticket_go_by_their_wording():
    alerts = ["Disk 91% full on db1", "Disk 88% full on web2", "Disk 97% full on db1"]
    assert subjects(alerts, is_bot=True) == [0, 1, 0]


@pytest.mark.parametrize(
    "form",
    [
        "please review https://git.example/pull/{n}",
        "We have released version {n}: https://shop.example/notes/{n}",
        "Yesterday: OVEN-{n}\nToday: OVEN-9{n}\nBlockers: none",
        "@kofi see https://wiki.example/{n}",
    ],
)
def test_a_person_with_a_habit_is_no_feed(form):
    assert subjects([form.format(n=n) for n in range(12)]) == []


def test_a_bot_that_answers_commands_is_no_feed():
    talk = []
    for n in range(8):
        talk.append(message(f"q{n}", 60 * n, f"!help {n}"))
        talk.append(message(f"a{n}", 60 * n + 1, f"See https://d.example/{n}", "hal", is_bot=True))
    assert feed_subjects(Transcript([], talk)) == {}
