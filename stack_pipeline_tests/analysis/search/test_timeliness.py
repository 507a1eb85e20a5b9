from datetime import date

import pytest

from stack_pipeline.analysis.search.timeliness import asks_for_the_next_time, has_passed


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When is the next meeting?", True),
        ("what time is our upcoming call", True),
        ("When do we meet next?", True),
        ("When was the next release cut?", False),
        ("What is the next step?", False),
        ("Where is the Next.js config?", False),
        ("Where is the spare key, next to the till?", False),
        ("When should I call next() on a cursor?", False),
    ],
)
def test_only_a_coming_occasion_is_the_next_time(question, expected):
    assert asks_for_the_next_time(question) is expected


@pytest.mark.parametrize(
    ("text", "last_day_ahead"),
    [
        ("meeting in 1 hour", date(2026, 3, 2)),
        ("we meet tomorrow", date(2026, 3, 3)),
        ("see you on Friday", date(2026, 3, 9)),
        ("today's is off, the next is on 20 April", date(2026, 4, 20)),
        ("we meet in the hall", date(2026, 5, 31)),
    ],
)
def test_a_time_passes_on_the_day_after_the_last_that_it_can_mean(text, last_day_ahead):
    said_on = date(2026, 3, 2)
    assert not has_passed(text, said_on, last_day_ahead)
    assert has_passed(text, said_on, date.fromordinal(last_day_ahead.toordinal() + 1))


def test_a_time_that_repeats_never_passes():
    assert not has_passed("we meet every Friday at 10", date(2020, 3, 2), date(2026, 3, 2))
