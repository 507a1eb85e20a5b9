"""Against a real SMTP server on loopback."""

import socket
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from stack_pipeline.services.delivery import mail
from stack_pipeline_tests.services.told import Said, tell

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


class Inbox:
    def __init__(self):
        self.mails, self.refusals = [], []

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop()
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.fixture
def serve(stacks, monkeypatch):
    """Starts a server with these options, adds it as a recipient, and returns its inbox."""
    servers = []

    def start(scheme="smtp", **options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        server = Controller(
            Inbox(),
            "127.0.0.1",
            port,
            ready_timeout=60,
            authenticator=lambda *given: AuthResult(
                success=tuple(given[-1]) == (b"ann@bakery.test", b"open sesame"), handled=False
            ),
            auth_required=True,
            **options,
        )
        server.start()
        servers.append(server)
        monkeypatch.setenv("PASSWORD", "open sesame")
        flags = ["--url", f"{scheme}://ann@bakery.test@127.0.0.1:{port}", "--to", "all@bakery.test"]
        flags += ["--sender", "stacks@bakery.test", "--secret-env", "PASSWORD"]
        assert stacks("recipients", "add", "email", *flags).status == 0
        return server.handler

    yield start
    for server in servers:
        server.stop()


def test_a_digest_is_mailed_once_in_text_and_html(workspace, serve, stacks, monkeypatch):
    inbox = serve(auth_require_tls=False)
    said = 'Купуємо піч, if 3 < 4 & "cheap".'
    tell(workspace, Said("oven1", said, "decision", more={"url": "https://chat.test/1"}))
    inbox.refusals = ["451 try later: Купуємо".encode()]
    assert stacks("digest", "--post").err.endswith("127.0.0.1 answered with code 451\n")
    assert [stacks("digest", "--post").status for _ in range(2)] == [0, 0]
    [sent] = inbox.mails
    assert (sent["Subject"], sent["To"]) == ("Digest of Monday 2 Mar 2026", "all@bakery.test")
    text, page = (sent.get_body([kind]).get_content() for kind in ("plain", "html"))
    assert said in text and "3 &lt; 4" in page and '<a href="https://chat.test/1">' in page

    monkeypatch.setenv("PASSWORD", "wrong")
    assert "refused the user name or the password" in stacks("recipients", "test", "email").err


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_another_machine_must_prove_who_it_is(serve, stacks, scheme, monkeypatch, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    monkeypatch.setattr(mail, "_THIS_MACHINE", ())
    if scheme == "smtp":
        inbox = serve(tls_context=context, require_starttls=True)
    else:
        inbox = serve(scheme, ssl_context=context, auth_require_tls=False)
    assert "certificate verify failed" in stacks("recipients", "test", "email").err
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert stacks("recipients", "test", "email").status == 0 and len(inbox.mails) == 1


def test_another_machine_gets_nothing_unencrypted(serve, stacks, monkeypatch):
    monkeypatch.setattr(mail, "_THIS_MACHINE", ())
    inbox = serve(auth_require_tls=False)
    assert "STARTTLS" in stacks("recipients", "test", "email").err and not inbox.mails
