"""A writer on any server, and which key goes where."""

import pytest

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import CostLimitError
from stack_pipeline.llm.prompt import build_prompt
from stack_pipeline.llm.providers.openai import request_body
from stack_pipeline.llm.servers import server_for
from stack_pipeline.store.own_files import files_with_chat_text
from stack_pipeline_tests.claude_stand_in import DROP, KEY, Page, Reply, StandIn, Status
from stack_pipeline_tests.llm.test_gateway import RED, logged, question

OPENAI_KEY = "sk-openai-0123456789"


@pytest.fixture
def local(workspace, server):
    server.answer = {"name": "red"}
    writer = {"provider": "openai", "base_url": f"{server.url}/v1", "model": "small"}
    workspace.change_settings({"engine": "local", "writer": writer, "claude.retries": 0})
    return workspace


def test_a_local_server_needs_no_key_and_its_replies_are_stored_and_logged(local, server):
    gateway = Gateway(local)
    assert gateway.ask(question()) == Gateway(local).ask(question()) == RED
    (body,) = server.requests
    assert [turn["role"] for turn in body["messages"]] == ["system", "user"]
    assert (body["model"], body["response_format"]["type"]) == ("small", "json_schema")
    assert (gateway.usage.output_tokens, gateway.usage.cost_usd) == (3, 0)
    assert "Which colour?" in logged(local)
    written = {*local.cache.rglob("*.json"), *local.logs.iterdir()}
    assert len(written) == 2 and written == set(files_with_chat_text(local))


def test_the_same_model_on_another_server_is_asked_anew(local):
    Gateway(local).ask(question())
    with StandIn({"name": "blue"}) as other:
        local.change_settings({"writer.base_url": f"{other.url}/v1"})
        assert Gateway(local).ask(question()).name == "blue"


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_no_key_or_header_goes_to_a_server_that_it_was_not_set_for(local, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    for name in ("OPENAI_ORG_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "sk-another-secret")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway: sk-another-secret")
    with StandIn(Status(401)) as other:
        address = other.url + "/v1" * (provider == "openai")
        local.change_settings({"writer.provider": provider, "writer.base_url": address})
        with pytest.raises(StacksError, match=f"{provider.upper()}_BASE_URL to {address}"):
            Gateway(local).ask(question())
    assert "sk-" not in str(other.headers[0])


def test_a_key_goes_to_the_server_that_it_was_set_for(local, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", OPENAI_KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    Gateway(local).ask(question(f"It is {OPENAI_KEY}"))
    assert server.headers[0]["Authorization"] == f"Bearer {OPENAI_KEY}"
    assert KEY not in str(server.headers[0]) and OPENAI_KEY not in logged(local)


def test_chat_follows_no_redirect_and_takes_no_proxy_to_this_machine(local, server, monkeypatch):
    with StandIn() as other:
        monkeypatch.setenv("http_proxy", other.url)
        monkeypatch.setenv("no_proxy", "")
        server.answer = Status(307, f"{other.url}/v1/chat/completions")
        assert "307" in Gateway(local).ask(question()).cause
    assert not other.requests


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Status(500), "status 500"),
        (Status(400, "this model's maximum context length is 4096"), "too long"),
        (DROP, "connection failed"),
        (Page(), "did not answer as the API"),
        (Page('{"choices": []}'), "did not answer as the API"),
        (Reply({"name": "red"}, "max_tokens"), "cut off"),
        (Reply("", "refusal"), "declined"),
    ],
)
def test_a_failure_is_named(local, server, fault, cause):
    server.answer = fault
    assert cause in Gateway(local).ask(question()).cause


def test_reasoning_that_is_left_in_the_text_is_skipped(local, server):
    server.answer = '<think>Perhaps {"name": "blue"}?</think>\n{"name": "red"}'
    assert Gateway(local).ask(question()) == RED


def test_the_caps_hold_for_each_try(local, server):
    with pytest.raises(InputError, match="0 if it is free"):
        Gateway(local, max_cost=1).ask(question())
    local.change_settings({"claude.prices.small": {"input": 2, "output": 10}, "claude.retries": 2})
    server.answer = DROP  # which may have been billed
    with pytest.raises(CostLimitError):
        Gateway(local, max_cost=0.03).ask(question())
    assert len(server.requests) == 1


def test_an_empty_account_is_not_retried(local, server):
    local.change_settings({"claude.retries": 2})
    server.answer = Status(429, error_code="insufficient_quota")
    with pytest.raises(StacksError, match="spend limit"):
        Gateway(local).ask(question())
    assert len(server.requests) == 1


def test_a_request_that_does_not_fit_the_context_is_not_sent(local, server):
    assert "too long" in Gateway(local).ask(question("word " * 6000)).cause
    assert not server.requests


@pytest.mark.parametrize(
    ("host", "is_openais"),
    [
        ("api.openai.com", True),
        ("eu.api.openai.com", True),
        ("acme.openai.azure.com", True),
        ("acme.services.ai.azure.com", True),
        ("api.openai.com.example", False),
    ],
)
def test_openais_hosts_get_their_own_name_for_the_limit_and_no_temperature(local, host, is_openais):
    """Nothing is sent."""
    local.change_settings({"writer.base_url": f"https://{host}/v1"})
    provider = Gateway(local).provider(server_for("writing", local.settings))
    body = request_body(build_prompt(question(), local.settings), provider._refused)
    expected = {"max_completion_tokens"} if is_openais else {"max_tokens", "temperature"}
    assert body.keys() & {"max_completion_tokens", "max_tokens", "temperature"} == expected


@pytest.mark.parametrize(("context", "effort"), [(8000, "none"), (32_000, "low")])
def test_a_model_is_kept_cool_and_thinks_only_where_there_is_room(local, server, context, effort):
    local.change_settings({"writer.context_tokens": context})
    Gateway(local).ask(question())
    (body,) = server.requests
    assert body["temperature"] < 0.5 and body["reasoning_effort"] == effort
    assert body["max_tokens"] > 1000


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("temperature", "Unsupported value: 'temperature' does not support 0.2 with this model"),
        ("reasoning_effort", '"small" does not support thinking'),
        ("max_tokens", "Unsupported parameter. Use 'max_completion_tokens' instead."),
    ],
)
def test_a_field_that_the_server_refuses_is_not_sent_again(local, server, field, said):
    server.answer = lambda body: Status(400, said) if field in body else {"name": "red"}
    gateway = Gateway(local)
    assert gateway.ask(question("One?")) == gateway.ask(question("Two?")) == RED
    assert [field in body for body in server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("read", "is_cut"), [(1000, True), (2048, True), (2100, False), (0, False)]
)
def test_a_prompt_that_the_server_cut_is_named_and_its_reply_is_not_used(
    local, server, read, is_cut
):
    server.answer = Reply({"name": "red"}, usage={"prompt_tokens": read})
    reply = Gateway(local).ask(question("vermilion " * 1200))
    assert "OLLAMA_CONTEXT_LENGTH" in reply.cause if is_cut else reply == RED


def test_setting_a_writer_says_what_goes_where(stacks, server):
    assert not stacks("config", "writer.provider", "openai").err
    stacks("config", "writer.base_url", f"{server.url}/v1")
    assert "small at 127.0.0.1" in stacks("config", "writer.model", "small").err
    for name, value in (("base_url", "localhost:11434"), ("context_tokens", 4096)):
        assert stacks("config", f"writer.{name}", value).status == 2
