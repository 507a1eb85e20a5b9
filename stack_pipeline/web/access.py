"""Tells the owner, guests and strangers apart: by the owner's key, the token or a session."""

import hmac
import os
import re
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from secrets import token_hex, token_urlsafe
from typing import Literal

from starlette.requests import HTTPConnection
from starlette.responses import Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.files import replace_text
from stack_pipeline.core.ids import digest
from stack_pipeline.core.private import is_exposed, is_owned, owner_only
from stack_pipeline.store.workspace import Workspace

Role = Literal["owner", "guest"]

SESSION_SECONDS = 30 * 24 * 3600
_KEY = re.compile(r"[0-9a-f]{48}")


class Authenticator:
    """The secrets that open one workspace, and the sessions that were begun with them."""

    def __init__(self, workspace: Workspace, token: str | None = None) -> None:
        stored = stored_key(workspace)
        self.owner_key = stored or new_key()
        self.key_is_stored = stored is not None
        self.is_shared = token is not None
        # Browsers send a host's cookies to all its ports, where other workspaces may be served.
        self.cookie = f"stacks_session_{digest(workspace.root)[:12]}"
        self._sessions = Sessions(workspace.sessions)
        self._secrets: dict[Role, str] = {"owner": self.owner_key}
        if token is not None:
            if self.role_for_secret(token):
                raise InputError("the shared token cannot be the owner's key; choose another")
            self._secrets["guest"] = token

    def role_for_secret(self, secret: str) -> Role | None:
        """Return whose key or token this is, or None."""
        given = secret.strip().encode(errors="replace")
        for role, known in self._secrets.items():
            if hmac.compare_digest(given, known.encode()):
                return role
        return None

    def role_for_request(self, request: HTTPConnection) -> Role | None:
        """Return the role of the request's bearer token or, if it has none, of its session."""
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.role_for_secret(given)
        session = self.session_of(request)
        for role, secret in self._secrets.items():
            if self._sessions.is_live(session, secret):
                return role
        return None

    def session_of(self, request: HTTPConnection) -> str:
        return request.cookies.get(self.cookie, "")

    def sign_in(self, request: HTTPConnection, response: Response, role: Role) -> None:
        """Begin a session in the browser, in place of any that it had."""
        self._sessions.end(self.session_of(request))
        session = self._sessions.begin(self._secrets[role])
        # Behind a TLS proxy only these headers tell.
        schemes = (request.headers.get(name, "") for name in ("origin", "x-forwarded-proto"))
        is_https = any(scheme.startswith("https") for scheme in schemes)
        # Not "strict", with which a link in a web terminal or a chat would arrive signed out.
        response.set_cookie(
            self.cookie, session, SESSION_SECONDS, secure=is_https, httponly=True, samesite="lax"
        )

    def sign_out(self, request: HTTPConnection, response: Response) -> None:
        self._sessions.end(self.session_of(request))
        response.delete_cookie(self.cookie)


def new_key() -> str:
    """Return a random key. It is hexadecimal, as terminals cut a link short at a final - or _."""
    return token_hex(24)


def stored_key(workspace: Workspace) -> str | None:
    """Return the workspace's key, made on first use, or None if none can be kept secret there."""
    file = workspace.key_file
    with suppress(OSError):  # a read-only workspace
        workspace.create()
        if not os.path.lexists(file):
            with owner_only(), file.open("x", encoding="ascii") as new:
                new.write(f"{new_key()}\n")
    with suppress(OSError):
        # In a folder like /tmp, another account could have put a key of its choosing there.
        if not is_owned(file):
            return None
        key = file.read_text(encoding="ascii", errors="replace").strip()
        if key and not _KEY.fullmatch(key):  # a file of the user's own
            return None
        if not key or is_exposed(file):  # Others may have read it.
            replace_text(file, f"{(key := new_key())}\n")
        return key
    return None


class Sessions:
    """Sign-ins, each in a file named by its hash, so all servers of a workspace share them.

    A file holds the expiry time and a signature by the secret that began the session, and reveals
    neither the session nor the secret. If nothing can be written, sessions last until the server
    stops.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._in_memory: dict[str, str] = {}

    def begin(self, secret: str) -> str:
        """Begin a session, and return the value for its cookie."""
        session = token_urlsafe(32)
        entry = f"{time.time() + SESSION_SECONDS:.0f} {_signature(session, secret)}"
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            if self._has_folder():
                self._delete_expired()
                replace_text(self._folder / _hashed(session), entry)
                return session
        self._in_memory[_hashed(session)] = entry
        return session

    def is_live(self, session: str, secret: str) -> bool:
        """Whether this secret began it, and it has not ended."""
        name = _hashed(session)
        signature = _live_signature(self._in_memory.get(name) or self._stored(name))
        return hmac.compare_digest(signature.encode(), _signature(session, secret).encode())

    def end(self, session: str) -> None:
        self._in_memory.pop(_hashed(session), None)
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

    def _delete_expired(self) -> None:
        for file in self._folder.glob("[0-9a-f]" * 64):
            if not _live_signature(self._stored(file.name)):
                file.unlink(missing_ok=True)


def _hashed(session: str) -> str:
    return sha256(session.encode(errors="replace")).hexdigest()


def _signature(session: str, secret: str) -> str:
    return hmac.new(secret.encode(), session.encode(errors="replace"), "sha256").hexdigest()


def _live_signature(entry: str) -> str:
    """Return the signature in a session's entry, or "" if the session has expired."""
    ends, _, signature = entry.partition(" ")
    return signature if ends.isdecimal() and time.time() < int(ends) else ""
