from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.encoding import MemoryEncodings
from benchmarks.topics import summary_of
from stack_pipeline.analysis.points.episodes import describe_episode
from stack_pipeline.core.settings.analysis import SummarySettings
from stack_pipeline_tests.analysis.points.chats import chat, summary

PHRASES = st.sampled_from(
    [
        *("We decided to use", "Scratch that.", "I'll send", "the invoice", "Kafka", "by Friday"),
        *("Who owns", "?", ". ", "\n", "@Bo", "Bo:", "agreed", "```", "> ", "https://example.com"),
        *("[a](b)", "服务器", "реліз", "😂", "x" * 700, "TODO:", "it is", "'", "(", "\t", "İ"),
    ]
)
TEXTS = st.lists(PHRASES | st.text(max_size=5), max_size=9).map(" ".join)
LINES = st.tuples(st.sampled_from(["Ana", "Bo", " "]), TEXTS).map(": ".join)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(LINES, min_size=1, max_size=5), min_size=1, max_size=3))
def test_any_chat_gets_short_headings_and_only_verbatim_points(days):
    chats = [chat(number, lines) for number, lines in enumerate(days)]
    content = {message.key: message.content for own in chats for message in own}
    found = summary_of(chats)
    episode = describe_episode(chats[0], None, MemoryEncodings(), SummarySettings())
    for title in (found.title, episode.title):
        assert 0 < len(title) <= 50
    for line in (found.summary, found.news, episode.summary):
        assert 0 < len(line) <= 150
        assert "\n" not in line
    assert 0 <= found.importance <= 1
    for point in found.points:
        assert point.text.strip()
        assert point.text in content[point.keys[0]]
        assert set(point.keys) <= content.keys()


@pytest.mark.parametrize(
    ("opening", "title"),
    [
        ("Hi all, quick question: how do I rotate the API keys?", "Rotate the API keys"),
        ("hello, i am having trouble installing Java.", "Trouble installing Java"),
        ("@Bo Lind the invoice export is broken again", "Invoice export is broken again"),
        ("Привіт усім! Сервер оплати знову не відповідає.", "Сервер оплати знову не відповідає"),
        ("Hola a todos, el servidor de pagos está caído.", "El servidor de pagos está caído"),
        ("大家好，支付服务器今天早上又宕机了。", "支付服务器今天早上又宕机了"),
    ],
)
def test_a_title_is_the_subject_without_the_greeting(opening, title):
    found = summary([f"Ana: {opening}"])
    assert found.title == title
    assert found.points


def test_a_title_stays_unless_it_said_nothing():
    opening, later = "Ana: The invoice export is broken", "Bo: Kafka consumers are lagging badly"
    assert summary(opening, later, later).title == summary(opening).title
    assert summary("Ana: hi", later).title == summary(later).title


def test_the_title_that_the_source_gave_wins():
    messages = chat(0, ["Ana: The invoice export is broken"], thread_title="Billing, week 12")
    assert summary_of([messages]).title == "Billing, week 12"


def test_the_summary_is_where_the_topic_stands_and_the_news_is_the_day():
    days = ["Ana: The invoice export is broken", "Bo: We decided to rewrite the exporter."]
    deployed = "The new exporter was deployed to production this morning."
    assert summary(*days, "Ana: ok").summary == "We decided to rewrite the exporter."
    found = summary(*days, f"Ana: {deployed}")
    assert found.summary == found.news == deployed


def test_an_old_stack_carries_no_more_than_a_young_one():
    def day(n):
        return [
            f"P{n}: We decided to adopt gadget{n} from vendor{n}.",
            f"P{n}: I'll order widget{n} tomorrow.",
            f"P{n}: The rollout of sprocket{n} reached cluster{n} and datacentre{n}.",
            f"P{n}: Also, who maintains doohickey{n} in region{n}?",
        ]

    young, old = (summary(*map(day, range(100, 100 + age))) for age in (40, 80))
    assert max(Counter(point.likely_kind for point in old.points[1:]).values()) == 25
    assert len(old.notes) <= 1.1 * len(young.notes)


def test_a_decision_outweighs_small_talk_and_bots_weigh_nothing():
    decided = summary("Ana: We decided to close the Berlin warehouse.")
    chatter = summary("Ana: lunch?|Bo: pizza!|Cy: lol again|Ana: haha yes|Bo: brb")
    notices = [replace(m, is_bot=True) for m in chat(0, ["ci: Decision: build 7 is promoted"])]
    assert decided.importance > 0.2 > chatter.importance
    assert summary_of([notices]).importance == 0
    assert {point.kind for point in summary_of([notices]).points} == {"key_point"}


@pytest.mark.parametrize(
    ("lines", "tone"),
    [
        (["Ana: Checkout outage, need eyes asap", "Bo: looking"], "urgent"),
        (["Ana: ugh, the printer jammed again", "Bo: it is useless"], "frustrated"),
        (["Ana: The migration finished", "Bo: great work, thanks"], "positive"),
        (["Ana: The migration starts at noon", "Bo: I am around"], "neutral"),
    ],
)
def test_an_episode_has_a_tone(lines, tone):
    assert describe_episode(chat(0, lines), None, MemoryEncodings(), SummarySettings()).tone == tone


def test_an_episode_keeps_its_title_past_midnight():
    first = describe_episode(
        chat(0, ["Ana: The invoice export is broken"]), None, MemoryEncodings(), SummarySettings()
    )
    second = describe_episode(
        chat(1, ["Bo: We decided to use Kafka."]), first, MemoryEncodings(), SummarySettings()
    )
    assert (second.title, second.summary) == (first.title, first.summary)
    assert {"invoice", "kafka"} <= set(second.tags)


def test_a_title_does_not_part_a_number_from_its_unit():
    title = summary(["Ana: Does anyone know why the nightly backup job takes 4 hours now?"]).title
    assert "backup" in title
    assert not title.endswith("4")
