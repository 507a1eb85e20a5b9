import socket
import subprocess
import sys

import pytest
from pydantic import BaseModel

from stack_pipeline.core.errors import StacksError
from stack_pipeline.llm.gateway import OUTAGE_AFTER, UNUSABLE_AFTER, Gateway
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import PromptTurn, Request
from stack_pipeline_tests.claude_stand_in import DROP, KEY, Hang, Page, Reply, Status


class Colour(BaseModel):
    name: str


RED = Colour(name="red")


def question(text="Which colour?"):
    return Request("test", "Name a colour.", [PromptTurn("user", text)], Colour, reply_tokens=50)


@pytest.fixture
def gateway(workspace, server):
    server.answer = {"name": "red"}
    return Gateway(workspace)


def logged(workspace):
    return "".join(path.read_text() for path in workspace.logs.iterdir())


def test_a_reply_is_checked_counted_and_logged(gateway, workspace, server):
    assert gateway.ask(question()) == RED
    usage = gateway.usage
    assert (usage.input_tokens, usage.output_tokens) == (server.input_tokens, server.output_tokens)
    assert usage.cost_usd == pytest.approx(
        (2 * usage.input_tokens + 10 * usage.output_tokens) / 1e6
    )
    assert "Which colour?" in logged(workspace)
    assert '{"name": "red"}' in logged(workspace)


def test_a_repeat_is_free_but_another_model_is_asked_anew(gateway, workspace, server):
    gateway.ask(question())
    again = Gateway(workspace)
    assert again.ask(question()) == RED
    assert (len(server.requests), again.usage.cost_usd) == (1, 0)
    workspace.change_settings({"claude.writing_model": "claude-haiku-4-5"})
    assert Gateway(workspace).ask(question()) == RED
    assert len(server.requests) == 2


def test_a_damaged_stored_reply_is_asked_for_again(gateway, workspace):
    gateway.ask(question())
    next(workspace.cache.rglob("*.json")).write_bytes(b"\xff{")
    assert Gateway(workspace).ask(question()) == RED


@pytest.mark.parametrize("fault", [Status(429), Status(529), Status(500), DROP, Hang()])
def test_a_passing_fault_is_retried(workspace, server, fault):
    workspace.change_settings({"writer.timeout_seconds": 1})
    server.script(fault, {"name": "red"})
    assert Gateway(workspace).ask(question()) == RED


@pytest.mark.parametrize(
    ("fault", "cause", "is_content_error"),
    [
        (Status(429), "rate limit", False),
        (Status(529), "overloaded", False),
        (DROP, "connection failed", False),
        (Hang(), "timed out", False),
        (Page(), "did not answer as the API", False),
        (Status(413), "rejected", True),
        (Status(400, "prompt is too long for this model"), "rejected", True),
        (Reply({"name": "red"}, "max_tokens"), "cut off", True),
        (Reply("", "refusal"), "declined", True),
        (Reply({"name": "red"}, "schema_enforcement_failed"), "not usable", True),
        (Reply("Red, I would say."), "not usable", True),
    ],
)
def test_a_failure_is_named_and_never_stored(workspace, server, fault, cause, is_content_error):
    patience = 0.2 if fault == Hang() else 30
    workspace.change_settings({"claude.retries": 0, "writer.timeout_seconds": patience})
    server.answer = fault
    failure = Gateway(workspace).ask(question())
    assert cause in failure.cause
    assert failure.is_content_error == is_content_error
    assert cause in logged(workspace)
    assert not list(workspace.cache.rglob("*.json"))


def test_a_reply_that_is_cut_off_is_still_paid_for(gateway, server):
    server.script(Reply('{"name": "re', "max_tokens"))
    gateway.ask(question())
    assert gateway.usage.output_tokens == 3


def test_an_hour_of_retry_after_is_not_waited_for(gateway, server):
    server.script(Status(429, retry_after_ms=3_600_000))
    assert isinstance(gateway.ask(question()), Failure)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "attempts"), [(Status(503), 3 * OUTAGE_AFTER), ("plain words", UNUSABLE_AFTER)]
)
def test_doomed_requests_stop_being_sent(gateway, server, fault, attempts):
    server.answer = fault
    assert all(isinstance(gateway.ask(question(str(n))), Failure) for n in range(60))
    assert len(server.requests) == attempts


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Status(402), "no credit"),
        (Status(429, error_code="enforced_spend_limit_reached"), "spend limit"),
        (Status(429, error_code="contract_spend_limit_reached"), "spend limit"),
        (Status(400, "Your credit balance is too low"), "no credit"),
        (Status(403, f"{KEY} may not"), "no permission"),
        (Status(404, "model: unknown"), "no model claude-sonnet-5-5"),
        (Status(400, "This model does not support the effort parameter."), "effort"),
    ],
)
def test_a_hopeless_account_or_model_stops_at_once(gateway, workspace, server, fault, words):
    server.answer = fault
    for text in "ab":
        with pytest.raises(StacksError, match=words) as raised:
            gateway.ask(question(text))
    assert len(server.requests) == 1
    assert KEY not in str(raised.value) + logged(workspace)


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("sk-ant-wrong-key", "refused the key"),
        (" ", "needs an API key"),
        ("sk-\nant", "characters"),
    ],
)
def test_a_bad_key_is_named_but_not_shown(gateway, workspace, monkeypatch, key, words):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with pytest.raises(StacksError, match=words) as raised:
        gateway.ask(question())
    assert "sk-" not in str(raised.value) + logged(workspace)


def test_a_key_pasted_into_chat_stays_out_of_the_log(gateway, workspace):
    gateway.ask(question(f"my key is {KEY} \x1b[2J"))
    assert "my key is [key] \ufffd" in logged(workspace)


def test_an_address_with_no_scheme_is_named(gateway, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url.removeprefix("http://"))
    with pytest.raises(StacksError, match="ANTHROPIC_BASE_URL"):
        gateway.ask(question())


def test_a_refused_connection_spends_nothing(workspace, monkeypatch):
    workspace.change_settings({"claude.retries": 0})
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        port = not_listening.getsockname()[1]
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{port}")
        gateway = Gateway(workspace, max_cost=0.03)
        for text in "ab":
            assert f"no server is running at 127.0.0.1:{port}" in gateway.ask(question(text)).cause


def test_the_sdk_is_not_imported_until_something_is_sent():
    code = "import sys, stack_pipeline.llm.gateway; sys.exit('anthropic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
