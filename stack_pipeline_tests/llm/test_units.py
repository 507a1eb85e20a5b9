import re
from dataclasses import replace
from random import Random

import pytest

from stack_pipeline.core.records import Link
from stack_pipeline_tests.claude_answers import cases_of, lines_of
from stack_pipeline_tests.claude_stand_in import Status, junk
from stack_pipeline_tests.llm.drafts import (
    answering,
    chat,
    links_of,
    reviewed,
)
from stack_pipeline_tests.scribe import sent


def relink(message, follows, case=1):
    return {"case": case, "message": message, "follows": follows, "reason": "same printer"}


def checks(server):
    """For each case that was sent, the messages that it asked about."""
    cases = [case for body in sent(server, "units") for case in cases_of(body).values()]
    return sorted(
        [
            int(lines_of(case)[int(number) - 1].text.split()[1])
            for number in re.findall(r"(\d+) follows", case)
        ]
        for case in cases
    )


def test_interleaved_messages_are_pulled_apart(workspace, server):
    messages = chat(4)
    server.answer = answering(units=[relink(2, 0), relink(3, 1), relink(4, 2)])
    units, links = reviewed(workspace, messages, links_of(messages, {2: 1, 3: 2, 4: 3}))
    assert units == [[1, 3], [2, 4]]
    assert links[3].reason == "The model: follows an earlier message (same printer)"


def test_silence_upholds_the_draft(workspace):
    messages = chat(3)
    units, links = reviewed(workspace, messages, links_of(messages, {2: 1}))
    assert units == [[1, 2], [3]]
    assert links[3].reason == "drafted; the model left it so"


def test_only_doubts_are_sent_unless_everything_is_reviewed(workspace, server):
    messages = chat(4)
    links = links_of(messages, confidence=0.99)
    reviewed(workspace, messages, links)
    assert not server.requests
    links[2] = replace(links[2], confidence=0.3)
    reviewed(workspace, messages, links)
    assert checks(server) == [[3]]
    workspace.change_settings({"claude.review": "all"})
    reviewed(workspace, messages, links)
    assert [2, 3, 4] in checks(server)


def test_however_unsure_the_draft_only_the_least_sure_of_each_hundred_are_sent(workspace, server):
    workspace.change_settings({"claude.unsure_messages": 2})
    messages = chat(300)
    links = [replace(link, confidence=n / 1000) for n, link in enumerate(links_of(messages))]
    reviewed(workspace, messages, links)
    assert {n for case in checks(server) for n in case} == {2, 3, 101, 102, 201, 202}


def test_the_sources_own_replies_are_never_overruled(workspace, server):
    messages = chat(3)
    reply = Link(messages[1].key, messages[0].key, "is a reply in the source")
    server.answer = answering(units=[relink(2, 0)])
    units, links = reviewed(workspace, messages, links_of(messages), fixed=[reply])
    assert checks(server) == [[3]]
    assert (units, links[2]) == ([[1, 2], [3]], reply)


def test_units_go_in_tens_that_overlap_by_three(workspace, server):
    workspace.change_settings({"claude.review": "all"})
    messages = chat(25)
    reviewed(workspace, messages, links_of(messages))
    assert checks(server) == [list(range(2, 12)), list(range(9, 19)), list(range(16, 26))]


def test_later_messages_leave_the_earlier_hundreds_paid_for(workspace, server):
    messages = chat(400)
    links = [replace(one, confidence=Random(one.key).random()) for one in links_of(messages)]
    reviewed(workspace, messages[:300], links[:300])
    server.requests.clear()
    reviewed(workspace, messages, links)
    assert checks(server)
    assert all(case[-1] > 300 for case in checks(server))


@pytest.mark.parametrize(
    "answers",
    [
        [relink(99, 1)],
        [relink(-1, 1)],
        [relink(3, 1, case=7)],
        [relink(3, 99)],
        [relink(3, 3)],
        [relink(2, 3)],
        [relink(3, -1)],
    ],
)
def test_unknown_numbers_change_nothing(workspace, server, answers):
    messages = chat(3)
    server.answer = answering(units=answers)
    assert reviewed(workspace, messages, links_of(messages))[0] == [[1], [2], [3]]


def test_a_repeated_verdict_counts_once_and_a_bad_one_spares_the_rest(workspace, server):
    messages = chat(3)
    server.answer = answering(units=[relink(3, 1), relink(3, 1), relink(42, 1), {"case": "one"}])
    assert reviewed(workspace, messages, links_of(messages))[0] == [[1, 3], [2]]


def test_verdicts_that_contradict_each_other_keep_the_draft(workspace, server):
    messages = chat(3)
    server.answer = answering(units=[relink(3, 1), relink(3, 2)])
    units, links = reviewed(workspace, messages, links_of(messages))
    assert units == [[1], [2], [3]]
    assert "in conflict" in links[3].reason


@pytest.mark.parametrize(("second", "unit"), [(8, [8, 10]), (None, [8, 10]), (9, [10])])
def test_overlapping_batches_are_reconciled(workspace, server, second, unit):
    workspace.change_settings({"claude.review": "all"})

    def judge(body):
        is_first = "Check: 2 " in cases_of(body)[1]
        follows = 8 if is_first else second
        return {"answers": [relink(10, follows)] if follows else []}

    server.answer = judge
    messages = chat(18)
    assert unit in reviewed(workspace, messages, links_of(messages))[0]
    assert len(server.requests) == 2


def test_a_failed_batch_keeps_the_draft_and_says_so(workspace, server):
    server.answer = Status(529)
    messages = chat(3)
    units, links = reviewed(workspace, messages, links_of(messages, {2: 1}))
    assert units == [[1, 2], [3]]
    assert links[2].reason == "drafted; not reviewed by the model: the service was overloaded"


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_reply_each_message_is_in_exactly_one_unit(workspace, server, seed):
    workspace.change_settings({"claude.review": "all"})
    chance = Random(seed)
    messages = chat(40, author=lambda n: chance.choice("abcde"))
    server.answer = junk
    drafted = links_of(messages, {n: chance.randrange(n) for n in range(1, 41)})
    units, _ = reviewed(workspace, messages, drafted)
    assert sorted(number for unit in units for number in unit) == list(range(1, 41))
