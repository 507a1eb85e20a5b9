"""The Ask page and the API's follow-ups, with a writer."""

import time
from threading import Event

import pytest
from fastapi.testclient import TestClient

from stack_pipeline_tests.claude_stand_in import StandIn, Status
from stack_pipeline_tests.scribe import Scribe, answering, citing, looking, sent
from stack_pipeline_tests.web.serving import TOKEN, client_of, words_of

QUESTION = "Why does the label printer print blank labels?"
WHY = answering(citing("needs thermal labels", "The roll is the wrong paper."))


@pytest.fixture
def model(threads, monkeypatch):
    threads.change_settings({"writer.provider": "anthropic", "claude.retries": 0})
    threads.save_settings()
    with StandIn(Scribe(ask=WHY)) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def page_when(client, url, is_ready=lambda page: "data-research" not in page.text):
    deadline = time.monotonic() + 60
    while not is_ready(page := client.get(str(url))):
        assert time.monotonic() < deadline, words_of(page)
        time.sleep(0.05)
    return page


def asked(client, question, after=""):
    return page_when(client, client.post("/ask", data={"question": question, "after": after}).url)


def test_the_page_shows_each_step_and_reloads_itself_until_the_answer(model, client):
    may_answer = Event()
    model.script(looking({"stack": "s1"}), lambda body: may_answer.wait(60) and WHY(body))
    url = client.post("/ask", data={"question": QUESTION}).url
    waiting = page_when(client, url, lambda page: "Reading “" in page.text)
    assert f"Searching for “{QUESTION}”" in words_of(waiting)
    assert 'http-equiv="refresh"' in waiting.text
    may_answer.set()
    done = page_when(client, url)
    assert "The roll is the wrong paper." in words_of(done) and "refresh" not in done.text
    client.get("/ask", params={"q": "Who comes to the quiz?"})
    assert len(model.requests) == 3


def test_a_follow_up_stays_under_the_earlier_answer_until_that_is_forgotten(model, client, stacks):
    first = asked(client, QUESTION)
    model.script(answering(citing("needs thermal labels", "Dan said so.")))
    second = asked(client, "Who says?", first.url.params["answer"])
    assert all(part in words_of(second) for part in (QUESTION, "wrong paper", "Dan said so."))
    assert QUESTION in sent(model, "ask")[1]["messages"][0]["content"]
    assert stacks("forget", "--message", "ink2", "--yes").status == 0
    words = words_of(client.get(str(second.url)))
    assert "forgotten" in words and "wrong paper" not in words and "Dan said" not in words
    assert "expired" in words_of(client.post("/ask", data={"question": "Eh?", "after": "x"}), 422)


def test_an_error_is_shown_with_the_question_ready_to_send_again(model, client):
    model.script(Status(401))
    page = asked(client, QUESTION)
    assert "refused the key" in words_of(page) and f'value="{QUESTION}"' in page.text


def test_nobody_sees_or_follows_up_the_answer_of_another(model, threads):
    with client_of(threads, TOKEN) as owner:
        ann, bob = (TestClient(owner.app, base_url=str(owner.base_url)) for _ in range(2))
        for guest in (ann, bob):
            guest.get("/", params={"token": TOKEN})
        for asker in (owner, ann):
            page = asked(asker, QUESTION)
            assert "wrong paper" in page.text and "wrong paper" not in words_of(
                bob.get(str(page.url))
            )
            form = {"question": "Why?", "after": page.url.params["answer"]}
            assert bob.post("/ask", data=form).status_code == 422


def test_the_api_follows_up_by_the_thread(model, client):
    first = client.post("/api/ask", json={"question": QUESTION}).json()
    second = client.post("/api/ask", json={"question": "Really?", "after": first["thread"]})
    assert second.json()["message_ids"] == ["ink2"]
    assert client.post("/api/ask", json={"question": "Eh?", "after": "é"}).status_code == 422
