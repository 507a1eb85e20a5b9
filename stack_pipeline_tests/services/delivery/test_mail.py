"""Against a real SMTP server on loopback."""

import socket
import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from stack_pipeline.core.errors import StacksError
from stack_pipeline.services.delivery import mail
from stack_pipeline.services.delivery.recipients import sender_for
from stack_pipeline.store.workspace import Workspace
from stack_pipeline_tests.services.told import Said, tell

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")


class Inbox:
    def __init__(self):
        self.mails, self.refusals, self.sign_in_refusal = [], [], None

    def sign_in(self, *given):
        is_right = tuple(given[-1]) == (b"ann@bakery.test", b"open sesame")
        refusal = self.sign_in_refusal
        return AuthResult(success=is_right and not refusal, handled=False, message=refusal)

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
            inbox := Inbox(),
            "127.0.0.1",
            port,
            ready_timeout=60,
            authenticator=inbox.sign_in,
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
    outcomes = [stacks("digest", "--post", "--json").json[0]["outcome"] for _ in range(2)]
    assert outcomes == ["accepted", "nothing_new"]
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


def test_a_refused_sign_in_is_told_with_its_cause(serve, workspace, stacks):
    inbox, off = serve(auth_require_tls=False), "takes no password for this mailbox. Microsoft 365"
    failed = "535 5.7.139 Authentication unsuccessful,"
    for refusal, cause in {
        "550 5.7.30 Basic authentication is not supported for Client Submission.": off,
        f"{failed} basic authentication is disabled.": off,
        f"{failed} SmtpClientAuthentication is disabled for the Tenant.": off,
        f"{failed} the user credentials were incorrect.": "refused the user name or the password",
        "530 5.7.57 Client not authenticated to send mail.": "only after a sign-in. Microsoft 365",
        "534 5.7.9 Application-specific password required.": "make an app password",
        "454 4.7.0 Try again later": "answered with code 454",
    }.items():
        inbox.sign_in_refusal = refusal
        with pytest.raises(StacksError, match=cause):
            sender_for(Workspace(workspace.root), "email").send([], "id")
    # Adding a recipient sends nothing.
    flags = ["--url", "smtp://ann@bakery.test@smtp.office365.com:587", "--to", "all@bakery.test"]
    flags += ["--sender", "ann@bakery.test", "--secret-env", "PASSWORD", "--replace"]
    assert "Ask your administrator" in stacks("recipients", "add", "email", *flags).err


def test_a_server_that_offers_no_password_says_so(serve, stacks):
    serve(auth_require_tls=False, auth_exclude_mechanism=["LOGIN", "PLAIN"])
    assert "offers no sign-in by password" in stacks("recipients", "test", "email").err


def test_another_machine_gets_nothing_unencrypted(serve, stacks, monkeypatch):
    monkeypatch.setattr(mail, "_THIS_MACHINE", ())
    inbox = serve(auth_require_tls=False)
    assert "STARTTLS" in stacks("recipients", "test", "email").err and not inbox.mails
