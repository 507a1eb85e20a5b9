from dataclasses import replace
from datetime import timedelta

import pytest

from benchmarks.encoding import MemoryEncodings
from stack_pipeline.core.records import Link, StackDay, Summary
from stack_pipeline.llm.cases import TRIES
from stack_pipeline.pipeline.engine import Engine
from stack_pipeline.pipeline.writers import QuotingWriter
from stack_pipeline_tests.chat import START, message
from stack_pipeline_tests.claude_answers import cases_of, lines_of
from stack_pipeline_tests.claude_stand_in import Reply, Status
from stack_pipeline_tests.llm.drafts import answering

MONDAY = [
    message("1", 0, "Which database shall we use for the orders?", "Ann Lee"),
    message("2", 60, "Let's go with Postgres. I will set it up.", "Bob Stone"),
]
TUESDAY = [message("3", 86_400, "Change of plan: we stay on SQLite.", "Ann Lee")]


def stack_day(messages, previous=None, name="s1"):
    day = (START + timedelta(days=previous is not None)).date()
    links = {one.key: Link(one.key, None, "drafted") for one in messages}
    return StackDay(name, day, messages, links, previous)


def point(text, cites, kind="decision", **more):
    return {"kind": kind, "text": text, "cites": cites, "owner": "", "closed_by": 0} | more


def update(**fields):
    written = {"title": "Orders database", "summary": "Postgres was chosen.", "news": ""}
    return {"case": 1, "points": [], "closed": []} | written | fields


@pytest.fixture
def write(workspace, server):
    def account(messages, previous=None, **fields):
        server.answer = answering(summaries=[update(**fields)])
        return Engine(workspace).writer.summarise([stack_day(messages, previous)])[0]

    return account


def local(workspace, *stacks):
    return QuotingWriter(workspace.settings, MemoryEncodings()).summarise(stacks)


def test_claude_writes_and_the_local_engine_supplies_what_it_leaves_out(workspace, write):
    account = write(MONDAY, points=[point("Use Postgres.", [2, 1])])
    (draft,) = local(workspace, stack_day(MONDAY))
    assert (account.title, account.summary) == ("Orders database", "Postgres was chosen.")
    assert (account.keywords, account.importance) == (draft.keywords, draft.importance)
    (decision,) = account.points
    assert (decision.keys, decision.author) == ((MONDAY[1].key, MONDAY[0].key), "Bob Stone")


@pytest.mark.parametrize(("rating", "is_news"), [(4, True), (1, False)])
def test_claude_rates_what_matters_however_short_it_is(workspace, write, rating, is_news):
    warning = point("Patch now.", [1], "announcement", matters=rating)
    summary = write([message("1", 0, "Patch now")], matters=rating, points=[warning])
    assert summary.importance == summary.points[0].weight
    assert (summary.importance >= workspace.settings.digest.chatter_below) == is_news


@pytest.mark.parametrize(
    ("kind", "how", "status"),
    [
        ("action", "done", "done"),
        ("action", "", "done"),
        ("action", "reversed", "superseded"),
        ("decision", "done", "current"),
        ("decision", "reversed", "superseded"),
        ("open_question", "done", "answered"),
        ("outcome", "done", "current"),
    ],
)
def test_finished_work_is_done_and_no_reversal(write, kind, how, status):
    points = [point("Today.", [1], kind, closed_by=2, how=how), point("Later.", [2], kind)]
    monday = write(MONDAY, points=points)
    last = 1 + (status == "current")
    tuesday = write(TUESDAY, monday, closed=[{"point": last, "by": 1, "how": how}])
    assert [one.status for one in tuesday.points] == [status] * 2


def test_a_citation_of_a_message_that_was_not_in_the_prompt_is_dropped(write):
    points = [point("Partly so.", [0, 2, 3, -1]), point("Invented.", [99]), point("Bare.", [])]
    kept = write(MONDAY, points=points).points
    assert [(one.text, one.keys) for one in kept] == [("Partly so.", (MONDAY[1].key,))]


@pytest.mark.parametrize(("written", "owner"), [("@bob", "Bob Stone"), ("Mallory", None)])
def test_an_owner_must_be_someone_in_the_chat(write, written, owner):
    action = point("Set it up.", [2], "action", owner=written)
    assert write(MONDAY, points=[action]).points[0].owner == owner


