"""The Ask page and the API's follow-ups."""

from threading import Event, current_thread

import pytest
from fastapi.testclient import TestClient

from stack_pipeline.services.finding.ask import Answer
from stack_pipeline.web.answerers import Answerers
from stack_pipeline.web.pages import asking
from stack_pipeline_tests.claude_stand_in import StandIn, Status
from stack_pipeline_tests.scribe import Scribe, answering, citing, looking, sent
from stack_pipeline_tests.web.serving import TOKEN, answer_to, client_of, page_when, words_of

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
    first = answer_to(client, QUESTION)
    model.script(answering(citing("needs thermal labels", "Dan said so.")))
    second = answer_to(client, "Who says?", first.url.params["answer"])
    assert all(part in words_of(second) for part in (QUESTION, "wrong paper", "Dan said so."))
    assert QUESTION in sent(model, "ask")[1]["messages"][0]["content"]
    assert stacks("forget", "--message", "ink2", "--yes").status == 0
    words = words_of(client.get(str(second.url)))
    assert "forgotten" in words and "wrong paper" not in words and "Dan said" not in words
    assert "expired" in words_of(client.post("/ask", data={"question": "Eh?", "after": "x"}), 422)


def test_an_error_is_shown_with_the_question_ready_to_send_again(model, client):
    model.script(Status(401))
    page = answer_to(client, QUESTION)
    assert "refused the key" in words_of(page) and f'value="{QUESTION}"' in page.text


def test_nobody_sees_or_follows_up_the_answer_of_another(model, threads):
    with client_of(threads, TOKEN) as owner:
        ann, bob = (TestClient(owner.app, base_url=str(owner.base_url)) for _ in range(2))
        for guest in (ann, bob):
            guest.get("/", params={"token": TOKEN})
        for asker in (owner, ann):
            page = answer_to(asker, QUESTION)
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


def test_slow_offline_answers_show_progress_and_too_many_are_refused(client, monkeypatch):
    may_answer, working = Event(), []

    def slow(*_):
        working.append(current_thread())
        may_answer.wait(60)
        return Answer("not_found", "At last.")

    monkeypatch.setattr(asking, "ask", slow)
    monkeypatch.setattr(asking, "_QUICK_SECONDS", 0)
    client.app.state.site.answerers = Answerers(at_once=1, waiting=1)
    *taken, refused = (client.post("/ask", data={"question": QUESTION}) for _ in range(3))
    assert all("may download a model" in words_of(page) for page in taken)
    assert "too many questions" in words_of(refused, 409).lower() and len(working) <= 1
    may_answer.set()
    assert all("At last." in page_when(client, page.url).text for page in taken)
    assert all(thread.daemon for thread in working)
    monkeypatch.setattr(asking, "_QUICK_SECONDS", 60)
    assert "At last." in client.post("/ask", data={"question": QUESTION}).text
