"""A server on loopback that takes any post, and fails as it is told to."""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

SECRET = "secret-token"
HANG_UP = (0, {}, "")


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body)


class Hook(HTTPServer):
    """`faults` are its next answers: a status, headers and a body, or None for a success."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.refused, self.faults = [], [], []
        self.site = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.site}/{SECRET}"
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def text(self):
        return "\n".join(post.body for post in self.posts)


def _success(path, body):
    """As the service answers that such a request is meant for."""
    if "AdaptiveCard" in body:
        return 202, {}, ""
    receipts = {
        "wait=true": {"id": "1"},
        "/chat.postMessage": {"ok": True, "ts": "1.0"},
        "/api/v1/messages": {"result": "success", "msg": "", "id": 1},
        "/_matrix/": {"event_id": "$1"},
    }
    return 200, {}, next((json.dumps(one) for part, one in receipts.items() if part in path), "ok")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        fault = self.server.faults.pop(0) if self.server.faults else None
        kept = self.server.refused if fault else self.server.posts
        kept.append(Request(self.command, self.path, dict(self.headers), body))
        status, headers, answer = fault or _success(self.path, body)
        if status:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.encode())

    do_PUT = do_POST

    def log_message(self, *_):
        pass
