"""The tracker's own logic, on messages whose chances are given."""

from collections import defaultdict
from itertools import pairwise

import pytest

from stack_pipeline.analysis.points.classifying import Classified
from stack_pipeline.analysis.points.people import People
from stack_pipeline.analysis.points.tracking import Tracker
from stack_pipeline.core.records import Encoding
from stack_pipeline_tests.chat import message

NAMES = People(["Ana Ash", "Bo Lind", "Cy"])
QUESTION = ("Ana Ash", "Who has the key to the boathouse padlock?", "question open")


def tracked(*lines, following=()):
    """Each line is an author, a text and its sure labels. Points come back with ids for keys."""
    tracker, today = Tracker([], [], NAMES), {}
    said = [
        message(str(at), 60 * at, line[1], line[0]) for at, line in enumerate((*lines, *following))
    ]
    for one, (_, _, labels) in zip(said, lines, strict=False):
        chances = defaultdict(float, dict.fromkeys(labels.split(), 1.0))
        classified = Classified(*NAMES.utterance(one), Encoding(point_vector=b"English"), chances)
        today[one.key] = classified
        tracker.add_message(classified, None, is_opening=not tracker.points)
    nexts = {one.key: other for one, other in pairwise(said)}
    tracker.close_questions_taken_up_elsewhere(nexts, today)
    place = {one.key: at for at, one in enumerate(said)}
    return [
        (
            p.kind,
            [place[key] for key in p.keys],
            p.status,
            place.get(p.closed_by),
            p.owner,
            p.closes,
        )
        for p in tracker.points
    ]


def test_a_question_stays_open_while_only_its_asker_speaks():
    assert tracked(QUESTION, ("Ana Ash", "anyone?", "")) == [
        ("open_question", [0], "current", None, None, None)
    ]


def test_an_answer_closes_its_question_and_cites_it():
    asked, answer = tracked(QUESTION, ("Cy", "hm", ""), ("Bo Lind", "It's in the office", "answer"))
    assert asked[:4] == ("open_question", [0], "answered", 2)
    assert answer[:2] == ("answer", [2, 0])


def test_an_answer_goes_to_the_question_that_has_its_words():
    other = ("Cy", "Which trailer goes to the regatta on Sunday?", "question open")
    *_, answer = tracked(QUESTION, other, ("Bo Lind", "Dev has the boathouse key", "answer"))
    assert answer[:2] == ("answer", [2, 0])


def test_a_question_that_is_taken_up_in_another_stack_is_not_open():
    reply = ("Bo Lind", "@Ana Ash which one do you mean", "")
    assert tracked(QUESTION, following=[reply])[0][0] == "key_point"
    assert tracked(QUESTION, following=[("Bo Lind", "lunch", "")])[0][0] == "open_question"


def test_later_news_of_something_else_answers_no_question():
    silence = [("Ana Ash", "hm", "")] * 61
    news = ("Ana Ash", "New insurance policy is confirmed", "outcome")
    assert tracked(QUESTION, *silence, news)[0][2] == "current"
    assert (
        tracked(QUESTION, *silence, ("Ana Ash", "Padlock replaced", "outcome"))[0][2] == "answered"
    )


def test_a_bare_yes_cites_the_proposal_and_is_no_sure_decision():
    proposal = ("Ana Ash", "Shall we sell the wooden eight?", "question")
    assert tracked(proposal, ("Bo Lind", "yes do it", "decision"))[-1][:2] == ("key_point", [1, 0])


def test_a_reversal_supersedes_the_decision_that_it_is_about():
    skip = ("Ana Ash", "The skip comes on the 18th", "decision")
    fence = ("Ana Ash", "The fence gets painted green", "decision")
    points = tracked(skip, fence, ("Ana Ash", "Skip on the 25th instead", "decision"))
    assert [point[2:4] for point in points] == [("superseded", 2), *[("current", None)] * 2]


@pytest.mark.parametrize(
    ("news", "status"),
    [("Stocktake is now on 13 May", "superseded"), ("Fire drill is on 13 May", "current")],
)
def test_the_same_thing_with_another_figure_supersedes(news, status):
    points = tracked(("Cy", "Stocktake on 12 May", "decision"), ("Cy", news, "announcement"))
    assert points[0][2] == status


def test_a_report_completes_its_authors_action():
    lines = [(who, "I'll ring the plumber tonight", "action") for who in ("Bo Lind", "Cy")]
    points = tracked(*lines, ("Bo Lind", "plumber sorted", "outcome completes"))
    assert [point[2:4] for point in points[:2]] == [("done", 2), ("current", None)]


@pytest.mark.parametrize(
    ("labels", "closes"),
    [
        ("decision", "decision"),
        ("outcome completes", "action"),
        ("answer", "open_question"),
    ],
)
def test_with_nothing_to_close_here_a_point_may_close_one_elsewhere(labels, closes):
    assert tracked(("Cy", "The skip is on the 25th", labels))[0][-1] == closes


@pytest.mark.parametrize(
    ("text", "owner"),
    [
        ("I'll borrow a ladder from Bo", "Cy"),
        ("@Bo Lind please order the hinges", "Bo Lind"),
        ("bo will order the hinges", "Bo Lind"),
        ("can you order the hinges?", "Ana Ash"),
        ("ordering the hinges tonight", "Cy"),
        ("#action dev to order the hinges", "dev"),
        ("Action: remember to order the hinges", "Cy"),
    ],
)
def test_whose_action_it_is(text, owner):
    assert tracked(("Ana Ash", "The gate is broken", ""), ("Cy", text, "action"))[-1][4] == owner


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ("Boat inspections now last 30 minutes", "superseded"),
        ("Boat inspections are at 11 and 2 today", "current"),
        ("Boat inspections last 45 minutes, in bay 3", "current"),
    ],
)
def test_only_another_figure_for_the_same_thing_replaces_a_decision(later, status):
    decided = ("Cy", "Boat inspections last 45 minutes each", "decision")
    assert tracked(decided, ("Cy", later, "announcement"))[0][2] == status
