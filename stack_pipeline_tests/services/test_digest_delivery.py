import json
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from stack_pipeline.core.errors import StacksError
from stack_pipeline.services.digest.delivery import deliver_digest
from stack_pipeline_tests.chat import analyse, record


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.bodies, server.status = [], 204
        server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def week(workspace):
    """A decision on each day from 2 to 6 March."""
    workspace.change_settings({"engine": "rules"})
    text = "We decided to buy gadget{} for <!channel> and @everyone."
    analyse(
        workspace,
        [record(f"m{n}", 86_400 * n, text.format(n), thread_id=f"t{n}") for n in range(5)],
    )
    return workspace


def test_each_finished_day_is_written_and_posted_once(week, hook):
    week.change_settings({"digest.webhook_url": hook.url})

    def deliver(day):
        return [path.name for path in deliver_digest(week, date(2026, 3, day))]

    assert deliver(4) == ["2026-03-03.md", "2026-03-03.html"]
    assert deliver(4) == []
    assert deliver(6)[::2] == ["2026-03-04.md", "2026-03-05.md"]
    assert "gadget3" in (week.digests / "2026-03-05.html").read_text(encoding="utf-8")
    assert [f"gadget{n}" in body["text"] for n, body in enumerate(hook.bodies, 1)] == [True] * 3


def test_a_post_pings_nobody(week, hook):
    week.change_settings({"digest.webhook_url": hook.url})
    deliver_digest(week, date(2026, 3, 4))
    (body,) = hook.bodies
    assert "<!channel>" not in body["text"]
    assert "@everyone" not in body["text"] + body["content"]


@pytest.mark.parametrize("status", [302, 500])
def test_a_refused_post_keeps_the_files_and_the_secret(week, hook, status):
    hook.status = status
    week.change_settings({"digest.webhook_url": hook.url})
    with pytest.raises(StacksError, match=f"status {status}") as failure:
        deliver_digest(week, date(2026, 3, 4))
    assert "secret-token" not in str(failure.value)
    assert (week.digests / "2026-03-03.md").exists()


def test_only_a_web_address_is_posted_to(week, tmp_path):
    week.change_settings({"digest.webhook_url": (tmp_path / "hook").as_uri()})
    with pytest.raises(StacksError, match="must be an http"):
        deliver_digest(week, date(2026, 3, 4))
