import pytest

from stack_pipeline_tests.analysis.points.talk import chat, points


@pytest.mark.parametrize(
    "text",
    [
        "We're going with the annual contract for monitoring.",
        "OK final answer: the offsite will be in Lisbon, 14-16 October.",
        "After the spike we decided on Kafka over RabbitMQ.",
        "Let's go with option B for the onboarding flow",
        "It’s decided, the logo stays blue.",
        "Ok, Postgres it is.",
        "The board approved the Q3 budget this morning.",
        "I've made the decision to delay the launch by two weeks.",
        "DECISION - all new services are written in Go",
        "**Decision:** if the feed is empty we hide the widget",
        "The release is postponed until the security review is finished.",
        "We're not doing a winter clearance sale this year.",
        "Decided then. Invoices go out quarterly.",
        "Ми вирішили перенести реліз на понеділок.",
        "Після обговорення ми вирішили залишити старий тариф.",
        "Wir haben uns für Datev entschieden.",
        "Decidimos usar Stripe para los pagos.",
    ],
)
def test_a_stated_decision_is_quoted(text):
    assert [point.text for point in points("decision", [f"Ana: {text}"])] == [text]


@pytest.mark.parametrize(
    "text",
    [
        "We haven't decided on a vendor yet.",
        "Should we go with Postgres?",
        "If the tests pass we'll ship the importer on Monday.",
        "We'll probably go with Redis.",
        "We need to make a decision about the lease.",
        "They decided to close the bridge, traffic is awful",
        "Let's keep an eye on the error rate",
        "Let's move to the next topic",
        "Last year we decided to use Jira and I regret it",
        "Nothing is decided, we are still comparing quotes",
        "Decision: pending, legal has the contract",
        "I don't think we agreed on the price",
        'She wrote "fine, we decided to use Jira" in the doc',
        "Yes it is.",
        "> We decided to use Jira\nwhere is that from",
        "```\nDecision: retry the upload\n```",
        "Якщо ми вирішили переїхати в новий офіс, це буде дорого",
        "Ми вирішили б переїхати в новий офіс",
        "Сусіди вирішили підняти ціни на каву",
        "Wir haben uns noch nicht für einen Anbieter entschieden.",
        "Si decidimos usar Stripe, hay que firmar el contrato.",
        "Ми ще не вирішили, коли буде реліз.",
    ],
)
def test_talk_that_settles_nothing_is_no_decision(text):
    assert points("decision", [f"Ana: {text}"]) == []


def test_a_proposal_is_a_decision_once_someone_else_agrees():
    proposal = "Ana: I think we should freeze merges until the audit is done"
    (decision,) = points("decision", [proposal, "Bo: agreed"])
    assert decision.keys == tuple(m.key for m in chat(0, [proposal, "Bo: agreed"]))
    for reply in ("Ana: agreed", "Bo: agreed, but not this week", "Bo: hmm"):
        assert points("decision", [proposal, reply]) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Let's go with Postgres for the ledger.", "Change of plan: we'll use SQLite."),
        ("We're going with Heroku.", "We're going with Render instead."),
        ("We decided to launch the app on Monday.", "We decided to launch the app on Thursday."),
        ("Decision: the offsite is in Lisbon.", "The Lisbon offsite is cancelled."),
        ("We decided to meet on Tuesday.", "Scratch that, Thursday morning."),
        ("We decided to use Redis for sessions.", "We're no longer using Redis."),
        ("Let's use Redis.", "Actually, let's not use Redis. We'll go with Memcached instead."),
        ("Вирішили: реліз застосунку буде у п'ятницю.", "Вирішили скасувати реліз застосунку."),
        ("We decided not to drop Safari support.", "We're no longer supporting Safari."),
        ("We decided to launch on Monday.", "We'll launch on Friday instead of Monday."),
        ("We'll drop support for Safari.", "Scratch that. We'll keep Safari."),
    ],
)
def test_a_reversal_supersedes_on_the_day_or_later(first, second):
    for days in ([[f"Ana: {first}", f"Bo: {second}"]], [[f"Ana: {first}"], [f"Bo: {second}"]]):
        old, new = points("decision", *days)
        assert (old.status, old.closed_by, new.status) == ("superseded", new.keys[0], "current")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("We decided to use Postgres for the ledger.", "We decided to hire a designer."),
        ("We decided to use Postgres for the ledger.", "We're dropping the weekly newsletter."),
        ("We're dropping Safari support.", "As I said, we're dropping Safari support."),
        ("We decided not to renew the Berlin lease.", "We're cancelling the Berlin lease."),
        ("We'll use Postgres for billing.", "We're going with Postgres instead of MySQL."),
        ("Monday's meeting is cancelled.", "Thursday's meeting is cancelled."),
    ],
)
def test_another_or_a_repeated_decision_supersedes_nothing(first, second):
    found = points("decision", [f"Ana: {first}"], [f"Bo: {second}"])
    assert [point.status for point in found] == ["current", "current"]


def test_a_reversal_is_quoted_with_what_takes_its_place():
    reversal = "The Lisbon offsite is off. We'll meet at the office instead."
    found = points("decision", ["Ana: Decision: the offsite is in Lisbon."], [f"Bo: {reversal}"])
    assert found[-1].text == reversal
