"""A stand-in for both providers' APIs on loopback. Nothing that it says is a model's judgement.

with StandIn(answer=lambda body: {"found": False}) as server:
    server.script(Status(529), Reply("not JSON"))  # the next two requests; then `answer` again
    subprocess.run([...], env=os.environ | server.environment)
    assert len(server.requests) == 3
"""

import json
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random
from threading import Event, Lock, Thread

from stack_pipeline_tests import claude_rules

KEY = "sk-ant-stand-in-0123456789"


@dataclass
class Status:
    """An error from the API."""

    code: int
    message: str = "scripted error"
    retry_after_ms: int = 1
    error_code: str | None = None


@dataclass
class Reply:
    """A message with this text, or with this value as JSON."""

    content: object
    stop_reason: str = "end_turn"
    usage: dict = field(default_factory=dict)  # counts to report in place of the stand-in's own


@dataclass
class Page:
    """A 200 that is no message, as from a proxy."""

    text: str = "<html>Please sign in</html>"


@dataclass
class Hang:
    """Says nothing for so long, then drops the connection."""

    seconds: float = 30


DROP = Hang(0)
_NO_SUCH_PAGE = Status(404, "page not found")


def schema_of(body):
    if "response_format" in body:
        return body["response_format"]["json_schema"]["schema"]
    return body["output_config"]["format"]["schema"]


def minimal(body):
    """The least that the request's schema allows."""

    def least(schema):
        if "enum" in schema:
            return schema["enum"][0]
        if "anyOf" in schema:
            return least(schema["anyOf"][0])
        if schema["type"] == "object":
            return {name: least(own) for name, own in schema["properties"].items()}
        return {"array": [], "string": "", "boolean": False, "null": None}.get(schema["type"], 0)

    return least(schema_of(body))


def junk(body):
    """Valid by the request's schema, and senseless; the same for the same request."""
    chance = Random(json.dumps(body))

    def any_of(schema):
        if "enum" in schema:
            return chance.choice(schema["enum"])
        if "anyOf" in schema:
            return any_of(chance.choice(schema["anyOf"]))
        if schema["type"] == "object":
            return {name: any_of(own) for name, own in schema["properties"].items()}
        if schema["type"] == "array":
            return [any_of(schema["items"]) for _ in range(chance.randrange(4))]
        texts = ["", "lorem ipsum", "\x00\x1b[2J", "two\nlines", "long " * 70]
        choices = {"string": texts, "boolean": [False, True], "null": [None]}
        return chance.choice(choices.get(schema["type"], [-1, 0, 1, 1, 1, 2, 2, 3, 5, 10**30]))

    return any_of(schema_of(body))


class StandIn:
    """`answer` takes a request's body, and gives a value, a text, or one of the classes above."""

    def __init__(self, answer: object = minimal) -> None:
        self.answer = answer
        self.requests = []  # the body of each, retries included
        self.headers = []
        self.models = {"small": None}  # that OpenAI's API lists, each with its context if told
        self.loaded_context = None  # that Ollama's /api/ps tells; with none, this is no Ollama
        self.input_tokens = self.output_tokens = 0  # at 4 characters a token
        self.most_at_once = 0
        self._at_once = 0
        self._scripted = deque()
        self._lock = Lock()
        self._closing = Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, *answers):
        self._scripted.extend(answers)

    def respond(self, path, headers, body):
        """A `Status`, a `Page`, or None to drop the connection."""
        with self._lock:
            self.requests.append(body)
            self.headers.append(headers)
            is_chat = path == "/v1/chat/completions"
            if rejection := None if is_chat else _rejection(path, headers, body):
                return rejection
            answer = self._scripted.popleft() if self._scripted else self.answer
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            answer = answer(body) if callable(answer) else answer
            if isinstance(answer, Hang):
                self._closing.wait(answer.seconds)
                return None
            if isinstance(answer, Status | Page):
                return answer
            reply = answer if isinstance(answer, Reply) else Reply(answer)
            return _chat_completion(body, reply) if is_chat else self._message(body, reply)
        finally:
            with self._lock:
                self._at_once -= 1

    def listing(self, path, headers):
        """The answer to a GET, which is not counted as a request."""
        if path == "/v1/models" and "anthropic-version" in headers:
            listed = [{"id": name, "max_input_tokens": 1_000_000} for name in claude_rules.MODELS]
            return _key_refusal(headers) or Page(json.dumps({"data": listed}))
        if path == "/v1/models":
            listed = [{"id": name, "max_model_len": size} for name, size in self.models.items()]
            return Page(json.dumps({"data": listed}))
        if path == "/api/ps" and self.loaded_context:
            used = {body["model"] for body in self.requests}  # Only a request loads a model.
            loaded = [{"name": name, "context_length": self.loaded_context} for name in used]
            return Page(json.dumps({"models": loaded}))
        return _NO_SUCH_PAGE

    def _message(self, body, reply):
        text, stop_reason = reply.content, reply.stop_reason
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        if len(text) > 4 * body["max_tokens"]:
            text, stop_reason = text[: 4 * body["max_tokens"]], "max_tokens"
        schema = json.dumps(body.get("output_config", {}).get("format", {}).get("schema", ""))
        usage = {
            "input_tokens": (sum(map(len, claude_rules.texts(body))) + len(schema)) // 4,
            "output_tokens": len(text) // 4,
            "cache_creation_input_tokens": None,
            "cache_read_input_tokens": None,
        } | reply.usage
        with self._lock:
            self.input_tokens += usage["input_tokens"]
            self.output_tokens += usage["output_tokens"]
        thinking = {"type": "thinking", "thinking": "", "signature": "stand-in"}
        message = {"id": "msg_stand_in", "type": "message", "role": "assistant"}
        message |= {"model": body["model"], "content": [thinking, {"type": "text", "text": text}]}
        return Page(json.dumps(message | {"stop_reason": stop_reason, "usage": usage}))


def _chat_completion(body, reply):
    text = reply.content if isinstance(reply.content, str) else json.dumps(reply.content)
    ending = {"max_tokens": "length", "refusal": "content_filter"}.get(reply.stop_reason, "stop")
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": ending}
    usage = {"prompt_tokens": sum(map(len, claude_rules.texts(body))) // 4}
    usage |= {"completion_tokens": len(text) // 4} | reply.usage
    return Page(json.dumps({"choices": [choice], "usage": usage}))


def _key_refusal(headers):
    if headers.get("Authorization") != f"Bearer {KEY}" and headers.get("X-Api-Key") != KEY:
        return Status(401, f"invalid key: {headers.get('Authorization')}")
    return None


def _rejection(path, headers, body):
    if path != "/v1/messages":
        return _NO_SUCH_PAGE
    if refusal := _key_refusal(headers):
        return refusal
    if body.get("model") not in claude_rules.MODELS:
        return Status(404, f"model: {body.get('model')}")
    complaint = next(claude_rules.complaints(body), None)
    return Status(400, complaint) if complaint else None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(self.server.stand_in.listing(self.path.partition("?")[0], self.headers))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if response := self.server.stand_in.respond(self.path, self.headers, body):
            self._send(response)

    def _send(self, response):
        if isinstance(response, Status):
            error = {"type": "api_error", "message": response.message}
            if response.error_code:
                error |= {"details": {"error_code": response.error_code}}
                error |= {"code": response.error_code}
            payload = json.dumps({"type": "error", "error": error}).encode()
            self.send_response(response.code)
            self.send_header("retry-after-ms", str(response.retry_after_ms))
            self.send_header("Location", response.message if response.code == 307 else "")
        else:
            payload = response.text.encode()
            self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass
