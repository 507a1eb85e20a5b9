import re
from datetime import UTC, date, datetime, time, timedelta
from html import unescape

import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import date_range
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.overviews import answer_overview
from stack_pipeline.services.finding.periods import named_period
from stack_pipeline_tests.chat import analyse, record
from stack_pipeline_tests.web.serving import client_of, words_of

TODAY = date(2027, 1, 1)  # a Friday
YEARS, FORTNIGHT = (date(2020, 1, 1), date(2026, 11, 20)), (date(2026, 3, 2), date(2026, 3, 13))


@pytest.mark.parametrize(
    ("question", "label"),
    [
        ("What happened [today]?", "1 Jan 2027"),
        ("Who ran [yesterday's] standup?", "31 Dec 2026"),
        ("What is new [since yesterday]?", "since 31 Dec 2026"),
        ("What did we decide [this week]?", "28 Dec 2026 – 3 Jan 2027"),
        ("[Last week], what did we decide?", "21–27 Dec 2026"),
        ("Decisions [from last month]", "1–31 Dec 2026"),
        ("What broke [last year]?", "1 Jan – 31 Dec 2026"),
        ("What broke [in the last week]?", "25 Dec 2026 – 1 Jan 2027"),
        ("News, [past week]", "25 Dec 2026 – 1 Jan 2027"),
        ("What broke [over the past 3 days]?", "29 Dec 2026 – 1 Jan 2027"),
        ("What broke [in the last two months]?", "1 Nov 2026 – 1 Jan 2027"),
        ("What broke [in March]?", "1–31 Mar 2026"),
        ("what broke [in may]?", "1–31 May 2026"),
        ("What broke [during November]?", "1–30 Nov 2026"),
        ("What broke [in December]?", "1–31 Dec 2025"),
        ("What broke [since March]?", "since 1 Mar 2026"),
        ("What broke [before March]?", "until 28 Feb 2026"),
        ("What broke [after Sept 2025]?", "since 1 Oct 2025"),
        ("The [March 2025] outage", "1–31 Mar 2025"),
        ("What broke [in March last year]?", "1–31 Mar 2026"),
        ("What broke [in 2024]?", "1 Jan – 31 Dec 2024"),
        ("What broke [on 3 March]?", "3 Mar 2026"),
        ("What broke [on November 21st]?", "21 Nov 2025"),
        ("Summarise [3 March 2025]", "3 Mar 2025"),
        ("What broke [on 29 February]?", "29 Feb 2024"),
        ("What broke [on 2025-03-03]?", "3 Mar 2025"),
        ("What broke [between March and May]?", "1 Mar – 31 May 2026"),
        ("What broke [from November until February]?", "1 Nov 2025 – 28 Feb 2026"),
        ("What did we decide [until May]?", "until 31 May 2026"),
        ("Summarise the news [till 3 March]", "until 3 Mar 2026"),
        ("How did orders change [between this week and last week]?", "21 Dec 2026 – 3 Jan 2027"),
        ("What broke [between 10 March and 3 March]?", "3–10 Mar 2026"),
        ("What broke [from 2019 to 2021]?", "1 Jan 2019 – 31 Dec 2021"),
        ("What moved from 2026-03-03 to 2026-03-10 [in June]?", "1–30 Jun 2026"),
        ("May I see what April said [in June]?", "1–30 Jun 2026"),
    ],
)
def test_a_period_is_found_with_its_preposition(question, label):
    found = named_period(question.replace("[", "").replace("]", ""), TODAY, YEARS)
    assert (found.label, found.span) == (label, (question.index("["), question.index("]") - 1))


