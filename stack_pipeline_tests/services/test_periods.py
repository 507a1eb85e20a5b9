from datetime import date

import pytest

from stack_pipeline.services.finding.periods import named_period

TODAY, LATEST = date(2027, 1, 1), date(2026, 11, 20)  # Today is a Friday.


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
        ("What broke [on 29 February]?", "29 Feb 2024"),
        ("What broke [on 2025-03-03]?", "3 Mar 2025"),
        ("What broke [between March and May]?", "1 Mar – 31 May 2026"),
        ("What broke [from November until February]?", "1 Nov 2025 – 28 Feb 2026"),
        ("May I see what April said [in June]?", "1–30 Jun 2026"),
    ],
)
def test_a_period_is_found_with_its_preposition(question, label):
    found = named_period(question.replace("[", "").replace("]", ""), TODAY, LATEST)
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
        "Is bug 2024 fixed?",
        "Does it load in 2000 ms?",
        "What changed in 2024.1?",
        "When is the last day of the sprint?",
        "What is planned in 2031?",
        "What broke on 30 February?",
        "What broke in the last 9999 years?",
    ],
)
def test_verbs_names_and_numbers_are_no_periods(question):
    assert named_period(question, TODAY, LATEST) is None
