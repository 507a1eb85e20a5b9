import json
import random
from datetime import date, timedelta

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from stack_pipeline.analysis.digest.logistic import logit
from stack_pipeline.services.digest import build_digest, digest_after_run, formats, quoted
from stack_pipeline.services.digest.period import first_day, last_day
from stack_pipeline_tests.chat import START
from stack_pipeline_tests.services.told import Said, tell

ALL = "2026-01-01"
KINDS = ("key_point", "decision", "action", "open_question", "answer", "outcome", "announcement")


def cited(points):
    return [[one.id for one in getattr(point, "point", point).citations] for point in points]


def busy(days, stacks=60, seed=0):
    """Stacks of one to six messages of any kind and weight, no two of them alike."""
    draw = random.Random(seed)
    return [
        Said(
            f"s{n}x.{at}",
            f"Replace 服务器{n} with gadget{n}x{at} at site{at}x{n}",
            draw.choice(KINDS),
            draw.uniform(0.3, 1),
            day=n % days,
            to=f"s{n}x.0" if at and draw.random() < 0.3 else None,
        )
        for n in range(stacks)
        for at in range(draw.randint(1, 6))
    ]


@pytest.fixture(autouse=True)
def stated_weights(workspace, monkeypatch):
    """Messages rank by their points' stated weights. test_telling.py has the real ranker."""

    def rank(threads, _):
        with workspace.database.read() as connection:
            weights = dict(connection.execute("SELECT key, weight FROM points").fetchall())
        turns = (turn for thread in threads for turn in thread.turns if turn.placed.is_covered)
        return {turn: logit(weights.get(turn.message.key, 0)) for turn in turns}

    monkeypatch.setattr(quoted, "rank", rank)


def test_an_answer_brings_its_question_from_before_the_period(workspace):
    tell(
        workspace,
        Said(
            "oven.0", "Why does the left deck of the oven take an hour to heat up?", "open_question"
        ),
        Said(
            "oven.1",
            "Its element was burnt out",
            "answer",
            day=2,
            author="Bo",
            to="oven.0",
            closes="oven.0",
        ),
    )
    for since, is_new in ((ALL, True), ("2026-03-04", False)):
        (stack,) = build_digest(workspace, since).topics
        assert (cited(stack.points), stack.is_new) == ([["oven.1", "oven.0"]], is_new)


def test_a_closed_point_is_told_by_what_closed_it(workspace):
    tell(
        workspace,
        Said("a.0", "I'll renew the certificates of the mail server", "action", 0.9),
        Said("a.1", "The mail server's certificates are renewed", "outcome", 0.1, 1, closes="a.0"),
        Said("b.0", "The porcelain order arrived from Limoges", "outcome", 0.6),
    )
    assert [own[0] for own in cited(build_digest(workspace, ALL).lines)] == ["a.1", "b.0"]


def test_an_answer_stands_beside_its_question(workspace, stacks):
    tell(
        workspace,
        Said("a.0", "Why does the nightly backup take four hours?", "open_question"),
        Said("a.1", "It copies the audit table", "answer", author="Bo", to="a.0", closes="a.0"),
        Said("b.0", "Shall we close on Sundays from May?", day=1),
        Said("b.1", "Go ahead", "decision", day=1, author="Bo", to="b.0"),
    )
    assert sorted(cited(build_digest(workspace).lines)) == [["a.1", "a.0"], ["b.1", "b.0"]]
    for form in ("text", "markdown", "html"):
        page = " ".join(stacks("digest", "--format", form).out.split())
        assert page.index("take four hours?") < page.index("It copies the audit table")
        assert page.index("close on Sundays") < page.index("Go ahead")
    assert stacks("show", "a").out.split("\nMon")[0].count("It copies the audit table") == 1


def test_an_outcome_is_not_set_beside_a_question_about_something_else(workspace):
    tell(
        workspace,
        Said("a.0", "Shall we have the garden photographed?", "open_question"),
        Said("a.1", "New insurance is confirmed from June", "outcome", day=1, closes="a.0"),
    )
    assert not any(line.point.question for line in build_digest(workspace).lines)


