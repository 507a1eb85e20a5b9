import pytest

from stack_pipeline.analysis.points.stacks import summarise_stack
from stack_pipeline.core.records import StackDay
from stack_pipeline.core.settings.summaries import SummarySettings
from stack_pipeline_tests.analysis.points.talk import chat, points

ASKED = "Ana: Does anyone know when the VPN certificate expires?"


@pytest.mark.parametrize(
    "lines",
    [
        ASKED,
        f"{ASKED}|Ana: bump|Ana: anyone know when the VPN certificate runs out?",
        f"{ASKED}|Bo: which one do you have in mind?",
        "Ana: Do we need a permit for the street banner",
        "Bo: The new office opens in June|Ana: Who is paying for the movers?",
        "Ana: Хто знає, коли закінчується оренда офісу?",
        "Ana: 请问服务器的证书什么时候过期？",
        "Bo: The kiosk firmware is flashed|Ana: unrelated, but who renews the parking permits?"
        "|Bo: all twelve came back online",
    ],
)
def test_a_question_that_nobody_answers_is_open(lines):
    assert [(p.author, p.status) for p in points("open_question", lines)] == [("Ana", "current")]


@pytest.mark.parametrize(
    "lines",
    [
        f"{ASKED}|Bo: 3 June",
        f"{ASKED}|Ana: never mind, found it",
        "Ana: how are you all doing today?",
        "Ana: is that right?",
        "Ana: see https://example.com/search?query=vpn+certificate for the details",
    ],
)
def test_an_answered_or_idle_question_is_not(lines):
    assert points("open_question", lines) == []


def test_an_answer_on_a_later_day_closes_it():
    answer = ["Bo: The certificate is good until June."]
    (question,) = points("open_question", ASKED, answer)
    assert (question.status, question.closed_by) == ("answered", chat(1, answer)[0].key)


def test_a_question_is_quoted_with_what_it_refers_to():
    text = "There is a locked cabinet in the server room. Does anyone know whose it is?"
    assert [point.text for point in points("open_question", [f"Ana: {text}"])] == [text]


@pytest.mark.parametrize(
    ("elsewhere", "kind"),
    [
        ("Bo: The certificate is good until June.", "key_point"),
        ("Bo: @Ana ask the helpdesk", "key_point"),
        ("Bo: The kiosk firmware is flashed.", "open_question"),
    ],
)
def test_an_answer_that_went_to_another_stack_counts(elsewhere, kind):
    question, reply = chat(0, [ASKED, elsewhere])
    day = StackDay("s", question.created_at.date(), [question], {}, None, {question.key: reply})
    assert [point.kind for point in summarise_stack(day, SummarySettings()).points] == [kind]
