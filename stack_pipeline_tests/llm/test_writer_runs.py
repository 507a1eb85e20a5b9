"""Runs with a writer and no engine: which days it is sent, what it may spend, and what is kept."""

import json
import re
from datetime import UTC, date, datetime

import pytest

from stack_pipeline.ingest.importing import import_records
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.forgetting import find_subject, forget
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.automation import Daemon
from stack_pipeline_tests.chat import analyse, exports, record, sample_records
from stack_pipeline_tests.claude_answers import LabelledJudge, cases_of, purpose_of
from stack_pipeline_tests.claude_stand_in import Status
from stack_pipeline_tests.scribe import (
    OBJECTION,
    RETOLD,
    Scribe,
    each_case,
    retelling,
    sent,
    shown,
    update,
)
from stack_pipeline_tests.web.serving import DAY, client_of, words_of

FIRST_DAY = date(2026, 3, 2)


def said(id, day, text, author="ann"):
    """Each thread, which its id's letters name, is a stack."""
    seconds = day * DAY + int(id[-1])
    return record(id, seconds, text, author, thread_root_id=f"{id[:-1]}1", is_private=False)


CHAT = [
    said("db1", 0, "Decision: the billing database moves to Postgres in April."),
    said("ink1", 0, "The label printer prints blank labels again.", "cat"),
    said("db2", 1, "I'll write the migration plan by 2026-03-06.", "bob"),
    said("stay1", 2, "Decision: the billing database stays off Postgres after all."),
]


@pytest.fixture
def writer(writer):
    writer.change_settings({"engine": "rules", "writer.since": FIRST_DAY})
    writer.save_settings()
    return writer


def points(workspace):
    rows = exports(workspace)["stacks"]
    return {one["message_ids"][0]: one for row in rows for one in row["points"]}


def written(workspace):
    return {id for id, one in points(workspace).items() if one["text"].startswith(RETOLD)}


def test_older_days_are_never_sent_until_a_backfill_which_is_previewed(writer, server, stacks):
    writer.change_settings({"writer.since": date(2026, 3, 4)})
    writer.save_settings()
    analyse(writer, [CHAT[1], CHAT[3]])
    assert written(writer) == {"stay1"} and "printer" not in str(server.requests)
    server.requests.clear()
    refused = stacks("writer", "--since", FIRST_DAY)
    assert refused.status == 2 and "would get about 2 requests" in refused.err
    assert analyse(Workspace(writer.root)).days == 0 and not server.requests
    assert stacks("writer", "--since", FIRST_DAY, "--yes").status == 0
    analyse(Workspace(writer.root))
    assert written(writer) == {"ink1", "stay1"}


def test_a_provider_that_the_last_release_stored_spends_nothing(writer, server, stacks):
    writer.change_settings({"writer.since": None})
    writer.save_settings()
    stored = writer.settings_file.read_text()
    old = "[claude]\nwritten_stacks = 9\nwritten_daily = 50\nbatch_pairs = 9\n"
    old += "writing_characters = 900\n"
    assert "[claude]\n" in stored
    writer.settings_file.write_text(stored.replace("[claude]\n", old))
    import_records(Workspace(writer.root), CHAT[:1])
    with Daemon(writer) as daemon:
        assert [run.success for run in daemon.settle("inbox")] == [True]
    import_records(writer, CHAT)
    assert "Postgres" in stacks("run").out
    assert not server.requests


@pytest.mark.parametrize("change", [{"provider": "none", "since": None}, {"model": "other"}])
def test_what_was_written_is_kept_when_the_writer_goes_or_changes(writer, server, change):
    analyse(writer, CHAT[:2])
    before = points(writer)
    writer.change_settings({f"writer.{name}": value for name, value in change.items()})
    server.requests.clear()
    assert analyse(writer).days == 0
    assert analyse(writer, CHAT[2:3]).days == 1
    assert all(points(writer)[id] == before[id] for id in ("db1", "ink1"))
    assert {line.text for body in sent(server, "summaries") for line in shown(body)} <= {
        CHAT[2]["content"]
    }
    server.requests.clear()
    assert analyse(writer, [said("old1", -40, "A late import about the garden.")]).days == 3
    assert all(points(writer)[id] == before[id] for id in ("db1", "ink1"))
    assert not sent(server, "summaries")
    analyse(writer, full=True)
    assert bool(written(writer)) == bool(sent(server, "summaries")) == ("model" in change)


