"""`stacks writer` and the settings page, from choosing a model to reading what it wrote."""

import asyncio
import socket
from datetime import UTC, datetime, timedelta

import pytest
from mcp import Client

from stack_pipeline.mcp.server import build_server
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.chat import START, record, write_lines
from stack_pipeline_tests.claude_answers import purpose_of
from stack_pipeline_tests.claude_stand_in import Status
from stack_pipeline_tests.scribe import RETOLD, Scribe
from stack_pipeline_tests.web.serving import DAY, client_of, words_of


@pytest.fixture
def ollama(stacks, server):
    return lambda *more: stacks("writer", "ollama", "--url", server.url, *more)


def stored(workspace):
    return Workspace(workspace.root).settings


def test_from_setting_a_writer_to_every_place_that_shows_its_work(
    ollama, stacks, server, workspace, tmp_path
):
    today = datetime.now(UTC).date()
    start, due = ((today - START.date()).days - 2) * DAY, today + timedelta(days=9)
    decision, action = "Decision: we move billing to Postgres.", f"I'll migrate it by {due}."
    chat = [
        record("old1", start - 30 * DAY, "The printer prints blank labels.", is_private=False),
        record("db1", start, decision, thread_root_id="db1", is_private=False),
        record("db2", start + 60, action, "bob", thread_root_id="db1", is_private=False),
    ]
    server.answer, server.loaded_context = Scribe(), 32_768
    assert ollama("--yes").status == 0
    run = stacks("run", write_lines(tmp_path / "chat.jsonl", chat))
    assert run.status == 0 and "Written by small" in run.out and RETOLD + decision in run.out
    purposes = list(map(purpose_of, server.requests))
    assert purposes == ["trial", "summaries", "check", "digest", "check"]
    assert "printer" not in str(server.requests)

    (stack,) = (row for row in stacks("export", "stacks").rows if row["written_by"] == "small")
    assert stack["title"].startswith("On Decision")
    assert [(one["kind"], one["text"], one["owner"], one["due"]) for one in stack["points"]] == [
        ("decision", RETOLD + decision, None, None),
        ("action", RETOLD + action, "bob", str(due)),
    ]
    assert RETOLD + decision in stacks("decisions").out
    with client_of(Workspace(workspace.root)) as client:
        catch_up = words_of(client.get("/?since=14d"))
        assert "Written by small" in catch_up and "Coming up" in catch_up
        for page in ("/", f"/stacks/{stack['id']}", "/decisions"):
            assert RETOLD + decision in words_of(client.get(page))

    async def through_mcp():
        async with Client(build_server(workspace.root)) as client:
            calls = [("decisions", {}), ("stack", {"id": stack["id"]}), ("digest", {})]
            return [(await client.call_tool(*call)).content[0].text for call in calls]

    assert all(RETOLD + decision in text for text in asyncio.run(through_mcp()))
    assert len(server.requests) == len(purposes)


def test_it_says_what_is_sent_and_costs_and_without_agreement_does_nothing(
    ollama, server, workspace
):
    refused = ollama()
    assert refused.status == 2
    assert all(part in refused.err for part in ("small at 127.0.0.1", "tokens a day", "--yes"))
    assert not server.requests and not stored(workspace).has_writer


def test_a_servers_only_model_is_taken_and_writes_from_two_weeks_back(ollama, server, workspace):
    assert "8,000 tokens are assumed" in ollama("--yes").out
    settings = stored(workspace)
    assert (settings.writer.model, settings.writer.base_url) == ("small", f"{server.url}/v1")
    assert (datetime.now(settings.zone).date() - settings.writer.since).days == 14
    assert not settings.sharing.model.private


def test_several_models_are_listed_to_choose_from(ollama, stacks, server):
    server.models = {"small": None, "large": None}
    undecided = ollama("--yes")
    assert undecided.status == 2 and "small" in undecided.err and "large" in undecided.err
    ollama("--yes", "--model", "large")
    shown = stacks("writer", "--json").json
    assert (shown["model"], shown["models"]) == ("large", ["small", "large"])
    assert [body["model"] for body in server.requests] == ["large"]


@pytest.mark.parametrize(
    ("listed", "loaded", "found"),
    [(65_536, None, 65_536), (131_072, 16_384, 16_384), (1_000_000, None, 200_000)],
)
def test_the_context_is_what_the_server_tells(ollama, server, workspace, listed, loaded, found):
    server.models, server.loaded_context = {"small": listed}, loaded
    assert f"{found:,} tokens" in ollama("--yes").out
    assert stored(workspace).writer.context_tokens == found


def test_anthropic_needs_no_choice_and_has_a_price(stacks, workspace):
    chosen = stacks("writer", "anthropic", "--yes")
    assert "writer is claude-sonnet-5-5" in chosen.out and "$5" in chosen.err
    assert stored(workspace).writer.provider == "anthropic"


def test_an_error_names_its_cause_and_nothing_is_stored(ollama, stacks, server, workspace):
    def error_of(outcome):
        assert outcome.status != 0 and not stored(workspace).has_writer
        return outcome.err

    for model in ((), ("--model", "small")):
        assert "lacks /v1" in error_of(
            stacks("writer", "openai", "--url", server.url, "--yes", *model)
        )
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{not_listening.getsockname()[1]}"
        unreached = stacks("writer", "ollama", "--url", place, "--yes")
    assert f"no server is running at {place}" in error_of(unreached)
    server.script(Status(404, "model 'tiny' not found"))
    assert "no model tiny" in error_of(ollama("--yes", "--model", "tiny"))
    server.loaded_context = 4096
    assert "OLLAMA_CONTEXT_LENGTH" in error_of(ollama("--yes"))


def test_private_chat_is_allowed_by_a_flag_and_none_goes_offline(ollama, stacks, workspace):
    assert "all private conversations" in ollama("--yes", "--private").err
    assert stored(workspace).sharing.model.private
    assert stacks("writer", "none").status == 0
    assert not stored(workspace).llm_writes and "No writer is set" in stacks("writer").out


def test_the_settings_page_says_what_it_means_and_then_tries_and_stores(server, workspace):
    server.models = {"small": None, "large": 32_768}
    form = {"provider": "ollama", "base_url": server.url}
    with client_of(Workspace(workspace.root)) as client:
        assert "small large" in words_of(client.post("/settings/writer/preview", data=form))
        form |= {"model": "large"}
        preview = words_of(client.post("/settings/writer/preview", data=form))
        assert "large at 127.0.0.1" in preview and "tokens a day" in preview
        assert not server.requests and not stored(workspace).has_writer
        failed = client.post("/settings/writer", data=form | {"provider": "openai"})
        assert "lacks /v1" in words_of(failed, 422) and not stored(workspace).has_writer
        assert "The writer is large" in words_of(client.post("/settings/writer", data=form))
        assert stored(workspace).writer.context_tokens == 32_768
        client.post("/settings/writer/preview", data={"provider": "none"})
    assert not stored(workspace).has_writer
