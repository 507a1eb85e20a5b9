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
from stack_pipeline.services.delivery import markups
from stack_pipeline.services.delivery.layout import Row
from stack_pipeline.services.delivery.sender import Sender

_PORTS = {"smtp": 587, "smtps": 465}
_ADDRESS = re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII)
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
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

    def send(self, rows: Sequence[Row], post_id: str) -> None:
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
            return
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
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return "refused the user name or the password"
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return f"refused the address with code {next(iter(error.recipients.values()))[0]}"
    if isinstance(error, smtplib.SMTPResponseException):
        return f"answered with code {error.smtp_code}"
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return f"will not do: {error}"
    return f"was not reached: {error.strerror or error}"