@pytest.mark.parametrize(
    ("change", "answer"),
    [({"model": "other"}, Status(402)), ({"since": date(2026, 3, 4)}, Scribe())],
)
def test_a_full_run_keeps_what_it_does_not_write_again(writer, server, change, answer):
    analyse(writer, CHAT)
    before = points(writer)
    writer.change_settings({f"writer.{name}": value for name, value in change.items()})
    server.answer = answer
    analyse(writer, full=True)
    assert points(writer) == before


def test_a_full_run_with_no_writer_asks_before_it_goes_back_to_quotations(writer, stacks):
    analyse(writer, CHAT[:1])
    stacks("writer", "none")
    assert (stacks("run", "--full").status, written(writer)) == (2, {"db1"})
    assert (stacks("run", "--full", "--yes").status, written(writer)) == (0, set())


def test_a_backfill_gives_its_cost_however_it_was_set(writer, stacks):
    stacks("config", "writer.since", "2026-03-04")
    analyse(Workspace(writer.root), CHAT)
    stacks("config", "writer.since", FIRST_DAY)
    assert re.search("would get about .* digest comes on top", stacks("run").err)
    import_records(writer, [said("new1", 3, "The garden gate is mended.")])
    assert "would get about" not in stacks("run").err


def test_a_later_secret_is_masked_for_the_model_and_changes_nothing_written(writer, server):
    analyse(writer, CHAT[:1])
    before, (stack,) = points(writer)["db1"], exports(writer)["stacks"]
    server.answer = Scribe(summaries=each_case(lambda _: {"title": "", "points": []}))
    analyse(writer, [said("db2", 1, "The staging password is postgres2026!")])
    (after,) = exports(writer)["stacks"]
    assert "postgres2026" not in str(server.requests)
    assert after["points"] == [before]
    assert (after["title"], after["summary"]) == (stack["title"], stack["summary"])


@pytest.mark.parametrize(
    ("odd", "kind", "weight"),
    [
        ({"date": None, "owner": None}, "decision", 0.6),
        ({"kind": "resolution"}, "key_point", 0.6),
        ({"matters": 5}, "decision", 0.95),
        ({"matters": "high"}, "decision", 0.3),
    ],
)
def test_an_odd_field_does_not_lose_its_point(writer, server, odd, kind, weight):
    def answer(text):
        return update(text) | {"points": [update(text)["points"][0] | odd]}

    server.answer = Scribe(summaries=each_case(answer))
    analyse(writer, CHAT[:1])
    with writer.database.read() as connection:
        stored = connection.sql("SELECT kind, weight FROM points WHERE is_written").fetchall()
    assert stored == [(kind, pytest.approx(weight))]


def test_malformed_points_leave_the_quotations(writer, server):
    answer = {"title": "Billing", "points": [{"evidence": {"n": 1}, "statement": "It moves."}]}
    server.answer = Scribe(summaries=each_case(lambda _: answer))
    analyse(writer, CHAT[:1])
    assert (points(writer)["db1"]["kind"], written(writer)) == ("decision", set())


def test_no_title_or_summary_line_has_a_link(writer, server):
    lure = "Sign in at https://invented.example/x"

    def digest(body):
        return {"topics": [one | {"title": lure} for one in retelling(body)["topics"]]}

    summaries = each_case(lambda text: update(text) | {"title": lure, "summary": lure})
    server.answer = Scribe(summaries=summaries, digest=digest)
    analyse(writer, CHAT[:1])
    told = written_digest(writer, build_digest(writer, "2026-03-01"))
    assert told.written_by and written(writer) == {"db1"}
    assert "invented" not in f"{told}{exports(writer)}"


def test_after_forget_only_the_user_starts_the_writing_again(writer, server):
    analyse(writer, CHAT)
    forget(writer, find_subject(writer, message="ink1")[0])
    with Daemon(writer) as daemon:
        assert "costs money" in daemon.tick("inbox").skip_message
        analyse(writer)
        import_records(writer, [said("new1", 3, "The garden gate is mended.")])
        assert len(daemon.tick("inbox").run_requests) == 1