@pytest.mark.parametrize(
    "question",
    [
        "May we deploy?",
        "Whoever logs in may post?",
        "Is it true that this may break?",
        "When do they march on the town hall?",
        "What did we hear from April?",
        "What is in Jan's branch?",
        "Does the 3 March 2025 build work?",
        "Is bug 2024 fixed?",
        "Does it load in 2000 ms?",
        "What changed in 2024.1?",
        "When is the last day of the sprint?",
        "What is planned in 2031?",
        "What broke on 30 February?",
        "Why is loyalty parked until May?",
        "Is the shop shut till 2026-03-10?",
        "Why was the launch moved from 2026-03-10 to 2026-03-03?",
        "Why was the launch pushed from last week to this week?",
        "Why was the launch moved from Friday to 2026-03-03?",
        "What broke from 2026-03-10 to 2026-03-03?",
        "Why did we cut the timeout from 2000 to 1900?",
        "Why was the limit raised from 2021 to 2024?",
        "Is the limit between 1900 and 2000?",
        "Who founded it in 1999?",
        "What was said in ſept?",
        "What broke thıs week, or in the last fıve days?",
        "What is sold in marché?",
        "What broke in the last 9999 years?",
    ],
)
def test_verbs_names_and_numbers_are_no_periods(question):
    assert named_period(question, TODAY, YEARS) is None


@pytest.mark.parametrize(
    ("question", "label"),
    [
        ("Who starts on 30 March?", None),
        ("Where is the team day on 23 April?", None),
        ("Why are we upgrading postgres in April?", None),
        ("Who is away from 30 March to 3 April?", None),
        ("What broke from 10 March to 20 March?", "10–20 Mar 2026"),
        ("What broke between February and April?", "1 Feb – 30 Apr 2026"),
        ("What did we decide about the cutoff in February?", "1–28 Feb 2026"),
        ("What did we plan to upgrade in April?", None),
        ("What broke since February?", "since 1 Feb 2026"),
        ("What broke in April 2025?", "1–30 Apr 2025"),
        ("What broke last April?", "1–30 Apr 2025"),
    ],
)
def test_a_date_with_no_year_that_the_archive_has_not_seen_is_the_coming_one(question, label):
    found = named_period(question, TODAY, FORTNIGHT)
    assert (found and found.label) == label


def overview(workspace, question, **filters):
    return answer_overview(workspace, question, Filters(**filters), Footnotes(UTC), None, None)


def test_a_week_is_the_same_days_in_ask_in_the_lists_and_on_their_page(workspace, stacks):
    today = datetime.now(UTC).date()
    monday = today - timedelta(today.weekday())
    decided = {
        "Decision: we move the billing database to Postgres.": monday,
        "Decision: we buy the larger oven for the bakery.": monday - timedelta(1),
        "Decision: we sign the lease on the warehouse.": monday - timedelta(8),
    }
    times = {text: datetime.combine(day, time(), UTC).isoformat() for text, day in decided.items()}
    analyse(workspace, [record(at, 0, text, created_at=at) for text, at in times.items()])
    for name, text, first in zip(
        ("this week", "last week"), decided, (monday, monday - timedelta(7)), strict=False
    ):
        dates = date_range(first, first + timedelta(6))
        answer, _ = overview(workspace, f"What did we decide {name}?")
        with client_of(workspace) as client:
            link = re.search(f'href="([^"]+)"[^>]*>{name}<', client.get("/decisions").text, re.I)
            page = words_of(client.get(unescape(link[1])))
        assert answer.startswith(f"1 decision, {dates}.") and dates in page
        for shown in (answer, page, stacks("decisions", "--during", name).out):
            assert [one for one in decided if one.split(": ")[1][:-1] in shown] == [text]


def test_an_overview_gives_its_dates_and_never_another_period(analysed_once):
    text, _ = overview(analysed_once, "What happened on 3 March?")
    assert text.startswith("60 messages, 3 Mar 2026.")
    assert set(re.findall(r", (\d+ Mar 2026): “", text)) == {"3 Mar 2026"}
    assert overview(analysed_once, "What happened since 2026-04-01?") == (
        "0 messages, since 1 Apr 2026.",
        "The archive's last message is from 13 Mar 2026.",
    )
    text, _ = overview(analysed_once, "What happened in February?")
    assert text == "0 messages, 1–28 Feb 2026."
    assert overview(analysed_once, "What happens in April?") is None
    narrowed, _ = overview(analysed_once, "What did we discuss in March?", until=date(2026, 3, 4))
    assert ", 1–4 Mar 2026." in narrowed
    with pytest.raises(InputError, match="outside the dates given"):
        overview(analysed_once, "What happened on 3 March?", since=date(2026, 3, 4))
    assert overview(analysed_once, "What happened to the cutoff in March?") is None
