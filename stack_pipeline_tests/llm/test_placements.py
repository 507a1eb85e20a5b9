from datetime import timedelta

import pytest

from stack_pipeline.analysis.stacks.memory import StackMemory
from stack_pipeline.core.records import Placement, Unit, UnitsOfDay
from stack_pipeline_tests.chat import message
from stack_pipeline_tests.claude_answers import cases_of, lines_of
from stack_pipeline_tests.claude_stand_in import Reply
from stack_pipeline_tests.llm.drafts import (
    answering,
    chat,
    engine,
    stack_of,
)
from stack_pipeline_tests.scribe import sent

WEEKS_AGO = -timedelta(weeks=3).total_seconds()


def old_stack(name, size):
    return [message(f"{name}{n}", WEEKS_AGO + n, f"{name} {n}") for n in range(1, size + 1)]


def assigned(workspace, drafts, older=None, bound=None):
    """`drafts` gives each one-message unit its drafted stack (None for its own) and confidence."""
    older = older or {}
    memory = StackMemory(workspace.settings.stacks)
    earlier = [Unit(name, own, []) for name, own in older.items()]
    known = {one.key: one for own in older.values() for one in own}
    placed = [Placement(name, name, "") for name in older]
    states = memory.add_day([*known.values()], earlier, placed, lambda *_: b"")
    messages = chat(len(drafts))
    units = [Unit(f"u{one.id}", [one], [], bound) for one in messages]
    placements = [
        Placement(f"u{one.id}", stack or stack_of(one), "drafted", confidence, tuple(older))
        for one, (stack, confidence) in zip(messages, drafts, strict=True)
    ]
    day = UnitsOfDay(units, states, {}, {}, lambda keys: {key: known[key] for key in keys})
    return engine(workspace, placements=placements).assign(day)


def choice(stack, case=1):
    return {"case": case, "stack": stack, "reason": "same outage"}


OLDER = {"dns": old_stack("dns", 10), "mail": old_stack("mail", 14)}
FIRST = stack_of(chat(1)[0])


def test_a_dormant_stack_is_revived_and_the_units_behind_follow(workspace, server):
    server.answer = answering(stacks=[choice(2)])
    first, second = assigned(workspace, [(None, 0.2), (FIRST, 0.99)], OLDER)
    assert (first.stack_id, second.stack_id) == ("mail", "mail")
    assert first.reason == "The model: joins this stack (same outage)"


def test_a_unit_can_be_taken_out_into_a_stack_of_its_own(workspace, server):
    server.answer = answering(stacks=[choice(0)])
    assert assigned(workspace, [("dns", 0.2)], OLDER)[0].stack_id == FIRST


def test_a_small_stack_is_shown_whole_and_a_large_one_by_its_ends(workspace, server):
    assigned(workspace, [(None, 0.2)], OLDER)
    case = cases_of(server.requests[0])[1]
    shown = [line.text for line in lines_of(case)][1:]
    assert shown[:10] == [f"dns {n}" for n in range(1, 11)]
    assert shown[10:] == [f"mail {n}" for n in (1, 2, 3, 4, 5, 13, 14)]
    assert "[7 left out]" in case


def test_a_candidate_is_shown_with_its_title(workspace, server):
    thread = [message("t", WEEKS_AGO, "It is down again", thread_title="Mail outage")]
    assigned(workspace, [(None, 0.2)], {"mail": thread})
    assert 'Stack 1, "Mail outage", last there' in cases_of(server.requests[0])[1]


def subjects(*groups):
    return answering(subjects=[{"case": 1, "exchanges": own, "reason": "lunch"} for own in groups])


@pytest.mark.parametrize(
    ("stack", "groups", "founders"),
    [
        (FIRST, ([4, 2], [3]), [1, 2, 3, 2]),
        (FIRST, ([1, 9], [2, 3], [3, 4]), [1, 2, 2, 4]),
        ("dns", ([1, 3],), [1, "dns", 1, "dns"]),
    ],
)
def test_a_stack_with_several_subjects_is_split(workspace, server, stack, groups, founders):
    server.answer = subjects(*groups)
    placements = assigned(workspace, [(stack, 0.99)] * 4, OLDER)
    named = {n: stack_of(one) for n, one in enumerate(chat(4), 1)}
    assert [one.stack_id for one in placements] == [named.get(n, n) for n in founders]
    assert placements[2].reason == "The model: is about another subject (lunch)"


def test_only_the_best_candidates_are_shown(workspace, server):
    assigned(workspace, [(None, 0.2)], {f"s{n}": old_stack(f"s{n}-", 1) for n in range(50)})
    assert cases_of(server.requests[0])[1].count("\nStack ") == 3


def test_the_number_of_units_sent_is_bounded_and_several_share_a_request(workspace, server):
    assigned(workspace, [(None, 0.2)] * 250, OLDER)
    most = 3 * workspace.settings.claude.unsure_units
    assert sum(len(cases_of(body)) for body in sent(server, "stacks")) == most
    assert len(sent(server, "stacks")) <= 2


def test_a_unit_that_began_on_an_earlier_day_is_not_asked_about(workspace, server):
    assert assigned(workspace, [("dns", 0.2)], OLDER, bound="dns")[0].stack_id == "dns"
    assert not server.requests


@pytest.mark.parametrize(
    ("answer", "mark"),
    [
        ({"answers": [choice(9)]}, "made no sense"),
        ({"answers": [choice(-1)]}, "made no sense"),
        ({"answers": [choice(0), choice(2)]}, "in conflict"),
        ({"answers": [choice(2, case=5)]}, "left it so"),
        (Reply("", "refusal"), "not reviewed by the model: the model declined"),
    ],
)
def test_a_bad_answer_keeps_the_draft(workspace, server, answer, mark):
    server.answer = answer
    (placement,) = assigned(workspace, [("dns", 0.2)], OLDER)
    assert placement.stack_id == "dns"
    assert mark in placement.reason