def test_a_reversal_comes_first_and_brings_the_old_decision(workspace):
    tell(
        workspace,
        Said("lease.0", "We renew the Berlin lease", "decision"),
        Said("van.0", "We buy two electric vans", "decision", day=9),
        Said("lease.1", "Berlin is off after all", "decision", 0.3, day=9, closes="lease.0"),
    )
    for since in (ALL, "2026-03-11"):
        lease, _ = formats.as_json(build_digest(workspace, since))["topics"]
        old, new = lease["points"]
        assert (old["status"], old["closed_by"]["id"]) == ("superseded", "lease.1")
        assert (new["status"], new["closed_by"]) == ("current", None)


def test_what_led_to_a_reversed_decision_is_not_told_as_if_it_stood(workspace):
    tell(
        workspace,
        Said("lease.0", "We renew the Berlin warehouse lease", "decision"),
        Said("news.0", "The Berlin warehouse lease is signed and runs to 2030", "outcome", day=1),
        Said("lease.1", "Berlin is off after all", "decision", day=9, closes="lease.0"),
    )
    assert cited(build_digest(workspace, ALL).lines) == [["lease.0"], ["lease.1"]]


def test_what_matters_goes_before_what_was_long(workspace):
    tell(
        workspace,
        *(Said(f"talk.{n}", f"Tabs beat spaces, reason{n}", "key_point", 0.3) for n in range(40)),
        Said("van.0", "We sell the old van", "decision", 0.8),
        Said("news.0", "Version 2 is out, with a security fix", "announcement"),
        Said("again.0", "Version 2 is out with a security fix!", "announcement", 0.5),
        Said("food.0", "pizza lol"),
        Said("ci.0", "Build 7 passed", more={"is_bot": True}),
    )
    digest = build_digest(workspace)
    assert cited(digest.announcements) == [["news.0"]]
    assert [stack.stack_id for stack in digest.topics] == ["van", "talk"]
    out = digest.left_out
    assert (out.topics, out.chatter, out.bots, out.messages) == (1, 1, 1, 3)


def test_the_resolved_tick_closes_a_question(workspace):
    tell(workspace, Said("a.0", "Kur ir noliktavas atslēga?", "open_question", is_resolved=True))
    assert [line.point.status for line in build_digest(workspace).lines] == ["answered"]


def test_a_greeting_or_a_file_name_is_no_line(workspace):
    tell(
        workspace,
        Said("a.0", "Hi all!", "key_point", 0.7),
        Said("a.1", "[attachment: floor plan final.pdf] plan_v2.png", "key_point", 0.7),
        Said("a.2", "The staging cluster is down", "key_point", 0.4, author="Bo"),
    )
    assert cited(build_digest(workspace).lines) == [["a.2"]]


def test_a_possible_kind_is_shown_with_no_label(workspace, stacks):
    tell(workspace, Said("a.0", "We sell the old van in June", "decision", is_sure=False))
    (line,) = build_digest(workspace).lines
    assert (line.point.kind, line.point.possible_kind) == ("key_point", "decision")
    assert "\n  We sell the old van in June (Ana)" in stacks("digest").out


def test_a_line_that_was_marked_wrong_does_not_come_back_as_a_quotation(workspace, stacks):
    tell(
        workspace,
        Said("a.0", "We sell the old van in June", "decision"),
        Said("b.0", "The porcelain order arrived from Limoges", "outcome"),
    )
    assert stacks("tick", "a", "old van", "--wrong").status == 0
    assert cited(build_digest(workspace).lines) == [["b.0"]]


