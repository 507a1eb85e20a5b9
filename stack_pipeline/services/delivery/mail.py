"""Sends a digest as one e-mail, in plain text and HTML."""

import re
import smtplib
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate
from urllib.parse import unquote, urlsplit

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.services.delivery import markups
from stack_pipeline.services.delivery.layout import Row
from stack_pipeline.services.delivery.sender import Sender
from stack_pipeline.store.delivery.log import Receipt

_PORTS = {"smtp": 587, "smtps": 465}
_ADDRESS = re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_MICROSOFT = re.compile(r"[@/]smtp(-\w+)?\.(office365\.(com|us)|outlook\.com)\b", re.IGNORECASE)
# The words and the code with which Microsoft refuses a password, however right it is.
_PASSWORDS_OFF = re.compile(
    "basic authentication is|SmtpClientAuthentication is disabled|security defaults|"
    r"\b5\.7\.139\b(?!.*(credentials were incorrect|account locked))",
    re.IGNORECASE | re.DOTALL,
)
_WITHOUT_PASSWORD = (
    "Microsoft 365 turns sending by password off by default from the end of 2026, and Stacks "
    "cannot sign in with OAuth. Ask your administrator to allow it for this mailbox (Authenticated "
    "SMTP, with basic authentication) or for a relay that needs no sign-in, or use another mail "
    "service"
)
_PAGE = """<!doctype html>
<html><head><style>
body {{ max-width: 46em; font: 15px/1.5 sans-serif }}
h3 {{ margin: 0; font-size: 1.5em }}
h4 {{ margin: 2em 0 0; border-bottom: 1px solid #ccc; color: #666; text-transform: uppercase }}
p {{ margin: 1em 0 0 }}
ul {{ margin: 0 }}
li {{ margin: .3em 0 }}
</style></head><body>
{}
</body></html>
"""


class Mail(Sender):
    """A server only takes a mail to pass it on, so none is ever known to be delivered."""

    if_missing = "If it does not arrive, look in the spam folder, and for a bounce to the sender."

    @classmethod
    def caution(cls, settings: RecipientSettings) -> str | None:
        return f"{_WITHOUT_PASSWORD}." if _MICROSOFT.search(settings.url) else None

    def check(self) -> None:
        own = self.settings
        self.require(url="smtp://USER@HOST:PORT", to="an address", sender="an address")
        if not (_ADDRESS.fullmatch(own.to) and _ADDRESS.fullmatch(own.sender)):
            raise InputError("--to and --sender each take one address, such as ann@example.com")
        try:
            server = urlsplit(own.url)
            self._host, self._port = server.hostname or "", server.port or _PORTS[server.scheme]
        except (ValueError, KeyError):
            self._host = ""
        if not self._host or server.scheme not in _PORTS or server.password is not None:
            raise InputError(
                "--url must be smtp://USER@HOST:PORT or smtps://…, with no password in it"
            )
        self._user, self._is_tls = unquote(server.username or ""), server.scheme == "smtps"
        if self._user:
            self.require_secret("password")

    def fits(self, rows: Sequence[Row]) -> bool:
        return True

    def send(self, rows: Sequence[Row], post_id: str) -> Receipt:
        mail = self._mail(rows, post_id)
        try:
            with closing(self._connection()) as server:
                if not self._is_tls and self._host not in _THIS_MACHINE:
                    server.starttls(context=ssl.create_default_context())
                if self.secret:
                    server.login(self._user or self.settings.sender, self.secret)
                server.send_message(mail)
                with suppress(OSError):  # It has the mail, so a failure now must not repeat it.
                    server.quit()
            return "accepted"
        except OSError as error:  # smtplib's are among these.
            cause = _describe_error(error)
        raise StacksError(f"{self._host} {cause}")

    def _connection(self) -> smtplib.SMTP:
        if not self._is_tls:
            return smtplib.SMTP(self._host, self._port, timeout=self.timeout)
        checked = ssl.create_default_context()  # smtplib's own accepts any certificate.
        return smtplib.SMTP_SSL(self._host, self._port, timeout=self.timeout, context=checked)

    def _mail(self, rows: Sequence[Row], post_id: str) -> EmailMessage:
        mail, sender = EmailMessage(), self.settings.sender
        mail["Subject"] = markups.PLAIN.write(rows[:1])
        mail["From"], mail["To"] = f"Stacks <{sender}>", self.settings.to
        mail["Date"] = formatdate(usegmt=True)
        mail["Message-ID"] = f"<{post_id}@{sender.partition('@')[2]}>"
        mail["Auto-Submitted"] = "auto-generated"  # Out-of-office replies leave it alone.
        mail.set_content(markups.PLAIN.write(rows), cte="quoted-printable")
        mail.add_alternative(_PAGE.format(markups.as_html(rows)), "html", cte="quoted-printable")
        return mail


def _describe_error(error: OSError) -> str:
    """Describe the failure without the server's own words, which may repeat what it was sent."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        code, words = next(iter(error.recipients.values()))
        return _describe_sign_in(code, str(words)) or f"refused the address with code {code}"
    if isinstance(error, smtplib.SMTPResponseException):
        code = error.smtp_code
        return _describe_sign_in(code, str(error.smtp_error)) or f"answered with code {code}"
    if "No suitable authentication method" in str(error):  # smtplib has no class for it.
        return f"offers no sign-in by password. {_WITHOUT_PASSWORD}"
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return f"will not do: {error}"
    return f"was not reached: {error.strerror or error}"


def _describe_sign_in(code: int, words: str) -> str:
    """Describe a refusal that is about signing in, at whichever step it came. Else return ""."""
    if _PASSWORDS_OFF.search(words):
        return f"takes no password for this mailbox. {_WITHOUT_PASSWORD}"
    if code == 530 and "5.7.57" in words:
        return f"takes mail only after a sign-in. {_WITHOUT_PASSWORD}"
    if code == 534:
        return "wants a stronger sign-in; make an app password in the account's security settings"
    return "refused the user name or the password" if code == 535 else ""
