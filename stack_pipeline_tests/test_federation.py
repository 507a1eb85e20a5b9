"""Two real homeservers that lose touch. That is slow, so it runs only with SYNAPSE_FEDERATION=1."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from ipaddress import ip_network
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

import pytest

from stack_pipeline.ingest.connectors.matrix.history import History
from stack_pipeline_tests import synapse as homeserver
from stack_pipeline_tests.ingest.exports import archived

pytestmark = pytest.mark.skipif(
    not os.environ.get("SYNAPSE_FEDERATION"), reason="SYNAPSE_FEDERATION is not set"
)
_ALL_BUT_LOOPBACK = [*map(str, ip_network("0.0.0.0/0").address_exclude(ip_network("127.0.0.1")))]


class Cable(ThreadingTCPServer):
    """Leads to a port on loopback, until it is pulled."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.is_pulled, self.ends = port, False, []
        Thread(target=self.serve_forever, daemon=True).start()

    def pull(self):
        self.is_pulled = True
        for end in self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.pull()
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        if not self.server.is_pulled:
            with socket.create_connection(("127.0.0.1", self.server.port)) as far:
                self.server.ends += [far, self.request]
                Thread(target=_copy, args=(far, self.request), daemon=True).start()
                _copy(self.request, far)


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65_536):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Two pairs of a homeserver and the cable by which the other reaches it."""
    with ExitStack() as stack:
        yield [_start(stack, tmp_path_factory.mktemp("synapse")) for _ in range(2)]


def _start(stack, folder):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    cable = stack.enter_context(Cable(homeserver.free_port()))
    listener = {"port": cable.port, "bind_addresses": ["127.0.0.1"], "type": "http", "tls": True}
    retries = {"destination_min_retry_interval": "1s", "destination_max_retry_interval": "1s"}
    running = homeserver.running(
        folder,
        [listener | {"resources": [{"names": ["federation"]}]}],
        server_name=f"127.0.0.1:{cable.server_address[1]}",
        tls_certificate_path="cert",
        tls_private_key_path="key",
        federation_verify_certificates=False,
        federation_domain_whitelist=None,
        ip_range_blacklist=_ALL_BUT_LOOPBACK,
        federation=retries | {"max_long_retries": 0, "max_short_retries": 0},
        rc_federation={"sleep_limit": 1000},
    )
    return stack.enter_context(running), cable


@pytest.mark.parametrize(("here", "there"), [(12, 2), (40, 25), (3, 130)])
def test_what_was_said_during_an_outage_is_read(
    servers, stacks, workspace, monkeypatch, here, there
):
    def sync():
        assert stacks("sync").status == 0
        return sorted(one.content for one in archived(workspace))

    def talk(user, count):
        said.extend(texts := [f"{user.id} {number}" for number in range(count)])
        return [user.say(room, text) for text in texts]

    def wait_for(event):
        for _ in range(240):
            with suppress(AssertionError):
                return ann.call("GET", f"rooms/{room}/event/{event}")
            ann.call("PUT", f"rooms/{room}/typing/{ann.id}", {"typing": True, "timeout": 100})
            time.sleep(0.5)
        pytest.fail("the servers did not find each other")

    (home, near), (away, far) = servers
    ann, bob = home.user("Ann"), away.user("Bob")
    room = bob.create_room("general")
    said = ["before Ann's server was in the room", "hello"]
    bob.say(room, said[0])
    ann.call("POST", f"join/{room}", {}, via=bob.id.partition(":")[2])
    wait_for(bob.say(room, said[1]))
    monkeypatch.setenv("MATRIX_TOKEN", ann.token)
    stacks("connect", "matrix", "--url", home.url, "--token-env", "MATRIX_TOKEN")
    assert sync() == said

    near.pull(), far.pull()
    late = talk(bob, there)
    talk(ann, here)
    assert len(sync()) == 2 + here
    near.is_pulled = far.is_pulled = False
    wait_for(late[-1])
    sync()  # The homeserver may answer this one before it has fetched all.
    assert sync() == sorted(said)


def test_history_from_before_the_homeserver_joined_is_read(servers, stacks, workspace, monkeypatch):
    (home, _), (away, _) = servers
    ann, bob = home.user("Ann"), away.user("Bob")
    room = bob.create_room("general")
    bob.say(room, "long ago")
    ann.call("POST", f"join/{room}", {}, via=bob.id.partition(":")[2])
    assert "long ago" in str(ann.call("GET", f"rooms/{room}/messages", dir="b", limit=100))
    monkeypatch.setattr(History, "rewind", lambda *_: None)  # as if it lay before the window
    monkeypatch.setenv("MATRIX_TOKEN", ann.token)
    stacks("connect", "matrix", "--url", home.url, "--token-env", "MATRIX_TOKEN")
    assert stacks("sync").status == 0
    assert [one.content for one in archived(workspace)] == ["long ago"]
