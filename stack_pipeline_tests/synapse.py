"""A real Matrix homeserver on loopback. `.ci/run` installs it, apart, as its licence is the AGPL.

def test_something(synapse):
    ann, bot = synapse.user("Ann"), synapse.user("stacks")
    room = ann.create_room("general", bot)
    ann.say(room, "hello")
    stacks("connect", "matrix", "--url", synapse.url, "--token-env", ...)  # with bot.token
"""

import json
import os
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import httpx2

# SYNAPSE_PYTHON names another Python that has matrix-synapse.
PYTHON = Path(os.environ.get("SYNAPSE_PYTHON", Path(__file__).parents[1] / ".synapse/bin/python"))
PASSWORD = " für tests only "
_NO_LIMIT = {"per_second": 1000, "burst_count": 1000}
_NUMBERS = count(1)


class User:
    def __init__(self, url, name):
        self._http = httpx2.Client(base_url=f"{url}/_matrix/client/v3", timeout=60)
        wish = {"username": f"{name.lower()}{next(_NUMBERS)}", "auth": {"type": "m.login.dummy"}}
        wish["password"] = PASSWORD
        account = self.call("POST", "register", wish)
        self.id, self.token = account["user_id"], account["access_token"]
        self._http.headers["Authorization"] = f"Bearer {self.token}"
        self.call("PUT", f"profile/{self.id}/displayname", {"displayname": name})

    def call(self, method, path, body=None, **query):
        response = self._http.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json()

    def create_room(self, name, *members, **more):
        """A public room, which the members then join."""
        wish = {"preset": "public_chat", **more} | ({"name": name} if name else {})
        room = self.call("POST", "createRoom", wish)["room_id"]
        for member in members:
            member.call("POST", f"join/{room}", {})
        return room

    def send(self, room, kind, content):
        return self.call("PUT", f"rooms/{room}/send/{kind}/{next(_NUMBERS)}", content)["event_id"]

    def say(self, room, text, thread=None):
        relation = {"m.relates_to": {"rel_type": "m.thread", "event_id": thread}} if thread else {}
        return self.send(room, "m.room.message", _text(text) | relation)

    def edit(self, room, event, text):
        change = {"m.relates_to": {"rel_type": "m.replace", "event_id": event}}
        change["m.new_content"] = _text(text)
        return self.send(room, "m.room.message", _text(f"* {text}") | change)

    def react(self, room, event, key="👍"):
        relation = {"rel_type": "m.annotation", "event_id": event, "key": key}
        return self.send(room, "m.reaction", {"m.relates_to": relation})

    def delete(self, room, event):
        self.call("PUT", f"rooms/{room}/redact/{event}/{next(_NUMBERS)}", {})

    def upgrade(self, room):
        return self.call("POST", f"rooms/{room}/upgrade", {"new_version": "12"})["replacement_room"]

    def devices(self):
        """The ids of those that are named Stacks."""
        found = self.call("GET", "devices")["devices"]
        return [one["device_id"] for one in found if one["display_name"] == "Stacks"]

    def events(self, room):
        """All of them, oldest first."""
        return self.call("GET", f"rooms/{room}/messages", dir="f", limit=1000)["chunk"]


class Synapse:
    def __init__(self, url, folder):
        self.url, self._folder = url, folder

    def sort_early(self, event):
        """Give an event the low depth of one that a server sent while it was cut off."""
        with closing(sqlite3.connect(self._folder / "events.db", timeout=60)) as database, database:
            sql = "UPDATE events SET topological_ordering = 3 WHERE event_id = ?"
            assert database.execute(sql, [event]).rowcount == 1

    def user(self, name):
        """A new account with this display name, so that tests need not clean up."""
        return User(self.url, name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running(folder, listeners=(), **settings):
    port = free_port()
    with closing(sqlite3.connect(folder / "events.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    (folder / "signing.key").write_text(f"ed25519 a_test {'A' * 43}\n")
    (folder / "homeserver.yaml").write_text(json.dumps(_configuration(port, listeners) | settings))
    command = [PYTHON, "-m", "synapse.app.homeserver", "--config-path", "homeserver.yaml"]
    log, url = folder / "synapse.log", f"http://127.0.0.1:{port}"
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not _answers(url):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()[-3000:]
            time.sleep(0.2)
        yield Synapse(url, folder)
    finally:
        process.kill()
        process.wait()


def _answers(url):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{url}/health").is_success
    return False


def _configuration(port, listeners):
    listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http"}
    return {
        "server_name": "bakery.test",
        "report_stats": False,
        "signing_key_path": "signing.key",
        "macaroon_secret_key": "for tests only",
        "database": {"name": "sqlite3", "args": {"database": "events.db"}},
        "listeners": [listener | {"resources": [{"names": ["client"]}]}, *listeners],
        "bcrypt_rounds": 4,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "refreshable_access_token_lifetime": "2s",
        "rc_joins": {"local": _NO_LIMIT},
        "rc_login": dict.fromkeys(("address", "account", "failed_attempts"), _NO_LIMIT),
        **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), _NO_LIMIT),
    }


def _text(body):
    return {"msgtype": "m.text", "body": body}