def test_a_later_day_sends_only_its_own_messages_and_can_reverse_a_decision(write, server):
    monday = write(MONDAY, points=[point("Use Postgres.", [2])])
    reversal = {"points": [point("Stay on SQLite.", [1])], "closed": [{"point": 1, "by": 1}]}
    tuesday = write(TUESDAY, monday, title="", **reversal)
    assert [line.text for line in lines_of(cases_of(server.requests[1])[1])] == [TUESDAY[0].content]
    assert tuesday.title == "Orders database"
    assert [(one.status, one.closed_by) for one in tuesday.points] == [
        ("superseded", TUESDAY[0].key),
        ("current", None),
    ]


def test_titles_and_summaries_are_single_printable_lines_within_their_limits(write):
    account = write(MONDAY, title="Orders\n\x1b[2J" + "and more " * 20, summary="word\x00 " * 99)
    assert (account.title + account.summary).isprintable()
    assert 30 < len(account.title) <= 50 < len(account.summary) <= 150


def test_an_empty_title_gives_way_to_the_local_one(workspace, write):
    assert write(MONDAY, title=" … ").title == local(workspace, stack_day(MONDAY))[0].title


@pytest.mark.parametrize("answer", [Status(500, "Internal error"), "Error: no", {"answers": []}])
def test_with_no_usable_answer_the_local_account_stands(workspace, server, answer):
    server.answer = answer
    stack = stack_day(MONDAY)
    assert Engine(workspace).writer.summarise([stack]) == local(workspace, stack)


def test_a_failed_day_keeps_what_claude_wrote_before(workspace, server, write):
    monday = write(MONDAY, points=[point("Use Postgres.", [2])])
    server.answer = Status(529)
    (tuesday,) = Engine(workspace).writer.summarise([stack_day(TUESDAY, monday)])
    assert (tuesday.title, tuesday.points[0].text) == ("Orders database", "Use Postgres.")
    assert "SQLite" in tuesday.news


def test_cases_counted_from_zero_reach_their_own_stacks(workspace, server):
    server.answer = answering(summaries=[update(case=0, title="One"), update(case=1, title="Two")])
    accounts = Engine(workspace).writer.summarise(
        [stack_day(MONDAY), stack_day(TUESDAY, name="s2")]
    )
    assert [account.title for account in accounts] == ["One", "Two"]


def test_a_long_day_goes_in_instalments_and_no_message_is_skipped(write, server):
    messages = [message(str(n), n, f"{n} " + "words " * 100) for n in range(70)]
    write(messages)
    shown = [line.text for body in server.requests for line in lines_of(cases_of(body)[1])]
    assert len(server.requests) == 3
    assert shown == [one.content for one in messages]


def test_a_busy_day_sends_the_likeliest_to_matter_and_no_bots(workspace, server):
    class Weighing:
        def summarise(self, stacks):
            return [Summary("", "", "", importance=1 / len(one.messages)) for one in stacks]

    workspace.change_settings({"claude.written_daily": 2})
    stacks = [
        stack_day(
            [message(f"{size}.{n}", n, f"size {size}", is_bot=size == 1) for n in range(size)]
        )
        for size in range(1, 7)
    ]
    writer = replace(Engine(workspace).writer, summarise_offline=Weighing().summarise)
    assert len(writer.summarise(stacks)) == 6
    cases = cases_of(server.requests[0]).values()
    assert [lines_of(case)[0].text for case in cases] == ["size 2", "size 3"]


def test_a_refused_request_is_tried_in_smaller_packs_until_the_culprit_is_alone(workspace, server):
    stacks = [stack_day([message(str(n), n, f"topic {n}")], name=str(n)) for n in range(9)]

    def judge(body):
        cases = cases_of(body)
        if any("topic 4" in case for case in cases.values()):
            return Reply("", "refusal")
        return {"answers": [update(case=number) for number in cases]}

    server.answer = judge
    for _ in range(TRIES):
        titles = [account.title for account in Engine(workspace).writer.summarise(stacks)]
    assert [n for n, title in enumerate(titles) if title != "Orders database"] == [4]
