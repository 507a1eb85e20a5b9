from datetime import date

import pytest

from stack_pipeline.text.dates import dates_named

SAID_ON = date(2026, 11, 20)  # a Friday


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("The fair is on 26 Sept.", ["2026-09-26"]),
        ("Papers are due March 3rd, and talks on 2027-05-01", ["2027-03-03", "2027-05-01"]),
        ("from the 7th of December 2025", ["2025-12-07"]),
        ("Dec 7-9 in Lyon, or 14 to 16 January", ["2026-12-07", "2027-01-14"]),
        ("Sat 28th, 9 to 5", ["2026-11-28"]),
        ("Sunday the 28th", []),
        ("3 may fail, and 2 march on", []),
        ("30 February", []),
        ("In December 2026, at 10:15 Jan said so", []),
        ("https://example.com/2026-12-01/notes", []),
    ],
)
def test_only_calendar_dates_are_found(text, days):
    assert list(map(str, dates_named(text, SAID_ON))) == days
