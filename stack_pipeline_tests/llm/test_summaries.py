from dataclasses import replace
from datetime import date, timedelta

import pytest

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.core.records import Link, StackDay
from stack_pipeline.llm.cases import TRIES
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.writers import QuotingWriter
from stack_pipeline.store.queries.period import Period
from stack_pipeline_tests.chat import START, message
from stack_pipeline_tests.claude_answers import cases_of
from stack_pipeline_tests.claude_stand_in import Reply, Status
from stack_pipeline_tests.scribe import OBJECTION, Scribe, sent, shown

ENCODINGS = MemoryEncodings()
MONDAY = [
    message("1", 0, "Which database shall we use for the orders?", "Ann Lee"),
    message("2", 60, "Let's go with Postgres. I will set it up.", "Bob Stone"),
]
TUESDAY = [message("3", 86_400, "Change of plan: we stay on SQLite.", "Ann Lee")]


def stack_day(messages, previous=None, name="s1"):
    day = (START + timedelta(days=previous is not None)).date()
    links = {one.key: Link(one.key, None, "drafted") for one in messages}
    return StackDay(name, day, messages, links, previous)


def point(text, *quotes, kind="decision", **more):
    """Each quotation is given with the number of its message."""
    evidence = [{"n": n, "quote": words} for n, words in quotes]
    return {"kind": kind, "text": text, "evidence": evidence} | more


ASKED, CHOSE = (1, "Which database"), (2, "go with Postgres")
POSTGRES = point("Use Postgres.", CHOSE, ASKED)


def update(**fields):
    written = {"title": "Orders database", "summary": "Postgres was chosen."}
    return {"case": 1, "points": [POSTGRES], "closed": []} | written | fields


def summarise(workspace, *stacks):
    workspace.create()
    with workspace.database.write():  # With no database, each read would make one.
        pass
    engine = Engine(workspace)
    engine.encodings = ENCODINGS
    return engine.writer(Period(START.date(), date(2026, 3, 3))).summarise(stacks)


@pytest.fixture
def write(workspace, server):
    def account(messages, previous=None, doubts=None, **fields):
        server.answer = Scribe(doubts, summaries={"answers": [update(**fields)]})
        return summarise(workspace, stack_day(messages, previous))[0]

    return account


def local(workspace, *stacks):
    return QuotingWriter(workspace.settings, ENCODINGS).summarise(stacks)


def test_the_model_writes_and_the_local_engine_supplies_the_keywords(workspace, write):
    account = write(MONDAY)
    (draft,) = local(workspace, stack_day(MONDAY))
    assert (account.title, account.summary) == ("Orders database", "Postgres was chosen.")
    assert (account.keywords, account.written_by) == (draft.keywords, "claude-sonnet-5-5")
    (decision,) = account.points
    assert (decision.keys, decision.author) == ((MONDAY[1].key, MONDAY[0].key), "Bob Stone")


@pytest.mark.parametrize(("rating", "is_news"), [(4, True), (1, False)])
def test_the_model_rates_what_matters_however_short_it_is(workspace, write, rating, is_news):
    warning = point("Patch now.", (1, "Patch now"), kind="announcement", matters=rating)
    summary = write([message("1", 0, "Patch now")], points=[warning])
    assert summary.importance == summary.points[0].weight
    assert (summary.importance >= workspace.settings.digest.chatter_below) == is_news


@pytest.mark.parametrize(
    ("kind", "how", "status"),
    [
        ("action", "done", "done"),
        ("action", "answered", "done"),
        ("action", "reversed", "superseded"),
        ("decision", "done", "current"),
        ("decision", "reversed", "superseded"),
        ("open_question", "done", "answered"),
        ("outcome", "done", "current"),
    ],
)
def test_finished_work_is_done_and_no_reversal(write, kind, how, status):
    points = [point("Today.", ASKED, kind=kind), point("Later.", CHOSE, kind=kind)]
    monday = write(MONDAY, points=points, closed=[{"earlier": 1, "by": 2, "how": how}])
    last = 1 + (status == "current")
    tuesday = write(
        TUESDAY, monday, points=[], closed=[{"earlier": last, "by": last + 1, "how": how}]
    )
    assert [one.status for one in tuesday.points] == [status] * 2


def test_a_citation_of_a_message_that_was_not_in_the_prompt_is_dropped(write):
    partly = point("Partly so.", (0, "Which"), CHOSE, (3, "orders"), (-1, "up"))
    account = write(MONDAY, points=[partly, point("Invented.", (99, "orders")), point("Bare.")])
    assert [(one.text, one.keys) for one in account.points] == [("Partly so.", (MONDAY[1].key,))]
    assert [one.partition(" (")[0] for one in account.removed] == ["Invented.", "Bare."]


def test_what_the_judge_finds_false_is_removed_with_the_line_that_may_repeat_it(write):
    points = [POSTGRES, point("Ann sets it up.", CHOSE, kind="action")]
    account = write(MONDAY, doubts="Ann sets", points=points, summary="Postgres, set up by Ann.")
    assert [one.text for one in account.points] == [account.summary] == ["Use Postgres."]
    assert account.removed == (f"Ann sets it up. ({OBJECTION})",)