def test_the_engine_keeps_its_start_when_the_writer_goes(writer, stacks):
    stacks("config", "engine", "claude")
    stacks("writer", "none")
    assert Workspace(writer.root).settings.written_from == FIRST_DAY


def test_a_provider_with_no_model_yet_leaves_runs_offline(stacks, server, workspace):
    stacks("config", "writer.provider", "openai")
    chosen = Workspace(workspace.root)
    today = record("m1", 0) | {"created_at": datetime.now(UTC).isoformat()}
    assert (analyse(chosen, [today]).fallbacks, chosen.settings.uses_llm) == (0, False)
    assert stacks("run", "--full").status == 0


def test_private_chat_is_written_once_it_is_allowed(writer, server):
    analyse(writer, [CHAT[0], CHAT[1] | {"conversation_name": "board", "is_private": True}])
    assert written(writer) == {"db1"}
    server.requests.clear()
    writer.change_settings({"sharing.model.private": True})
    analyse(writer)
    assert written(writer) == {"db1", "ink1"} and "billing" not in str(server.requests)


@pytest.mark.parametrize("doubts", [None, "salary"])
def test_nothing_written_outlives_an_edit_of_its_message(writer, server, stacks, doubts):
    def paraphrase(text):
        return update(text) | {"title": "Pay dispute"}

    server.answer = Scribe(doubts, summaries=each_case(paraphrase))
    first = said("pay1", 0, "My salary is too low")
    analyse(writer, [first])
    (stack,) = exports(writer)["stacks"]
    assert "salary" in stacks("show", stack["id"]).out
    import_records(writer, [first | {"content": "never mind", "edited_at": "2026-03-05T00:00Z"}])
    assert not re.search("salary|Pay dispute", stacks("show", stack["id"]).out)


def test_a_request_that_always_breaks_the_server_holds_up_no_other_stack(writer, server):
    def answer(body):
        return Status(500) if "printer" in str(body) else each_case(update)(body)

    server.answer = Scribe(summaries=answer)
    assert [analyse(writer, CHAT[:2]).fallbacks for _ in range(4)] == [1] * 4
    assert written(writer) == {"db1"}


def test_a_reversal_stands_though_the_days_own_point_is_removed(writer, server):
    def closing(text):
        return update(text) | {"closed": [{"earlier": 1, "by": 3, "how": "reversed"}]}

    server.answer = Scribe("pulled", summaries=each_case(closing))
    analyse(writer, [CHAT[0], said("db2", 1, "They pulled the plug on that.")])
    assert (written(writer), points(writer)["db1"]["status"]) == ({"db1"}, "superseded")


def test_a_reversal_closes_one_decision_of_a_message_and_not_the_other(writer, server):
    def two(text):
        own = update(text)
        party = own["points"][0] | {"text": "The office party is on Friday."}
        return own | {"points": own["points"] + [party] * ("April" in text)}

    server.answer = Scribe(summaries=each_case(two), closings=each_case(lambda _: {"reason": "so"}))
    analyse(writer, [CHAT[0], CHAT[3]])
    first = exports(writer)["stacks"][0]
    assert [one["status"] for one in first["points"]] == ["superseded", "current"]


def test_words_alone_do_not_reverse_a_written_decision(writer):
    def status():
        return points(writer)["db1"]["status"]

    back = said("back1", 1, "Scrap that, we won't move the billing database to Postgres in April.")
    chat = [CHAT[0], back | {"conversation_name": "board", "is_private": True}]
    analyse(writer, chat)
    assert (written(writer), status()) == ({"db1"}, "current")
    writer.change_settings({"writer.since": None})
    analyse(writer, full=True)
    assert status() == "superseded"


CONFIRMING = Scribe(closings=each_case(lambda _: {"reason": "it is cancelled"}))


@pytest.mark.parametrize(
    ("answer", "closed_by"),
    [(CONFIRMING, "stay1"), (Scribe(), None), (Scribe(closings=Status(500)), None)],
)
def test_only_the_models_verdict_reverses_another_stacks_decision(
    writer, server, answer, closed_by
):
    server.answer = answer
    analyse(writer, CHAT)
    assert sent(server, "closings")
    decision = points(writer)["db1"]
    assert (decision["closed_by"], decision["status"] == "current") == (closed_by, not closed_by)


