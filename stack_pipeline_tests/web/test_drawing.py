"""Chat as HTML, and the geometry of charts and strands."""

import re
from datetime import date, timedelta
from html import escape
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack_pipeline.services.finding.citations import Footnote
from stack_pipeline.web.drawing.charts import Axis
from stack_pipeline.web.drawing.markup import chat_html, cited_html, line_html, marked_html
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.drawing.strands import assign_lanes
from stack_pipeline_tests.chat import message

seeded = settings(derandomize=True, deadline=None, database=None)
PIECES = """<script> </script> <img src=x onerror=f()> [a]( ![a]( ) javascript:f() data:text/html,a
    https://a.example/ //a.example /import " ' ` ``` * > < | &lt; &#x6a; a""".split()  # noqa: SIM905


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**bold** and `a < b`", "<strong>bold</strong> and <code>a &lt; b</code>"),
        ("use Vec<String>", "use Vec&lt;String&gt;"),
        ("see https://a.example/x?y=1", '<a href="https://a.example/x?y=1"'),
        ("![cat](https://a.example/c.png)", ">[image: cat]</a>"),
        ("[run](/analysis)", "[run](/analysis)"),
        ("# apt install *vim*", "<p># apt install <em>vim</em></p>"),
        ("edit setup.py\nin C:\\*", "edit setup.py<br>\nin C:\\*"),
    ],
)
def test_chat_is_shown_as_it_was_meant(text, expected):
    assert expected in chat_html(text)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 5000,
        "> " * 30 + "deep",
        "- " * 30 + "deep",
        "|a" * 500 + "\n" + "|-" * 500 + "\na" * 900,
    ],
    ids=["brackets", "quotes", "lists", "table"],
)
def test_tangled_markup_is_shown_as_typed(text):
    assert chat_html(text) == f"<pre>{escape(text)}</pre>"


@pytest.mark.parametrize(
    ("text", "linked"),
    [
        ("It is out (https://a.example/v1?a&b).", ["https://a.example/v1?a&amp;b"]),
        ("Ann: “see https://a.example/x” [2]", ["https://a.example/x"]),
        ("`curl https://a.example`, or https://a.example/cut/sho…", []),
    ],
)
def test_a_quotation_links_its_whole_addresses(text, linked):
    for html in (line_html(text), cited_html(text, [])):
        assert re.findall(r'href="([^"]*)', html) == linked
        assert "`" not in html


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag not in ("script", "img")
        for name, value in attributes:
            assert name in ("href", "rel", "target", "start")
            assert name != "href" or value.startswith("https://")


@seeded
@given(st.lists(st.sampled_from([*PIECES, " ", "\n"]), max_size=20).map("".join))
def test_no_text_can_run_or_fetch_anything(text):
    for html in (chat_html(text), line_html(text), marked_html(text, "script img lt")):
        Inert().feed(html)


@seeded
@given(st.lists(st.none() | st.sampled_from("abcdefghijkl"), max_size=120))
def test_each_message_has_one_dot_and_no_line_breaks(names):
    lanes = assign_lanes(names)
    for row, (name, cells) in enumerate(zip(names, lanes.rows, strict=True)):
        dots = [cell.strand.id for cell in cells if cell and cell.is_own]
        assert dots == ([name] if name else [])
        for lane, cell in enumerate(cells):
            if cell and cell.goes_on:
                below = lanes.rows[row + 1][lane]
                assert (below.strand, below.from_above) == (cell.strand, True)


def test_conversations_that_overlap_differ_in_colour():
    names = ["long", *(name for name in "abcdefghijkl" for _ in range(2)), "long", "alone"]
    colours = {name: strand.colour for name, strand in assign_lanes(names).strands.items()}
    assert list(colours.values()).count(colours["long"]) == 1
    assert colours["alone"] == 0


@seeded
@given(st.dictionaries(st.integers(0, 5000), st.integers(1, 999), min_size=1))
def test_bars_hold_every_message_and_stay_in_the_chart(offsets):
    counts = {date(2020, 1, 1) + timedelta(offset): count for offset, count in offsets.items()}
    axis = Axis(min(counts), max(counts))
    bars = axis.bars(counts)
    assert sum(bar.count for bar in bars) == sum(counts.values())
    for bar in bars:
        assert bar.count == sum(n for day, n in counts.items() if bar.first <= day <= bar.last)
        assert 0 <= bar.x < bar.x + bar.width <= 100
    assert axis.ticks()


def test_a_pager_offers_the_ends_and_the_neighbours():
    assert Paging(20, 100, 5000).offered == [1, None, 19, 20, 21, None, 50]
    assert Paging(7, 100, 0).offered == [1]


@pytest.mark.parametrize("quoted", ["see argv[1] here", "a “list” [2] and a[1]", "an “open [1]"])
def test_a_number_inside_a_quotation_is_no_citation(quoted):
    cited = [Footnote(1, message("m", 0, quoted), None)]
    html = cited_html(f"ann: “{quoted}” [1] So it is [1]", cited)
    assert html.startswith(f"ann: “{quoted}” <a")
    assert html.count("<a") == 2
