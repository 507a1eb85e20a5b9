"""Keeps a Matrix session's access token fresh, and signs its device out."""

import json
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.secrets import check_secret
from stack_pipeline.core.settings.connections import ConnectionSettings
from stack_pipeline.ingest.connectors.client import Client, FatalServiceError, RefusalError
from stack_pipeline.ingest.connectors.matrix.api import api_url
from stack_pipeline.ingest.parsing.fields import label
from stack_pipeline.store.secrets import is_pasted
from stack_pipeline.store.workspace import Workspace

_HOW = "under Settings, or run `stacks connect matrix` with --user and its other options"


class SignedOutError(FatalServiceError):
    """The homeserver takes neither token any more."""


@dataclass(frozen=True, slots=True)
class Tokens:
    access: str = field(repr=False)
    refresh: str = field(default="", repr=False)
    device: str = ""  # empty for a token that the user gave, whose device is not ours

    @classmethod
    def granted(cls, answer: Any, device: str, refresh: str = "") -> Self:
        """Return the tokens in an answer to a sign-in or a refresh, which may keep `refresh`."""
        access = check_secret(label(answer, "access_token"), "the token that the server gives")
        return cls(access, label(answer, "refresh_token") or refresh, device)

    @classmethod
    def from_secret(cls, secret: str) -> Self:
        with suppress(ValueError, TypeError):
            return cls(**json.loads(secret))
        return cls(secret)

    def as_secret(self) -> str:
        return json.dumps(asdict(self))


class Session:
    """A connection's tokens. Several processes may use them at once, as syncs and posts do."""

    def __init__(self, workspace: Workspace, settings: ConnectionSettings) -> None:
        self._workspace, self._settings = workspace, settings
        self.tokens = self._stored()

    def renew(self, refusal: str) -> str:
        """Return an access token in place of the one that was refused, or raise.

        The old refresh token holds until a new token is used. So the new ones are stored first,
        and a kill at any point loses nothing.
        """
        if not self.tokens.device:
            raise SignedOutError(
                f"the token is wrong or was revoked, or has expired: {refusal}; "
                f"for one that lasts, sign in {_HOW}"
            )
        own = self._settings
        # Whatever else writes or deletes the secret holds this lock too.
        with self._workspace.configuring():
            if (tokens := self._stored()) == self.tokens:  # Else another process has renewed them.
                tokens = _refreshed(own.url, tokens, refusal)
                self._workspace.secrets.rotate(own.token_file, tokens.as_secret(), own.server)
        self.tokens = tokens
        return tokens.access

    def _stored(self) -> Tokens:
        secret = self._workspace.secrets.token_of(self._settings)
        return (
            Tokens.from_secret(secret) if is_pasted(self._settings.token_file) else Tokens(secret)
        )


@dataclass(frozen=True, slots=True)
class Device:
    """A device that Stacks signed in as."""

    url: str
    tokens: Tokens

    @classmethod
    def of(cls, workspace: Workspace, name: str) -> Self | None:
        """Return a connection's device, or None if it has none or its tokens are missing."""
        own = workspace.settings.connections.get(name)
        with suppress(StacksError):
            if own and own.service == "matrix":
                tokens = Session(workspace, own).tokens
                return cls(own.url, tokens) if tokens.device else None
        return None

    def sign_out(self) -> str | None:
        """End its session. Return None, or a sentence on what is left for the user to do."""
        token = self.tokens.access
        with closing(Client(api_url(self.url), f"Bearer {token}", token)) as client:
            client.renew = lambda refusal: _refreshed(self.url, self.tokens, refusal).access
            try:
                client.post("v3/logout", {})
            except SignedOutError:
                pass
            except StacksError as error:
                return (
                    f"The device Stacks ({self.tokens.device}) could not be signed out: {error}. "
                    "Remove it from the account's sessions."
                )
        return None


def _refreshed(url: str, tokens: Tokens, refusal: str) -> Tokens:
    # Not every server says `soft_logout` of an expired token, so any refusal is worth a try.
    if tokens.refresh:
        with closing(Client(api_url(url))) as client:
            try:
                answer = client.post("v3/refresh", {"refresh_token": tokens.refresh})
                return Tokens.granted(answer, tokens.device, tokens.refresh)
            except RefusalError as error:
                if error.status not in (401, 403):
                    raise FatalServiceError(f"the session cannot be renewed: {error}") from None
    raise SignedOutError(f"the session has ended: {refusal}; sign in again {_HOW}")
