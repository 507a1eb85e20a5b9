import io
from datetime import UTC, datetime

import pytest

from stack_pipeline.core.errors import BusyError
from stack_pipeline.core.settings.decide import DecideSettings
from stack_pipeline.services.decide.routing import route
from stack_pipeline.services.decide.turns import decide, history, transcript
from stack_pipeline.store.archive import deliberations
from stack_pipeline.store.archive.deliberations import Deliberation, Turn

CUTOFF = "Should we move the order cutoff to 10pm for all bakeries?"
APPROACH = "I would try it with a few bakeries, and ask the sourdough bakers first"
OTHER = "Which is better for the garden, gravel or lawn?"


@pytest.fixture
def offline(workspace):
    workspace.change_settings({"engine": "rules"})
    workspace.save_settings()
    return workspace


@pytest.mark.parametrize(
    ("states", "text", "expected"),
    [
        ("", "Should I learn Rust first?", "question"),
        ("", "HOW SHOULD we price the thing", "question"),
        ("", "Should we hire?", "question"),
        ("", "Postgres or MySQL?", "question"),
        ("", "should we go to Rome", None),  # exactly 20 characters
        ("waiting", "Should we hire?", "question"),
        ("waiting", "Do we move to Berlin?", None),
        ("waiting", "New question: Berlin or Bonn", "question"),
        ("waiting", "Condition: it rains", None),
        ("waiting", "Thanks to the grant we can afford it", "approach d1"),
        ("advised", "Thanks to the grant we can afford it", None),
        ("advised", "We got it cheaper last year", None),
        ("advised", "Thanks, but the rent has doubled", None),
        ("advised", "d1: thanks to the grant we can afford it", "condition d1"),
        ("advised", "condition: thanks", "condition d1"),
        ("advised", "Thanks for the help", "closing d1"),
        ("", "The weather is lovely this morning", None),
        ("", "thanks", None),
        ("", "What if it rains all week long?", None),
        ("waiting", "I’d wait a week", "approach d1"),
        ("waiting", "How about we wait a week?", "approach d1"),
        ("waiting", "I would ask Ann: should we wait a week?", "approach d1"),
        ("waiting", "Got it. I would wait", "approach d1"),
        ("waiting", "Thanksgiving first", "approach d1"),
        ("waiting", "new topic", "closing d1"),
        ("waiting", "summarise", None),
        ("waiting", OTHER, "question"),
        ("waiting waiting", "I would wait a week", None),
        ("waiting waiting", "D2: I would wait a week", "approach d2"),
        ("advised waiting", "I would wait a week", "approach d2"),
        ("advised waiting", "What if it rains?", "condition d1"),
        ("advised waiting", "Thanks. I would wait a week", None),
        ("waiting advised", "How about next week?", None),
        ("closed advised", "What if it rains?", None),
        ("closed advised", "thanks", None),
        ("closed", "d1: what if it rains?", None),
        ("advised", "But what about the cost?", "condition d1"),
        ("advised", "how about Tuesday", "condition d1"),
        ("advised", "Thanks, but what if it rains?", "condition d1"),
        ("advised", "What if it rains, should we still go?", "condition d1"),
        ("advised", "OK, got it!", "closing d1"),
        ("advised", "Thanks, that was a great help", "closing d1"),
        ("advised", "That helps, thanks!", "closing d1"),
        ("advised", f"New topic: {OTHER}", "closing d1, question"),
        ("advised", "Summarize.", "summary d1"),
        ("advised", "The weather is lovely", None),
    ],
)
def test_where_a_turn_lands(states, text, expected):
    known = [
        Deliberation(f"d{number}", "?", None, state, datetime.now(UTC), 0)
        for number, state in enumerate(states.split(), 1)
    ]
    steps = route(text, None, known, DecideSettings())
    taken = [] if isinstance(steps, str) else steps
    assert (
        ", ".join(s.kind + (f" {s.target.id}" if s.target else "") for s in taken) or None
    ) == expected


def test_a_dialogue_one_turn_a_call(analysed, stacks):
    def turn(text):
        return stacks("decide", text, "--json").json

    asked = turn(CUTOFF)
    assert (asked["state"], asked["message_ids"]) == ("waiting", [])
    assert "how would you handle" in asked["reply"]
    advice = turn(APPROACH)
    assert APPROACH in advice["reply"]
    decisions = advice["reply"].partition("Similar decisions")[2].partition("\n\n")[0]
    standing, _, superseded = decisions.partition("Superseded")
    assert "goes back to 8pm" in standing and "cutoff to midnight" in superseded
    assert "may conflict" in advice["reply"] and "does not weigh" in advice["reply"]
    assert all(f"[{one['number']}]" in advice["reply"] for one in advice["citations"])
    reworked = turn("What if each bakery could choose its own?")
    assert reworked["id"] == asked["id"]
    assert APPROACH in reworked["reply"] and "choose its own cutoff" in reworked["reply"]
    assert turn("thanks")["state"] == "closed"
    shown = stacks("decide", "--show", asked["id"], "--json").json
    assert shown["turns"][1]["citations"] == advice["citations"]


