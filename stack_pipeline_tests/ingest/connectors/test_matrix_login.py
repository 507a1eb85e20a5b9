"""Signing in where Synapse cannot show it: Matrix Authentication Service, discovery, redirects."""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import httpx2
import pytest
import typer

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.connectors.matrix import signing_in
from stack_pipeline.ingest.connectors.matrix.signing_in import BrowserLogin, PasswordLogin, sign_in
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.web.serving import client_of, words_of

USER, PASSWORD = "@stacks:127.0.0.1", "correct horse"
LOGIN = PasswordLogin(USER, PASSWORD)
SSO = {"type": "m.login.sso", "oauth_aware_preferred": True}
GRANT = {"access_token": "mct_access", "user_id": USER}
WELL_KNOWN = "/.well-known/matrix/client"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path.removeprefix("/_matrix/client/v3/")
        if body := self.rfile.read(int(self.headers.get("Content-Length", 0))):
            self.server.posts.append((path, json.loads(body)))
        answer = self.server.answers.get(f"{self.command} {path}", (404, {}))
        status, value, *location = answer if isinstance(answer, tuple) else (200, answer)
        self.send_response(status)
        for one in location:
            self.send_header("Location", one)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server(waits):
    """Gives its `answers`: each a value, or a status, a value and perhaps a place to go to."""
    with HTTPServer(("127.0.0.1", 0), _Handler) as own:
        own.url, own.posts = f"http://127.0.0.1:{own.server_port}", []
        own.answers = {
            "GET login": {"flows": [{"type": "m.login.password"}, SSO]},
            "POST login": GRANT,
            "POST logout": {},
            "GET joined_rooms": {"joined_rooms": ["!a"]},
            "GET account/whoami": {"user_id": USER},
            "GET rooms/%21a/state": [{"type": "m.room.name", "content": {"name": "general"}}],
        }
        Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.shutdown()


def test_the_authentication_service_is_asked_for_a_token_that_lasts(server):
    sign_in(server.url, LOGIN)
    server.answers["POST login"] = GRANT | {"expires_in_ms": 300_000}  # if it ever gives none
    sign_in(server.url, LOGIN)
    assert [body["refresh_token"] for _, body in server.posts] == [False, False, True]
    assert server.posts[1][1]["device_id"] == server.posts[2][1]["device_id"]


def test_single_sign_on_takes_the_token_from_the_browser(server):
    def browse(link):
        [back] = parse_qs(urlsplit(link).query)["redirectUrl"]
        assert httpx2.get(f"{back}x?loginToken=forged").status_code == 404
        assert httpx2.get(f"{back}?loginToken=once").is_success

    server.answers["GET login"] = {"flows": [SSO]}
    with pytest.raises(InputError, match=r"takes no passwords.*--sso"):
        sign_in(server.url, LOGIN)
    assert sign_in(server.url, BrowserLogin(USER, browse)).access == "mct_access"
    [(_, body)] = server.posts
    assert (body["type"], body["token"]) == ("m.login.token", "once")
    with pytest.raises(InputError, match=f"the browser signed in as {USER}"):
        sign_in(server.url, BrowserLogin("@other:127.0.0.1", browse))
    assert server.posts[-1][0] == "logout"


@pytest.mark.parametrize("status", [307, 403, 500])
def test_the_password_is_neither_passed_on_nor_repeated(server, stacks, monkeypatch, status):
    server.answers["POST login"] = (status, {"error": PASSWORD}, f"{server.url}/elsewhere")
    monkeypatch.setenv("PASSWORD", PASSWORD)
    flags = ("--url", server.url, "--user", USER, "--password-env", "PASSWORD")
    failed = stacks("connect", "matrix", *flags)
    assert failed.err.rstrip().endswith(f"said HTTP {status}") and PASSWORD not in failed.err
    assert {path for path, _ in server.posts} == {"login"}


def test_the_homeserver_is_found_from_the_id(server, monkeypatch):
    monkeypatch.setattr(signing_in, "_SECURE", "http://")
    monkeypatch.setattr(signing_in, "check_user", lambda _: f"127.0.0.1:{server.server_port}")
    assert signing_in.find_homeserver(f"{USER}:8448") == "http://127.0.0.1:8448"
    server.answers[f"GET {WELL_KNOWN}"] = (301, {}, "/moved")
    server.answers["GET /moved"] = {"m.homeserver": {"base_url": server.url}}
    assert signing_in.find_homeserver(USER) == server.url
    server.answers["GET /moved"] = {"m.homeserver": {"base_url": "ftp://127.0.0.1"}}
    with pytest.raises(InputError, match="without https"):
        signing_in.find_homeserver(USER)
    server.answers["GET /moved"] = (302, {}, "ftp://127.0.0.1")
    with pytest.raises(InputError, match="give it as --url"):
        signing_in.find_homeserver(USER)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("matrix", "--user with --password-env"),
        (f"matrix --user {USER}", "give --password-env or --password-stdin"),
        (f"matrix --user {USER} --password-env hunter2", "a variable that is set"),
        ("matrix --user hunter2 --sso", "whole Matrix ID"),
        (f"matrix --user {USER} --sso --password-stdin", "only one of"),
        (f"matrix --user {USER} --token-env HOME", "not both"),
        (f"slack --user {USER}", "are for matrix"),
    ],
)
def test_a_script_is_told_what_it_lacks(server, stacks, command, cause):
    failed = stacks("connect", *command.split(), "--url", server.url)
    assert failed.status == 2 and cause in failed.err and "hunter2" not in failed.err


def test_a_terminal_and_the_settings_page_sign_in(server, stacks, workspace, monkeypatch):
    def prompt(question, hide_input, **_):
        assert hide_input == question.startswith("Password")
        return typed.pop(0)

    typed = [USER, PASSWORD, ""]
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr(typer, "prompt", prompt)
    assert stacks("connect", "matrix", "--url", server.url).status == 0
    assert f"Signed in as {USER}" in stacks("connect", "matrix").out and len(server.posts) == 1

    owner = client_of(Workspace(workspace.root))
    form = {"name": "matrix", "user": USER, "password": PASSWORD}
    page = owner.post("/settings/connections/secret", data=form)
    assert "Signed in, and 1 channel can be read" in words_of(page)
    assert f"signed in as {USER}" in words_of(page)
    assert PASSWORD not in page.text and "mct_access" not in page.text
    server.answers["POST logout"] = (500, {})
    page = owner.post("/settings/connections/remove", data={"name": "matrix"})
    assert "could not be signed out" in words_of(page)
    assert not list(workspace.secrets_folder.rglob("*.secret"))
