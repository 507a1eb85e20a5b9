"""Runs with a writer and no engine: which days it is sent, what it may spend, and what is kept."""

import json
from datetime import date, datetime

import dagster as dg
import pytest

from stack_pipeline.definitions import definitions_for
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.services.digest import build_digest
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, record, sample_records
from stack_pipeline_tests.claude_answers import LabelledJudge, cases_of, purpose_of
from stack_pipeline_tests.claude_stand_in import Status
from stack_pipeline_tests.scribe import OBJECTION, RETOLD, Scribe, each_case, sent, shown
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
    defs = definitions_for(writer.root)
    (run,) = defs.resolve_sensor_def("inbox")(dg.build_sensor_context())
    assert defs.resolve_job_def("analyse").execute_in_process(tags=run.tags).success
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