def test_a_day_of_which_nothing_passes_keeps_the_local_account(workspace, write):
    account = write(MONDAY, doubts=".")
    assert account.removed
    assert [replace(account, removed=())] == local(workspace, stack_day(MONDAY))


@pytest.mark.parametrize(("written", "owner"), [("@bob", "Bob Stone"), ("Mallory", None)])
def test_an_owner_must_be_someone_in_the_chat(write, written, owner):
    action = point("Set it up.", CHOSE, kind="action", owner=written)
    assert write(MONDAY, points=[action]).points[0].owner == owner


@pytest.mark.parametrize(("written", "due"), [("2026-03-06", date(2026, 3, 6)), ("Friday", None)])
def test_a_date_is_kept_and_the_judge_is_asked_about_it_and_the_owner(write, server, written, due):
    action = point("Set it up.", CHOSE, kind="action", owner="Bob", date=written)
    assert write(MONDAY, points=[action]).points[0].due == due
    (claim,) = (one for one in cases_of(server.requests[1])[1].split("\n") if one[:2] == "S1")
    assert "Bob Stone" in claim and (written in claim) == bool(due)


REVERSAL = {
    "points": [point("Stay on SQLite.", (2, "stay on SQLite"))],
    "closed": [{"earlier": 1, "by": 2, "how": "reversed"}],
}


def test_a_later_day_sends_only_its_own_messages_and_can_reverse_a_decision(write, server):
    tuesday = write(TUESDAY, write(MONDAY), title="", **REVERSAL)
    assert [line.text for line in shown(sent(server, "summaries")[1])] == [TUESDAY[0].content]
    assert tuesday.title == "Orders database"
    assert [(one.status, one.closed_by) for one in tuesday.points] == [
        ("superseded", TUESDAY[0].key),
        ("current", None),
    ]


def test_a_reversal_that_the_judge_doubts_leaves_the_decision_standing(write):
    tuesday = write(TUESDAY, write(MONDAY), doubts="Use Postgres", **REVERSAL)
    assert [one.status for one in tuesday.points] == ["current", "current"]
    assert tuesday.removed == (f"Marked as reversed: Use Postgres. ({OBJECTION})",)


def test_titles_and_summaries_are_single_printable_lines_within_their_limits(write):
    account = write(MONDAY, title="Orders\n\x1b[2J" + "and more " * 20, summary="word\x00 " * 99)
    assert (account.title + account.summary).isprintable()
    assert 30 < len(account.title) <= 50 < len(account.summary) <= 150


def test_an_empty_title_gives_way_to_the_local_one(workspace, write):
    assert write(MONDAY, title=" … ").title == local(workspace, stack_day(MONDAY))[0].title


@pytest.mark.parametrize("purpose", ["summaries", "check"])
@pytest.mark.parametrize("answer", [Status(500, "Internal error"), "Error: no", {"answers": []}])
def test_with_no_usable_answer_the_local_account_stands(workspace, server, purpose, answer):
    server.answer = Scribe(**{purpose: answer})
    stack = stack_day(MONDAY)
    assert summarise(workspace, stack) == local(workspace, stack)


def test_a_failed_day_keeps_what_the_model_wrote_before(workspace, server, write):
    monday = write(MONDAY)
    server.answer = Status(529)
    (tuesday,) = summarise(workspace, stack_day(TUESDAY, monday))
    assert (tuesday.title, tuesday.points[0].text) == ("Orders database", "Use Postgres.")
    assert "SQLite" in tuesday.news


def test_cases_counted_from_zero_reach_their_own_stacks(workspace, server):
    answers = [update(case=0, title="One"), update(case=1, title="Two", points=[])]
    server.answer = Scribe(summaries={"answers": answers})
    accounts = summarise(workspace, stack_day(MONDAY), stack_day(TUESDAY, name="s2"))
    assert [account.title for account in accounts] == ["One", "Two"]


def test_a_long_day_goes_in_instalments_and_no_message_is_skipped_or_cut(write, server):
    messages = [message(str(n), n, f"{n} " + "words " * 1000) for n in range(14)]
    write(messages, points=[])
    requests = sent(server, "summaries")
    assert len(requests) == 3
    assert [line.text for body in requests for line in shown(body)] == [m.content for m in messages]


def test_every_stack_of_a_busy_day_is_sent_but_for_those_of_bots(workspace, server):
    server.answer = Scribe()
    stacks = [
        stack_day([message(str(n), n, f"topic {n}", is_bot=n == 7)], name=str(n)) for n in range(40)
    ]
    accounts = summarise(workspace, *stacks)
    assert [n for n, one in enumerate(accounts) if not one.written_by] == [7]
    assert "topic 7" not in str(server.requests)


def test_a_refused_request_is_tried_in_smaller_packs_until_the_culprit_is_alone(workspace, server):
    stacks = [stack_day([message(str(n), n, f"topic {n}")], name=str(n)) for n in range(9)]
    server.answer = lambda body: Reply("", "refusal") if "topic 4" in str(body) else Scribe()(body)
    for _ in range(TRIES):
        accounts = summarise(workspace, *stacks)
    assert [n for n, one in enumerate(accounts) if not one.written_by] == [4]
