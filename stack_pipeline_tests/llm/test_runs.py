"""Whole runs: consent, faults, and what a later run does about them."""

from itertools import count

import dagster as dg
import pytest

from stack_pipeline.core.errors import InputError
from stack_pipeline.llm.cases import TRIES, Case
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.tasks.subjects import TASK
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import analyse, exports, sample_records, write_lines
from stack_pipeline_tests.claude_answers import LabelledJudge, cases_of, purpose_of
from stack_pipeline_tests.claude_stand_in import DROP, Hang, Page, Reply, Status, junk

FIRST_DAYS = [one for one in sample_records() if one["created_at"] < "2026-03-04"][35:80]
SAID = "upstream exploded"


@pytest.fixture
def chat_file(tmp_path):
    return write_lines(tmp_path / "chat.jsonl", FIRST_DAYS)


def results_of(root, **settings):
    workspace = Workspace(root)
    workspace.change_settings(settings)
    analyse(workspace, FIRST_DAYS)
    return results(workspace)


def results(workspace):
    exported = exports(workspace)
    return [(row["id"], row["unit_id"], row["stack_id"]) for row in exported["messages"]], [
        (row["id"], row["title"], row["summary"], row["points"]) for row in exported["stacks"]
    ]


@pytest.fixture(scope="module")
def local_results(tmp_path_factory):
    return results_of(tmp_path_factory.mktemp("local"))


def test_a_key_in_the_environment_sends_nothing(stacks, chat_file, server, workspace):
    assert stacks("run", chat_file, "--json").json["cost_usd"] == 0
    assert stacks("preview", "--engine", "claude", "--json").json["requests"] > 0
    with pytest.raises(InputError, match="until you choose"):
        Gateway(Workspace(workspace.root)).ask(TASK.request([Case("a case", 10, 10)]))
    refused = stacks("run", "--engine", "claude")
    assert (refused.status, "--yes" in refused.err) == (2, True)
    assert Workspace(workspace.root).settings.engine == "local"
    assert not server.requests


def test_the_first_run_says_what_it_sends_and_records_what_it_cost(
    stacks, chat_file, server, workspace
):
    server.answer = LabelledJudge()
    first = stacks("run", chat_file, "--engine", "claude", "--json")
    assert "sends this workspace's chat" in first.err
    assert "$" in first.err
    record = first.json
    counted = (server.input_tokens, server.output_tokens)
    assert (record["input_tokens"], record["output_tokens"]) == counted
    assert record["cost_usd"] == pytest.approx((2 * counted[0] + 10 * counted[1]) / 1e6)

    with dg.DagsterInstance.from_config(str(workspace.dagster_home)) as instance:
        shown = [
            event.asset_materialization.metadata
            for asset in ("validated_units", "stacks", "summaries")
            for event in instance.fetch_materializations(dg.AssetKey(asset), limit=99).records
        ]
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        total = sum(day[name].value for day in shown if name in day)
        assert total == pytest.approx(record[name], abs=1e-5)

    server.requests.clear()
    assert stacks("run", "--json").json["days"] == 0
    assert stacks("run", "--full").status == 2
    assert not server.requests


@pytest.mark.parametrize(
    ("key", "words", "requests"),
    [("", "set ANTHROPIC_API_KEY", 0), ("sk-ant-wrong-key", "refused the key", 1)],
)
def test_a_bad_key_stops_the_run_at_once(
    stacks, chat_file, server, monkeypatch, key, words, requests
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    outcome = stacks("run", chat_file, "--engine", "claude")
    assert (outcome.status, len(server.requests)) == (1, requests)
    assert words in outcome.err
    assert "Traceback" not in outcome.err
    assert len(stacks("export", "messages").rows) == len(FIRST_DAYS)


@pytest.mark.parametrize(
    "fault",
    [
        Status(429, SAID),
        Status(529, SAID),
        Status(400, SAID),
        Hang(),
        DROP,
        Page(SAID),
        Reply('{"answers": [{"case": 1, "title": "upstream exp', "max_tokens"),
        Reply(SAID, "refusal"),
        SAID,
    ],
    ids=str,
)
def test_a_failing_server_leaves_the_local_result(workspace, server, local_results, fault):
    patience = 0.1 if fault == Hang() else 30
    workspace.change_settings(
        {
            "claude.retries": 0,
            "claude.timeout_seconds": patience,
            "writer.timeout_seconds": patience,
        }
    )
    server.answer = fault
    record = analyse(workspace, FIRST_DAYS)
    assert (record.status, record.fallbacks > 0) == ("completed", True)
    assert record.fallback_cause
    assert SAID not in record.fallback_cause
    assert results(workspace) == local_results


@pytest.mark.parametrize("fault", [Status(529), "plain words"], ids=str)
def test_a_later_run_asks_only_what_failed_and_ends_as_if_nothing_had(
    workspace, server, tmp_path, fault
):
    workspace.change_settings({"claude.retries": 0})
    judge, written = LabelledJudge(), count()
    server.answer = lambda body: (
        fault if purpose_of(body) == "summaries" and next(written) == 0 else judge(body)
    )
    assert analyse(workspace, FIRST_DAYS).fallbacks == 1
    server.requests.clear()
    assert analyse(workspace).fallbacks == 0
    assert {purpose_of(body) for body in server.requests} == {"summaries", "check"}
    assert analyse(workspace).days == 0
    assert results(workspace) == results_of(tmp_path / "unharmed", engine="claude")


def test_a_case_that_is_always_refused_is_in_the_end_left_alone(workspace, server):
    judge, poison = LabelledJudge(), FIRST_DAYS[-1]["content"][:30]
    server.answer = lambda body: (
        Reply("", "refusal")
        if purpose_of(body) == "summaries" and poison in body["messages"][0]["content"]
        else judge(body)
    )
    assert [analyse(workspace, FIRST_DAYS).fallbacks for _ in range(TRIES)] == [1] * TRIES
    server.requests.clear()
    assert analyse(workspace).fallbacks == 0
    assert not server.requests
    assert analyse(workspace).days == 0


def test_valid_junk_loses_no_message_and_is_not_paid_for_twice(workspace, server):
    workspace.change_settings({"claude.review": "all"})

    def for_every_case(body):
        """A writer's reply that leaves a case out is a failure, and is asked for again."""
        endless = (one for n in count() for one in junk(body | {"seed": n})["answers"])
        return {"answers": [next(endless) | {"case": n} for n in cases_of(body)]}

    server.answer = lambda body: (
        for_every_case(body) if purpose_of(body) in ("summaries", "check") else junk(body)
    )
    assert analyse(workspace, FIRST_DAYS).fallbacks == 0
    exported = exports(workspace)
    stack_of = {row["id"]: row["stack_id"] for row in exported["messages"]}
    assert stack_of.keys() == {one["id"] for one in FIRST_DAYS}
    assert set(stack_of.values()) == {stack["id"] for stack in exported["stacks"]}
    for stack in exported["stacks"]:
        assert 0 < len(stack["title"]) <= 50
        assert stack["title"].isprintable()
        assert {stack_of[id] for one in stack["points"] for id in one["message_ids"]} <= {
            stack["id"]
        }
    server.requests.clear()
    analyse(workspace, full=True)
    assert not server.requests
    assert exports(workspace) == exported


def test_day_by_day_equals_all_at_once(workspace, server, tmp_path):
    server.answer = LabelledJudge()
    analyse(workspace, [one for one in FIRST_DAYS if one["created_at"] < "2026-03-03"])
    assert analyse(workspace, FIRST_DAYS).days == 1
    assert results(workspace) == results_of(tmp_path / "at once", engine="claude")
