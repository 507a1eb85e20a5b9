"""A decision that is reversed in another stack, through every door."""

from datetime import timedelta

import pytest

from stack_pipeline.services.digest import build_digest, list_points
from stack_pipeline.services.digest.building import digest_of_day
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import START, analyse, exports, record

OLD = "Decision: we'll use Kafka for the notification service."
STATED = "Change of plan: the notification service moves from Kafka to SQS."
IMPLIED = "We're no longer using Kafka for notifications. Switching to SQS."


def said(id, day, text, **more):
    """Under the fixed rules, each of these is a stack of its own."""
    return record(id, 86_400 * day, text, thread_id=id, **more)


def with_rules(workspace):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    return workspace


@pytest.fixture
def team(workspace):
    return with_rules(workspace)


def decisions(workspace):
    points = (point for stack in exports(workspace)["stacks"] for point in stack["points"])
    return {p["message_ids"][0]: p["closed_by"] for p in points if p["kind"] == "decision"}


@pytest.mark.parametrize("reversal", [STATED, IMPLIED])
def test_every_door_shows_it(team, stacks, reversal):
    analyse(team, [said("old", 0, OLD), said("new", 8, reversal)])
    assert decisions(team) == {"old": "new", "new": None}
    first = stacks("export", "stacks").rows[0]
    assert first["summary"] == reversal
    assert f"superseded by ann: {reversal} [new]" in stacks("show", first["id"]).out
    assert list_points(team, "decision").points[-1].point.closed_by.id == "new"
    answer = stacks("ask", "What do we use for the notification service?", "--json").json
    assert answer["message_ids"] == ["new", "old"]
    assert "Superseded" in answer["answer"]
    stacks("decide", "Should we use Kafka for the billing service?")
    assert f"Superseded – ann, 2 Mar 2026: “{OLD}”" in stacks("decide", "I would").out
    (topic,) = build_digest(team, "2026-03-10").topics
    assert [(p.text, p.status) for p in topic.points] == [
        (OLD, "superseded"),
        (reversal, "current"),
    ]


def test_the_digest_of_an_earlier_day_does_not_know_of_it(team):
    analyse(team, [said("old", 0, OLD), said("new", 8, STATED)])
    for day, status in ((0, "current"), (8, "superseded")):
        (topic,) = digest_of_day(team, START.date() + timedelta(days=day)).topics
        assert topic.points[0].status == status


def test_a_chain_is_the_same_day_by_day_and_at_once(team, tmp_path):
    back = "On second thoughts, we're going back to Kafka for the notification service."
    chat = [said("old", 0, OLD), said("new", 8, IMPLIED), said("back", 9, back)]
    for one in chat:
        analyse(team, [one])
    at_once = with_rules(Workspace(tmp_path / "at once"))
    analyse(at_once, chat)
    assert exports(team) == exports(at_once)
    assert decisions(team) == {"old": "new", "new": "back", "back": None}


@pytest.mark.parametrize(
    "later",
    [
        said("new", 61, IMPLIED),
        said("new", 1, IMPLIED, conversation_name="elsewhere"),
        said("new", 1, IMPLIED, is_bot=True),
        said("new", 1, "We're no longer using Kafka for billing."),
        said("new", 1, "Maybe we're no longer using Kafka for notifications."),
    ],
)
def test_a_loose_match_reverses_nothing(team, later):
    analyse(team, [said("old", 0, OLD), later])
    assert decisions(team)["old"] is None


def test_decide_quotes_what_led_to_the_reversal(team, stacks):
    why = "The brokers fell over twice this week, and nobody wants to be on call"
    turn = record("new", 86_400 + 60, STATED, "bo", thread_id="why")
    analyse(team, [said("old", 0, OLD), said("why", 1, why), turn])
    stacks("decide", "Should we use Kafka for the billing service?")
    assert "why" in stacks("decide", "I would", "--json").json["message_ids"]


@pytest.fixture(params=["old", "new"], ids=["one stack", "two stacks"])
def reversed_once(team, request):
    analyse(team, [said("old", 0, OLD), record("new", 86_400, STATED, thread_id=request.param)])
    assert decisions(team) == {"old": "new", "new": None}
    return team


def test_a_reversal_that_was_marked_wrong_closes_nothing(reversed_once, stacks):
    stack = list_points(reversed_once, "decision").points[0].stack_id
    assert stacks("tick", stack, "new", "--wrong").status == 0
    assert decisions(reversed_once) == {"old": None}
    assert stacks("export", "stacks").rows[0]["summary"] == OLD
    answer = stacks("ask", "What do we use for the notification service?", "--json").json
    assert answer["message_ids"] == ["old"]
    assert "Superseded" not in answer["answer"]
    stacks("decide", "Should we use Kafka for the billing service?")
    assert stacks("decide", "I would", "--json").json["message_ids"] == ["old"]
    stacks("tick", stack, "--undo")
    assert decisions(reversed_once) == {"old": "new", "new": None}


@pytest.mark.parametrize("thread", ["old", "new"])
@pytest.mark.parametrize(
    ("later", "closed_by"),
    [
        ("Decision: we pay Ann 300 euros for the mural.", "new"),
        ("Decision: we pay Bob 300 euros for the mural.", None),
    ],
)
def test_the_same_test_holds_in_one_stack_and_across_two(team, thread, later, closed_by):
    old = said("old", 0, "Decision: we pay Ann 500 euros for the mural.")
    analyse(team, [old, record("new", 86_400, later, thread_id=thread)])
    assert decisions(team) == {"old": closed_by, "new": None}