def test_the_three_most_similar_earlier_decisions_are_brought_in_by_meaning(analysed):
    earlier = [
        "adopt a puppy",
        "repaint the hallway",
        "get a kitten",
        "buy a pet hamster",
        "refinance",
    ]
    with analysed.database.write() as connection:
        for number, what in enumerate(earlier, 1):
            for after, (kind, said) in enumerate(
                [("question", f"Should I {what}?"), ("approach", "Yes")]
            ):
                turn = Turn(datetime.now(UTC), kind, said, "reply")
                deliberations.add_turn(connection, "ann", f"d{number}", turn, after)
    decide(analysed, "Should I take in a rescue dog or cat?", "ann")
    reply = decide(analysed, "I would visit the shelter", "ann")
    assert [what for what in earlier if what in reply.text] == [earlier[0], *earlier[2:4]]
    assert "nothing relevant" in reply.text
    assert not reply.citations


def test_an_answer_never_lands_on_another_question_or_user(offline, stacks):
    decide(offline, CUTOFF, "ann")
    decide(offline, OTHER, "ann")
    assert decide(offline, "Gravel", "bob").state == "unplaced"
    assert stacks("decide", "Gravel", "--to", "d2", "--user", "bob").status == 2
    unsure = decide(offline, "Gravel", "ann")
    assert unsure.state == "unplaced" and "d1" in unsure.text and "d2" in unsure.text
    assert decide(offline, "Gravel", "ann", to="d2").id == "d2"
    assert decide(offline, APPROACH, "ann").id == "d1"
    assert [one.approach for one in history(offline, "ann")] == [APPROACH, "Gravel"]


def test_a_stated_kind_is_believed_and_any_turn_can_be_taken_back(offline, stacks):
    def turn(*arguments):
        reply = stacks("decide", *arguments, "--user", "ann", "--json").json
        return reply["id"], reply["state"]

    assert turn(CUTOFF) == ("d1", "waiting")
    assert turn("--new", "Gravel") == ("d2", "waiting")
    assert turn("--undo", "--to", "d1") == ("d1", "removed")
    assert turn("--new", "Lawn") == ("d3", "waiting")
    assert turn("d2: Yes") == ("d2", "advised")
    assert turn("--condition", "thanks") == turn("--condition", OTHER) == ("d2", "advised")
    assert turn("--close", "d2") == turn("close d2") == ("d2", "closed")
    assert turn("--close", "d3") == ("d3", "closed")
    assert turn("--reopen", "d2") == turn("reopen d2") == ("d2", "advised")
    assert [turn("undo")[1] for _ in range(3)] == ["advised", "advised", "waiting"]
    assert [(one.id, one.approach) for one in history(offline, "ann")] == [
        ("d2", None),
        ("d3", None),
    ]
    assert stacks("decide", "--undo", "--user", "bob").status == 2


def test_a_reply_written_for_an_older_state_is_refused(offline):
    decide(offline, CUTOFF, "ann")
    decide(offline, "new topic", "ann")
    with pytest.raises(BusyError), offline.database.write() as connection:
        late = Turn(datetime.now(UTC), "approach", APPROACH, "reply")
        deliberations.add_turn(connection, "ann", "d1", late, after=1)


def test_the_interactive_dialogue_goes_on_after_a_restart(offline, stacks, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{OTHER}\n\nquit\nGravel\n"))
    assert "how would you handle" in stacks("decide").out
    monkeypatch.setattr("sys.stdin", io.StringIO("Lawn\nWhat if it is dry?\nGot it\n"))
    outcome = stacks("decide")
    assert outcome.status == 0
    assert "Your approach: Lawn\nCondition: What if it is dry?" in outcome.out
    assert [one["state"] for one in stacks("decide", "--history", "--json").json] == ["closed"]


def test_listings_show_the_latest_and_history_keeps_all(offline):
    offline.change_settings({"decide.listed": 2})
    for number in range(3):
        decide(offline, f"Should we paint room number {number}?", "ann")
    assert [one.id for one in history(offline, "ann")] == ["d3", "d2"]
    assert "number 0" in transcript(offline, "ann", "d1")[0].question


def test_at_100_000_tokens_it_offers_to_go_on_from_a_summary(offline):
    decide(offline, OTHER, "ann")
    decide(offline, "Gravel", "ann")
    long_turns = [decide(offline, "What if " + "it rains " * 10_000, "ann") for _ in range(5)]
    assert ["summarise" in reply.text for reply in long_turns] == [False] * 4 + [True]
    assert OTHER in decide(offline, "summarise", "ann").text
    assert "summarise" not in decide(offline, "What if it snows?", "ann").text
    assert len(transcript(offline, "ann", "d1")[1]) == 9


def test_forgetting_a_message_removes_the_replies_that_quote_it(analysed, stacks):
    decide(analysed, CUTOFF, "ann")
    quoted = decide(analysed, APPROACH, "ann").citations[0].message

    def is_found():
        hits = stacks("search", quoted.content, "--json").json
        return any(quoted.id in hit["message_ids"] for hit in hits)

    assert is_found()
    assert stacks("forget", "--message", quoted.id, "--yes").status == 0
    assert not is_found()
    question, advice = transcript(analysed, "ann", "d1")[1]
    assert question.reply != deliberations.WITHDRAWN
    assert (advice.said, advice.reply, advice.citations) == (APPROACH, deliberations.WITHDRAWN, ())
