"""Who is reading. A name is no password: it only keeps each reader's marks and choices apart."""

from dataclasses import dataclass
from secrets import token_hex
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Depends, Request, Response
from starlette.requests import HTTPConnection

from stack_pipeline.core.ids import digest
from stack_pipeline.services.decide.turns import default_user
from stack_pipeline.store.archive.arrivals import OWNER
from stack_pipeline.web.access import Role

LONGEST_NAME = 100
_NAME_COOKIE, _GUEST_COOKIE = "stacks_reader", "stacks_guest"
_COOKIE_SECONDS = 365 * 24 * 3600


@dataclass(frozen=True)
class Reader:
    name: str = ""
    guest: str = ""  # stands for someone who signed in with the token and gave no name

    @property
    def key(self) -> str:
        """The name under which their read marks and choices are stored."""
        return self.name.lower() or self.guest or OWNER

    @property
    def user(self) -> str:
        """The name under which their dialogues in Decide are stored."""
        return self.name or self.guest or default_user()

    def remember(self, response: Response) -> None:
        """Store the reader in the browser's cookies. An empty value deletes its cookie."""
        for cookie, value in ((_NAME_COOKIE, self.name), (_GUEST_COOKIE, self.guest)):
            seconds = _COOKIE_SECONDS if value else 0
            response.set_cookie(cookie, quote(value, safe=""), seconds, httponly=True)


def reader_as(role: Role, request: HTTPConnection) -> Reader:
    """Return the reader that the cookies name. A guest with no id yet gets a new one."""
    name, guest = (
        " ".join(unquote(request.cookies.get(cookie, "")).split())[:LONGEST_NAME]
        for cookie in (_NAME_COOKIE, _GUEST_COOKIE)
    )
    return Reader(name, "" if role == "owner" else guest or f"guest {token_hex(6)}")


def reader_of(request: Request) -> Reader:
    reader = reader_as("owner" if request.state.is_owner else "guest", request)
    if reader.guest and not request.cookies.get(_GUEST_COOKIE):
        # With no cookie, as from a script, the id must still be the same on the next request.
        session = request.app.state.access.session_of(request)
        return Reader(reader.name, f"guest {digest(session)[:12]}")
    return reader


ThisReader = Annotated[Reader, Depends(reader_of)]