@pytest.mark.parametrize(("days", "most"), [(1, 24), (7, 26), (60, 30)])
def test_the_length_grows_gently_and_all_else_is_counted(workspace, days, most):
    chat = busy(days, seed=days)
    tell(workspace, *chat)
    digest = build_digest(workspace, ALL)
    assert 22 * most <= len(formats.as_text(digest).split()) <= 33 * most
    assert len({own[0] for own in cited(digest.lines)}) == len(digest.lines)
    shown = {line.stack_id for line in digest.lines}
    assert len(shown) + digest.left_out.topics == digest.stack_count == 60
    assert digest.left_out.messages == sum(one.stack not in shown for one in chat)
    for width in (40, 110):
        assert max(map(cell_len, formats.as_text(digest, width).split("\n"))) <= width
    assert all(1 <= len(build_digest(workspace, ALL, lines=n).lines) <= n for n in (1, 5, 50))
    assert len(build_digest(workspace, ALL, limit=20).topics) == 20


def test_a_period_and_a_conversation_can_be_chosen(workspace, stacks):
    shop = {"conversation_name": "Café's shop"}
    tell(
        workspace,
        Said("a.0", "Who has the van keys?", "open_question"),
        Said("a.1", "We open at seven now", "decision", day=1, more=shop),
        Said("a.2", "They hang by the door", "answer", day=40, to="a.0", closes="a.0"),
    )

    def shown(*arguments):
        digest = stacks("digest", *arguments, "--json").json
        points = [point for stack in digest["topics"] for point in stack["points"]]
        return digest["message_count"], sorted(point["kind"] for point in points)

    march = (2, ["decision", "open_question"])
    assert shown("--during", "2026-03") == shown("--until", "2026-03-31") == march
    assert shown("--since", ALL, "--conversation", "#cafe") == (1, ["decision"])
    assert shown("--during", "2026-05") == (0, [])
    # A digest of a part leaves the rest unread.
    assert shown("--since", "last", "--conversation", "shop")[0] == 1
    assert shown("--since", "last")[0] == 3
    assert "Did you mean general?" in stacks("digest", "--conversation", "genral").err


@pytest.mark.parametrize(
    ("when", "first", "last"),
    [
        ("last-month", "2023-12-01", "2023-12-31"),
        ("This month", "2024-01-01", "2024-01-31"),
        ("last week", "2024-01-22", "2024-01-28"),
        ("2024-02", "2024-02-01", "2024-02-29"),
        ("2w", "2024-01-17", "2024-01-17"),
    ],
)
def test_a_time_stands_for_whole_days(when, first, last):
    today = date(2024, 1, 31)
    assert (str(first_day(when, today)), str(last_day(when, today))) == (first, last)


def test_an_old_archive_shows_its_latest_days(workspace):
    tell(workspace, *(Said(f"t{day}x.0", "Disk is full", day=day) for day in range(20)))
    digest = build_digest(workspace, "yesterday", now=START + timedelta(days=400))
    assert digest.topics
    assert digest.last_day == (START + timedelta(days=19)).date()
    assert "There is nothing since" in digest.note
    assert digest_after_run(workspace, START.date()).message_count == 14


def test_another_year_is_named_and_a_long_id_is_not(workspace, stacks):
    long_id = "old." + "1" * 36
    tell(
        workspace,
        Said(long_id, "We renew the Berlin lease", "decision", day=-800),
        Said("old.1", "Berlin is off after all", "decision", closes=long_id),
    )
    text = " ".join(stacks("digest", "--since", ALL).out.split())
    assert "(Ana, 23 Dec 2023)" in text and "old.1" not in text
    for command in (("decisions",), ("show", "old")):
        text = " ".join(stacks(*command).out.split())
        assert "23 Dec 2023" in text and "[old.1]" in text and long_id not in text
    assert long_id in stacks("show", "old", "--ids").out


def test_for_a_person_their_part_comes_first(workspace, stacks):
    tell(
        workspace,
        Said("a.0", "I'll renew the certificates", "action", author="Wíll Ng", owner="Wíll Ng"),
        Said("a.1", "Can you order flour by Friday?", "action", owner="will"),
        Said("b.0", "Who maintains staging?", "open_question", author="Wíll Ng (admin, he/him)"),
        Said("c.0", "The audit went well, thanks to @will"),
        Said("d.0", "The audit report will arrive soon"),
        Said("e.0", "Will here, from my phone", author="will"),
    )
    items = stacks("digest", "--for", "will ng", "--json").json["for_reader"]
    assert [(item["point"]["kind"], item["point"]["citations"][0]["id"]) for item in items] == [
        ("action", "a.0"),
        ("action", "a.1"),
        ("open_question", "b.0"),
        ("mention", "c.0"),
    ]
    text = stacks("digest", "--for", "will").out
    assert text.index("FOR WÍLL NG") < text.index("[a]")
    assert "Nobody named Zoe has written here" in stacks("digest", "--for", "Zoe").out


