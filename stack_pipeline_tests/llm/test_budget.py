import json
from threading import Barrier

import pytest

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.ingest.importing import import_records
from stack_pipeline.llm.cases import Case, Judge
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import CostLimitError
from stack_pipeline.llm.tasks.subjects import TASK
from stack_pipeline.pipeline import estimate
from stack_pipeline.services.status import preview, run_history
from stack_pipeline_tests.chat import analyse, exports, sample_records
from stack_pipeline_tests.claude_answers import LabelledJudge, purpose_of
from stack_pipeline_tests.claude_stand_in import DROP, Reply, Status

NOTHING = {"answers": []}
DAYS = [one for one in sample_records() if one["created_at"] < "2026-03-06"]


def ask(workspace, count, max_cost=None, name="case"):
    """So many requests, side by side."""
    gateway = Gateway(workspace, max_cost)
    Judge(gateway).answer(TASK, [Case(f"{name} {n}", 10, 10) for n in range(count)], capacity=1)
    return gateway.usage


def billed(server):
    return (2 * server.input_tokens + 10 * server.output_tokens) / 1e6


def thinking_to_the_limit(body):
    return Reply(NOTHING, usage={"output_tokens": body["max_tokens"]})


def test_requests_run_side_by_side_under_the_limit(workspace, server):
    workspace.change_settings({"claude.concurrency": 3})
    three = Barrier(3, timeout=30)
    server.script(NOTHING)  # the first goes alone
    server.answer = lambda body: [three.wait(), NOTHING][1]
    assert ask(workspace, 10).fallbacks == 0
    assert server.most_at_once == 3


def test_requests_that_crowd_each_other_out_of_a_rate_limit_go_again_one_by_one(workspace, server):
    workspace.change_settings({"claude.retries": 0})
    all_at_once = Barrier(8, timeout=30)
    server.script(NOTHING, *[lambda body: [all_at_once.wait(), Status(429)][1]] * 8)
    assert ask(workspace, 9).fallbacks == 0
    assert len(server.requests) == 17


@pytest.mark.parametrize(
    "answer",
    [thinking_to_the_limit, Reply(NOTHING, usage={"input_tokens": 20_000})],
    ids=["longest replies", "a server that counts more than we could"],
)
def test_the_cap_holds_with_requests_in_flight(workspace, server, answer):
    server.answer = answer
    with pytest.raises(CostLimitError, match=r"--max-cost of \$0.15"):
        ask(workspace, 30, max_cost=0.15)
    assert 0.1 < billed(server) <= 0.15


def test_a_cap_of_nothing_sends_nothing_but_stored_replies_are_free(workspace, server):
    with pytest.raises(CostLimitError):
        ask(workspace, 2, max_cost=0)
    assert not server.requests
    ask(workspace, 2)
    assert ask(workspace, 2, max_cost=0).requests == 0


def test_a_lost_reply_counts_at_its_worst_since_it_may_be_billed(workspace, server):
    server.answer = DROP
    with pytest.raises(CostLimitError):
        ask(workspace, 1, max_cost=0.03)
    assert len(server.requests) == 1


def test_the_daily_cap_spans_runs_and_lifts_the_next_day(workspace, server):
    workspace.change_settings({"claude.daily_cap_usd": 0.1})
    server.answer = thinking_to_the_limit
    ask(workspace, 3, name="morning")
    with pytest.raises(CostLimitError, match="daily cap"):
        ask(workspace, 3, name="evening")
    assert billed(server) <= 0.1
    record = workspace.root / "claude-spend.json"
    (spent,) = json.loads(record.read_text()).values()
    assert spent == pytest.approx(billed(server))
    record.write_text(json.dumps({"2020-01-01": spent}))
    assert ask(workspace, 3, name="evening").requests == 2


def test_a_damaged_record_of_spending_stops_all_spending(workspace, server):
    workspace.create()
    (workspace.root / "claude-spend.json").write_text("{")
    with pytest.raises(StacksError, match=r"claude-spend\.json"):
        ask(workspace, 1)
    assert not server.requests


def test_a_model_needs_a_price_to_run_under_a_cap(workspace, server):
    workspace.change_settings({"claude.grouping_model": "claude-opus-5-6"})
    with pytest.raises(InputError, match="no known price"):
        ask(workspace, 1, max_cost=1)
    workspace.change_settings({"claude.prices.claude-opus-5-6": {"input": 4, "output": 20}})
    assert ask(workspace, 1, max_cost=1).cost_usd == pytest.approx(2 * billed(server))


def test_a_capped_run_keeps_its_finished_days_and_the_next_pays_only_the_rest(workspace, server):
    server.answer = LabelledJudge()
    with pytest.raises(CostLimitError):
        analyse(workspace, DAYS, max_cost=0.08)
    (stopped,) = run_history(workspace)
    assert stopped.status == "failed"
    assert stopped.cost_usd == pytest.approx(billed(server))
    assert stopped.cost_usd <= 0.08
    placed = [row["stack_id"] is not None for row in exports(workspace)["messages"]]
    assert (placed[0], placed[-1]) == (True, False)

    rest = analyse(workspace)
    assert rest.days == 4 - stopped.days < 4
    assert all(row["stack_id"] for row in exports(workspace)["messages"])
    asked = [body["messages"][0]["content"] for body in server.requests]
    assert len(set(asked)) == len(asked)


def test_the_preview_is_close_sends_nothing_and_knows_what_is_paid_for(workspace, server):
    # No preview can know which drafts will be overruled, and in so small a run each one counts.
    writer = LabelledJudge()
    server.answer = lambda body: (
        writer(body) if purpose_of(body) in ("summaries", "check") else NOTHING
    )
    for records in (DAYS[:-60], DAYS):
        import_records(workspace, records)
        server.requests.clear()
        files = sorted(workspace.root.rglob("*"))
        expected = preview(workspace)
        assert (server.requests, sorted(workspace.root.rglob("*"))) == ([], files)
        record = analyse(workspace)
        assert expected.input_tokens == pytest.approx(record.input_tokens, rel=0.25)
        assert expected.cost_usd == pytest.approx(record.cost_usd, rel=0.25)
    assert preview(workspace, full=True).requests == 0


def test_a_long_run_is_previewed_from_a_sample(workspace, monkeypatch):
    import_records(workspace, DAYS)
    whole = preview(workspace)
    monkeypatch.setattr(estimate, "SAMPLE_MESSAGES", 100)
    sampled = preview(workspace)
    assert sampled.cost_usd != whole.cost_usd
    # Each stretch starts with no earlier stacks, which counts for much in stretches this short.
    assert sampled.cost_usd == pytest.approx(whole.cost_usd, rel=0.35)


def test_the_preview_says_when_the_daily_cap_would_stop_the_run(workspace):
    import_records(workspace, DAYS[:20])
    assert not preview(workspace).passes_daily_cap
    workspace.change_settings({"claude.daily_cap_usd": 0.001})
    assert preview(workspace).passes_daily_cap


def test_a_model_with_no_price_has_no_expected_cost(workspace):
    workspace.change_settings({"claude.writing_model": "claude-opus-5-6"})
    import_records(workspace, DAYS[:20])
    expected = preview(workspace)
    assert (expected.cost_usd, expected.input_tokens > 0) == (None, True)
