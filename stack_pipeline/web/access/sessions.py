"""Sign-ins, kept on the server so that one can be ended there."""

import hmac
import os
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_urlsafe

from stack_pipeline.core.files import replace_text
from stack_pipeline.core.private import is_owned

SESSION_SECONDS = 30 * 24 * 3600


class Sessions:
    """A file for each, named by its hash, so that all the servers of a workspace agree on them.

    It holds when the session ends and a proof of the secret that began it, and gives away neither
    the session nor the secret. Where nothing can be written, sessions last until the server stops.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._unwritten: dict[str, str] = {}

    def begin(self, secret: str) -> str:
        """The value for a cookie."""
        session = token_urlsafe(32)
        entry = f"{time.time() + SESSION_SECONDS:.0f} {_proof(session, secret)}"
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if self._has_folder():
                self._drop_lapsed()
                replace_text(self._folder / _hashed(session), entry)
                return session
        self._unwritten[_hashed(session)] = entry
        return session

    def is_live(self, session: str, secret: str) -> bool:
        """Whether this secret began it, and it has not ended."""
        name = _hashed(session)
        proof = _proof_in(self._unwritten.get(name) or self._stored(name))
        return hmac.compare_digest(proof.encode(), _proof(session, secret).encode())

    def end(self, session: str) -> None:
        self._unwritten.pop(_hashed(session), None)
        if self._has_folder():
            (self._folder / _hashed(session)).unlink(missing_ok=True)

    def _has_folder(self) -> bool:
        # A session in a read-only folder could not be ended, so it does not count.
        return is_owned(self._folder) and os.access(self._folder, os.W_OK)

    def _stored(self, name: str) -> str:
        with suppress(OSError):
            if self._has_folder():
                return (self._folder / name).read_text(encoding="ascii", errors="replace")
        return ""

    def _drop_lapsed(self) -> None:
        for file in self._folder.glob("[0-9a-f]" * 64):
            if not _proof_in(self._stored(file.name)):
                file.unlink(missing_ok=True)


def _hashed(session: str) -> str:
    return sha256(session.encode(errors="replace")).hexdigest()


def _proof(session: str, secret: str) -> str:
    return hmac.new(secret.encode(), session.encode(errors="replace"), "sha256").hexdigest()


def _proof_in(entry: str) -> str:
    """Empty once the session has lapsed."""
    ends, _, proof = entry.partition(" ")
    return proof if ends.isdecimal() and time.time() < int(ends) else ""