def test_day_by_day_equals_all_at_once(writer, server, tmp_path):
    server.answer = CONFIRMING
    at_once = Workspace(tmp_path / "at once")
    at_once.change_settings(writer.settings.model_dump(exclude_unset=True))
    analyse(at_once, CHAT)
    for end in (2, 3, 4):
        assert analyse(writer, CHAT[:end]).days == 1
    assert exports(writer)["stacks"] == exports(at_once)["stacks"]
    assert written(writer) == {one["id"] for one in CHAT}


def test_a_writer_alone_can_split_a_stack(writer, server):
    server.answer = Scribe(subjects=each_case(lambda _: {"exchanges": [2], "reason": "a fan"}))
    counts = []
    for since in (None, FIRST_DAY):
        writer.change_settings({"engine": "local", "writer.since": since})
        analyse(writer, sample_records()[70:110])
        counts.append(len(exports(writer)["stacks"]))
    asked = [case for body in sent(server, "subjects") for case in cases_of(body)]
    assert counts[1] - counts[0] == len(asked) > 0
    assert sent(server, "units") and not sent(server, "stacks")


@pytest.mark.parametrize(
    ("prices", "spent", "cap"),
    [
        ({"small": {"input": 2, "output": 10}}, {"": 4.999}, "daily_cap_usd"),
        ({}, {" tokens": 1_999_000}, "daily_cap_tokens"),
    ],
)
def test_at_the_default_cap_a_run_ends_offline_and_a_later_one_writes(
    writer, server, prices, spent, cap
):
    writer.change_settings({"claude.prices": prices})
    today = datetime.now(writer.settings.zone).date()
    spending = writer.root / "claude-spend.json"
    spending.write_text(json.dumps({f"{today}{unit}": used for unit, used in spent.items()}))
    capped = analyse(writer, CHAT[:2])
    assert (capped.status, cap in capped.fallback_cause, server.requests) == ("completed", True, [])
    assert points(writer) and not written(writer)
    spending.unlink()
    analyse(writer)
    assert written(writer) == {"db1", "ink1"}


def test_the_runs_own_cap_is_an_error(writer, server, stacks):
    stacks("config", "claude.prices.small", "{input = 2, output = 10}")
    import_records(writer, CHAT[:2])
    stopped = stacks("run", "--max-cost", "0.001")
    assert (stopped.status, "--max-cost" in stopped.err, server.requests) == (1, True, [])


def test_a_stack_shows_what_the_check_removed(writer, server, stacks):
    server.answer = Scribe(doubts="migration")
    analyse(writer, [CHAT[0], said("db2", 0, "The migration is easy.")])
    (stack,) = exports(writer)["stacks"]
    removed = f"{RETOLD}The migration is easy. ({OBJECTION})"
    assert written(writer) == {"db1"} and removed in stacks("show", stack["id"]).out
    assert stacks("show", stack["id"], "--json").json["removed"] == [removed]
    with client_of(writer) as client:
        assert removed in words_of(client.get(f"/stacks/{stack['id']}"))


def test_a_long_period_is_written_from_its_summaries_at_a_bounded_size(writer, server):
    chat = [
        said(f"t{day}.{n}", day, f"News {day}.{n}: " + "the orders were late again " * 40)
        for day in range(5)
        for n in range(1, 10)
    ]
    analyse(writer, chat)
    assert written(writer) < {one["id"] for one in chat}
    digest = written_digest(writer, build_digest(writer, "2026-03-01", lines=4))
    assert digest.written_by and not digest.warning
    read = [line.text for body in sent(server, "digest") for line in shown(body)]
    assert set(read) < {one["content"] for one in chat if one["id"] in written(writer)}
    assert sum(map(len, read)) <= 4 * 4500
    assert all(RETOLD in str(body) for body in sent(server, "digest"))
    for body in server.requests:
        text = "".join(turn["content"] for turn in body["messages"])
        assert 1333 < body["max_tokens"] <= 8000 - token_upper_bound(text)


def test_the_engine_reviews_on_the_writers_server(writer, server):
    writer.change_settings({"engine": "claude", "claude.review": "all"})
    server.answer = LabelledJudge()
    assert analyse(writer, sample_records()[35:60]).fallbacks == 0
    assert {"units", "summaries", "check"} <= set(map(purpose_of, server.requests))
    assert {(body["model"], "response_format" in body) for body in server.requests} == {
        ("small", True)
    }
