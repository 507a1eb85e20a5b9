"""A small chat, and ways to reach a server on it."""

import re
import socket
import time
from contextlib import contextmanager
from html import unescape
from threading import Thread

import uvicorn
from fastapi.testclient import TestClient

from stack_pipeline.core import ids
from stack_pipeline.web.app import create_app
from stack_pipeline_tests.chat import record

DAY = 86_400
TOKEN = "correct-horse-battery"
ANALYZE = "/api/discussions/analyze"


def _thread(name, *lines, channel="general"):
    return [
        record(
            f"{name}{number}",
            seconds,
            text,
            author,
            thread_root_id=f"{name}1",
            conversation_name=channel,
            url=f"https://chat.example/{name}{number}",
        )
        for number, (seconds, author, text) in enumerate(lines, start=1)
    ]


# The first two threads are tangled, and the first goes on the next day.
CHAT = [
    *_thread(
        "db",
        (0, "ann", "Should the billing database move to Postgres this spring?"),
        (20, "bob", "Postgres handles the billing reports much better than our old server."),
        (40, "ann", "Decision: we move the billing database to Postgres in April."),
        (DAY, "bob", "I'll write the Postgres migration plan for billing by Friday."),
    ),
    *_thread(
        "ink",
        (10, "cat", "The label printer in the bakery prints blank labels again."),
        (30, "dan", "The printer needs thermal labels, and the new roll is plain paper."),
    ),
    *_thread(
        "quiz",
        (4 * DAY, "dan", "Who is coming to the pub quiz on Wednesday evening?"),
        (4 * DAY + 60, "cat", "Count me in for the pub quiz, and I will book a table."),
        channel="social/fun & games",
    ),
]


def key_of(message_id, channel="general"):
    return ids.message_key(channel, message_id)


DATABASE, PRINTER = ids.stack_id(key_of("db1")), ids.stack_id(key_of("ink1"))
QUIZ = ids.stack_id(key_of("quiz1", "social/fun & games"))


def stranger_of(workspace, token=None):
    """A client that has not signed in, on a server of its own."""
    app = create_app(workspace.root, token, dagster_url="http://127.0.0.1:3000")
    return TestClient(app, base_url="http://localhost:8000")


def client_of(workspace, token=None):
    """A client that has followed the owner's link."""
    client = stranger_of(workspace, token)
    return _signed_in(client, client.app.state.access.owner_key)


def guest_of(workspace):
    """A client that has given the shared token, and no name."""
    return _signed_in(stranger_of(workspace, TOKEN), TOKEN)


def as_owner(workspace):
    """The headers of the owner's script."""
    return {"authorization": f"Bearer {workspace.key_file.read_text().strip()}"}


def _signed_in(client, secret):
    assert client.get("/", params={"token": secret}, follow_redirects=False).status_code == 303
    return client


@contextmanager
def listening(app):
    """The address of a real server in this process."""
    config = uvicorn.Config(app, log_level="warning", interface="asgi3", lifespan="off")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def finished_run(client):
    while (run := client.get(f"{ANALYZE}/status").json())["status"] == "running":
        time.sleep(0.2)
    return run


def page_when(client, url, is_ready=lambda page: "data-research" not in page.text):
    deadline = time.monotonic() + 60
    while not is_ready(page := client.get(str(url))):
        assert time.monotonic() < deadline, words_of(page)
        time.sleep(0.05)
    return page


def answer_to(client, question, after=""):
    return page_when(client, client.post("/ask", data={"question": question, "after": after}).url)


def words_of(response, status=200):
    """A page as one line of what it says."""
    assert response.status_code == status, response.text
    text = re.sub(r"</?(?:bdi|strong|code|mark)\b[^>]*>", "", response.text)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", text)).split())
