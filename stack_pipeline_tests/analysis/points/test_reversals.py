"""The one test of a reversal, on pairs of texts."""

import pytest

from stack_pipeline.analysis.points.reversals import may_reverse, reverses
from stack_pipeline_tests.analysis.points.chats import points

POSTGRES = "Decision: we keep Postgres for billing"
UNRELATED = [
    (POSTGRES, "Decision: the docs get a new theme"),
    ("Decision: we pay Ann 500 euros", "Decision: we pay Bob 300 euros"),
    ("Decision: the fair is on 12 May", "Decision: the audit is on 19 May"),
    ("Decision: we hire a second baker", "Change of plan: the van gets new tyres"),
]


@pytest.mark.parametrize(
    ("decision", "later"),
    [
        ("We release 3.3 on 18 January", "Change of plan: we release 3.3 on 1 February instead"),
        (POSTGRES, "We're dropping Postgres, billing goes on MySQL"),
        (POSTGRES, "Change of plan: we use MySQL for billing"),
        (POSTGRES, "Billing moves to MySQL"),
        ("Decision: we pay Ann 500 euros", "Decision: we pay Ann 300 euros"),
        ("Standup is at 9", "Standup is at 10"),
        ("Picnic is Saturday.", "picnic's off then"),
        ("Training is on Tuesday.", "Training is on Thursday, not Tuesday."),
        ("Go ahead and hire it.", "So no hire after all."),
    ],
)
def test_a_conflict_on_the_same_subject_reverses(decision, later):
    assert may_reverse(later)
    assert reverses(later, decision, days_apart=0)


@pytest.mark.parametrize(
    ("decision", "later"),
    [
        *UNRELATED,
        (POSTGRES, "Change of plan: the billing docs get a new theme"),
        (POSTGRES, "We're no longer using Postgres for search"),
        (POSTGRES, "We won't drop Postgres"),
        (POSTGRES, "If it fails again we drop Postgres"),
        (POSTGRES, "We keep Postgres for billing after all"),
        ("We merge PR 12", "We merge PR 13"),
        ("The design meeting is on Monday", "The billing meeting moves to Friday"),
        ("In the meeting we chose Postgres", "The meeting is cancelled"),
        ("No Kafka in this service", "We're not using Kafka"),
    ],
)
def test_another_subject_or_no_conflict_reverses_nothing(decision, later):
    assert not reverses(later, decision, days_apart=0)


@pytest.mark.parametrize(
    ("decision", "later"),
    [
        ("We move the cutoff to midnight", "The cutoff moves to midnight as of now"),
        ("We're dropping Kafka for SQS", "We're no longer using Kafka"),
        ("Let's cancel the picnic", "The picnic is cancelled"),
        ("The picnic will be cancelled", "Cancelling the picnic"),
    ],
)
def test_carrying_a_decision_out_does_not_reverse_it(decision, later):
    assert not reverses(later, decision, days_apart=0)


@pytest.mark.parametrize(
    ("decision", "later", "last_day"),
    [
        ("The meeting goes ahead today", "The meeting is cancelled", 0),
        ("We pay Ann 500 euros", "We pay Ann 300 euros", 7),
    ],
)
def test_the_next_time_round_is_no_reversal(decision, later, last_day):
    assert reverses(later, decision, last_day)
    assert not reverses(later, decision, last_day + 1)


@pytest.mark.parametrize("pair", UNRELATED)
def test_two_decisions_of_one_thread_both_stand(pair):
    first, *_ = points("decision", [f"Ana: {text}" for text in pair])
    assert (first.text, first.status) == (pair[0], "current")
