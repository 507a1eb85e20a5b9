"""Secrets that are pasted into Settings, and posting from there."""

import re

import pytest

from stack_pipeline.services.backup import back_up
from stack_pipeline.services.sharing import mark
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.claude_stand_in import StandIn, Status
from stack_pipeline_tests.ingest.connectors import stand_in
from stack_pipeline_tests.ingest.connectors.slack_stand_in import SlackStandIn
from stack_pipeline_tests.services.delivery.hook import SECRET, Hook
from stack_pipeline_tests.services.delivery.test_pasted_secrets import holders
from stack_pipeline_tests.web.serving import client_of, guest_of, words_of

KEY = "sk-pasted-in-the-form"


@pytest.fixture
def hook(threads, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    mark(threads, "public", (), all_unstated=True)
    with Hook() as server:
        yield server


def test_a_pasted_webhook_is_posted_to_and_each_attempt_is_shown(client, threads, hook):
    def press(button):
        page = client.post(f"/settings/recipients/{button}", data={"name": "slack"})
        assert SECRET not in page.text
        return words_of(page)

    form = {"service": "slack", "secret": hook.url, "weekly": "friday"}
    added = words_of(client.post("/settings/recipients", data=form))
    assert "secret pasted" in added and "goes out within a couple of minutes" in added
    hook.faults = [(404, {}, "no_service")]
    failed = press("post")
    assert "The digest failed: 127.0.0.1 answered with status 404 (no_service)" in failed
    assert re.search(r"will be tried again (at \d\d:\d\d|in a moment)", failed)
    posted = press("post")
    assert "Delivered the digest of 2 Mar to 6 Mar 2026: 8 messages in 1 post." in posted
    assert "tried again" not in posted
    assert "slack: nothing new." in press("post")
    assert "A test was posted. " in (tested := press("test")) and "1 earlier attempt" in tested
    with guest_of(threads) as guest:
        assert "Delivered" not in guest.get("/settings").text
    press("remove")
    assert holders(threads.root) == [] and len(hook.posts) == 2


@pytest.mark.parametrize(
    "form",
    [
        {"service": "slack", "secret": SECRET},
        {"service": "slack", "secret": SECRET * 500},
        {"service": "slack", "secret": f"http://127.0.0.1/{SECRET}", "variable": "HOOK"},
        {"service": "slack", "secret": f"http://127.0.0.1/{SECRET}", "weekly": "soon"},
        {"service": "zulip", "secret": SECRET},
        {"service": "slack", "variable": SECRET},
        {"secret": SECRET},
    ],
)
@pytest.mark.parametrize("path", ["/settings/recipients", "/settings/recipients/secret"])
def test_a_refusal_neither_repeats_nor_stores_it(client, threads, form, path):
    page = client.post(path, data=form)
    assert page.status_code in (404, 422) and SECRET not in page.text + str(page.headers)
    assert holders(threads.root) == []


def test_a_restored_backup_asks_for_each_secret_again(client, threads, hook, tmp_path):
    with SlackStandIn() as slack:
        form = {"service": "slack", "url": slack.options["url"], "since": "2026-01-01"}
        wrong = client.post("/settings/connections", data=form | {"secret": "xoxb-wrong"})
        assert "wrong or was revoked" in words_of(wrong, 422) and "xoxb-wrong" not in wrong.text
        assert not threads.secrets_folder.exists()
        page = client.post("/settings/connections", data=form | {"secret": stand_in.TOKEN})
        assert "token pasted" in words_of(page) and stand_in.TOKEN not in page.text
        client.post("/settings/recipients", data={"service": "slack", "secret": hook.url})
        client.post("/settings/recipients/post", data={"name": "slack"})
        back_up(threads, tmp_path / "copy")
        with client_of(copy := Workspace(tmp_path / "copy")) as restored:
            assert words_of(restored.get("/settings")).count("is missing, so paste it again") == 2
            for kind, secret in (("connections", stand_in.TOKEN), ("recipients", hook.url)):
                restored.post(f"/settings/{kind}/secret", data={"name": "slack", "secret": secret})
            page = words_of(restored.post("/settings/recipients/post", data={"name": "slack"}))
    assert "paste it again" not in page and "slack: nothing new." in page
    assert Workspace(copy.root).settings == Workspace(threads.root).settings


def test_the_writers_key_goes_only_to_the_server_that_it_was_pasted_for(client, threads, stacks):
    with StandIn() as model, StandIn() as other:
        form = {"provider": "openai", "base_url": f"{model.url}/v1", "model": "small"}
        preview = client.post("/settings/writer/preview", data=form | {"key": KEY})
        ticket = {"key_ticket": re.search(r'name="key_ticket" value="(.+?)"', preview.text)[1]}
        answer, model.answer = model.answer, lambda _: Status(403, f"{KEY} may not")
        refused = client.post("/settings/writer", data=form | ticket)
        assert refused.status_code == 422 and holders(threads.root, KEY) == []
        model.answer = answer
        saved = client.post("/settings/writer", data=form | ticket)
        assert "Its key was pasted" in words_of(saved)
        assert KEY not in preview.text + refused.text + saved.text
        assert stacks("writer", "--model", "large", "--yes").status == 0
        assert model.headers[-1]["authorization"] == f"Bearer {KEY}"
        assert holders(threads.root, KEY) == ["stacks.secrets/writer.secret"]

        stacks("config", "writer.base_url", f"{other.url}/v1")
        assert "pasted for another server" in stacks("digest", "--written").out
        assert "pasted for another server" in words_of(client.get("/settings"))
        assert stacks("writer", "--model", "small", "--yes").status == 0
    assert other.headers and KEY not in str(other.headers) and holders(threads.root, KEY) == []
