"""Uploads and settings, for someone who has no terminal."""

import json
import re

import pytest
from fastapi.responses import PlainTextResponse

from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.rendering import reword_for_browser
from stack_pipeline_tests.chat import record
from stack_pipeline_tests.claude_stand_in import StandIn
from stack_pipeline_tests.ingest.connectors import stand_in
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.web.serving import CHAT, guest_of, listening, words_of


@pytest.fixture
def writer(monkeypatch):
    """The form that chooses a model on the server which the environment's key is for."""
    with StandIn() as model:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        yield {"provider": "openai", "base_url": f"{model.url}/v1", "model": "small"}


def test_an_upload_names_what_it_could_not_read(client):
    chat = json.dumps([*CHAT, record("odd", 5) | {"created_at": "soon"}])
    files = {"chat.json": chat, "a.txt": "x", "chat.xlsx": "PK"}
    said = words_of(client.post("/import", files=[("files", file) for file in files.items()]))
    assert f"0 new messages, {len(CHAT)} already known, 1 set aside." in said
    assert "Skipped 2 files with no chat that Stacks can read: a.txt, chat.xlsx" in said
    listed = words_of(client.get("/import/set-aside"))
    assert re.search(r"time.* chat.json .*soon", listed)
    assert "inbox" not in said + listed


def test_a_refusal_keeps_the_time_zone(empty_client):
    sent = {"files": {"files": ("chat.json", "")}, "data": {"timezone": "Asia/Tokyo"}}
    page = empty_client.post("/import", **sent).text
    assert 'value="Asia/Tokyo" selected' in page
    assert "data-own-zone" not in page


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("there is no stack 'x'; `stacks search` finds their ids", "There is no stack 'x'"),
        ("a run is going; see `stacks status`, and try again", "A run is going, and try again"),
        ("1 new message, 2 set aside (see `stacks set-aside`).", "1 new message, 2 set aside."),
        ("Nothing is new. For the latest days: `stacks digest`.", "Nothing is new."),
        ("Set KEY, or work offline with `stacks run --engine local`", "Set KEY"),
        ("it has no model: name one with `stacks config writer.model NAME`", "It has no model"),
        ("a.txt: ambiguous dates; add --date-order dmy", "a.txt: ambiguous dates"),
        ("`stacks actions` lists them all.", "“Lists” has them all."),
        ("stopped at the --max-cost of $0.15", "Stopped at the cap of $0.15"),
    ],
)
def test_no_message_tells_a_browser_to_run_a_command(written, shown):
    assert reword_for_browser(written) == shown


def test_the_zone_and_the_writer_are_stored_and_no_key_is_shown(
    client, threads, writer, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-to-be-shown")
    client.post("/settings/timezone", data={"timezone": "Asia/Tokyo"})
    page = client.post("/settings/writer", data=writer)
    assert "read from OPENAI_API_KEY (set)" in words_of(page)
    assert "sk-not" not in page.text
    assert client.post("/settings/timezone", data={"timezone": "Mars/Base"}).status_code == 422
    settings = Workspace(threads.root).settings
    assert (settings.timezone, settings.writer.model) == ("Asia/Tokyo", "small")


def test_a_service_is_connected_by_the_name_of_its_variable(client, threads, monkeypatch):
    monkeypatch.setenv("CHAT_TOKEN", stand_in.TOKEN)
    with SlackStandIn() as slack:
        form = {"service": "slack", "url": slack.options["url"]}
        mistaken = client.post("/settings/connections", data=form | {"variable": stand_in.TOKEN})
        page = client.post("/settings/connections", data=form | {"variable": "CHAT_TOKEN"})
    assert "never the token" in words_of(mistaken, 422)
    assert "token in CHAT_TOKEN (set) It has not been read in full yet" in words_of(page)
    assert stand_in.TOKEN not in mistaken.text + page.text + threads.settings_file.read_text()
    client.post("/settings/connections/remove", data={"name": "slack"})
    assert not Workspace(threads.root).settings.connections


def test_a_recipient_gets_a_test_post(client, monkeypatch):
    posts = []

    async def hook(scope, receive, send):
        posts.append((await receive())["body"].decode())
        await PlainTextResponse("ok")(scope, receive, send)

    with listening(hook) as address:
        monkeypatch.setenv("HOOK", f"{address}/not-to-be-shown")
        client.post("/settings/recipients", data={"service": "slack", "variable": "HOOK"})
        assert not posts
        page = client.post("/settings/recipients/test", data={"name": "slack"})
    assert re.search(r"secret in HOOK \(set\).* A test was posted to slack", words_of(page))
    assert "A test from Stacks" in posts[0]
    assert "not-to-be-shown" not in page.text
    removed = client.post("/settings/recipients/remove", data={"name": "slack"})
    assert "posted nowhere" in words_of(removed)


def test_a_guest_sees_where_chat_goes_and_cannot_change_it(client, threads, writer):
    client.post("/settings/writer", data=writer)
    before = threads.settings_file.read_text()
    with guest_of(threads) as shared:
        assert "Chat goes to small at 127.0.0.1:" in words_of(shared.get("/settings"))
        changing = [path for path in shared.app.openapi()["paths"] if path.startswith("/settings/")]
        statuses = {
            path: shared.post(path, data={"provider": "none"}).status_code for path in changing
        }
    assert statuses.pop("/settings/timezone") == 422
    assert set(statuses.values()) == {403}
    assert threads.settings_file.read_text() == before