def test_chat_text_stays_text_in_every_form(workspace, stacks):
    text = "We use <script>x</script> ![i](//example.com/i.png) **b** \x1b[2J now"
    hostile = {"author": "<b>Ana", "more": {"url": "javascript:alert(1)"}}
    chat = Said("a.0", f"{text}?", **hostile), Said("a.1", text, "decision", to="a.0", **hostile)
    tell(workspace, *chat, titles={"a": "<img src=x> \x1b[2J"})
    pages = [stacks(name, "--format", "markdown").out for name in ("digest", "decisions")]
    for page in (*map(MarkdownIt().render, pages), stacks("digest", "--format", "html").out):
        assert "&lt;script&gt;" in page
        assert not any(
            sign in page for sign in ("<script", "<img", "<b>Ana", "javascript:", "\x1b")
        )
    assert "\x1b" not in stacks("digest").out + stacks("decisions").out
    assert "\x1b[2J" not in formats.as_text(build_digest(workspace), colour=True)
    assert text in json.loads(stacks("digest", "--json").out)["topics"][0]["points"][0]["text"]


@pytest.mark.parametrize(
    "arguments",
    [
        ("--since", "soon"),
        ("--since", "2026-13-01"),
        ("--until", "2026-13"),
        ("--since", "today", "--until", "yesterday"),
        ("--since", "today", "--during", "today"),
        ("--conversation", "nowhere"),
        ("--limit", "0"),
        ("--lines", "0"),
        ("--for", " "),
    ],
)
def test_bad_arguments_are_refused_in_a_line(stacks, arguments):
    outcome = stacks("digest", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)


def test_any_period_can_be_asked_of_any_archive(workspace, stacks):
    assert "Nothing has been analysed" in stacks("digest", "--since", "last").out
    tell(workspace, Said("a.0", "We're cancelling the Berlin lease.", "decision"))
    for since in ("99999w", "0001-01-01", "24h", "last"):
        assert stacks("digest", "--since", since, "--json").json["message_count"] == 1
    assert "Nothing is new" in stacks("digest", "--since", "last").out


def test_a_mention_in_a_reply_quotes_the_reply(workspace):
    reply = "@Ana said:\n> Shall we buy a kiln?\nOnly if the wiring can take it"
    tell(workspace, Said("a.0", "Shall we buy a kiln?"), Said("a.1", reply, author="Bo"))
    (mention,) = build_digest(workspace, reader="Ana").for_reader
    assert mention.point.text == "Only if the wiring can take it"


def test_a_question_is_not_repeated_beside_each_line_that_it_led_to(workspace):
    tell(
        workspace,
        Said("a.0", "Should the kiln move to the barn?", "key_point", 0.1),
        Said("a.1", "The barn it is, from March", "decision", author="Bo", to="a.0"),
        Said("a.2", "The electrician has wired the barn", "outcome", 0.4, author="Cy", to="a.0"),
    )
    assert cited(build_digest(workspace).lines) == [["a.1", "a.0"], ["a.2"]]


@pytest.mark.parametrize(("others", "lines"), [(0, 1), (30, 2)])
def test_a_busy_period_has_room_for_less_certain_lines(workspace, others, lines):
    tell(
        workspace,
        Said("a.0", "The porcelain order arrived from Limoges", "outcome", 0.3),
        Said("a.1", "Two crates of saucers cracked in Calais", "outcome", 0.1),
        *(Said(f"a.{number + 2}", "hm") for number in range(others)),
    )
    assert len(build_digest(workspace).lines) == lines
