"""A live connection to a chat service. It names where the token is, and never holds it."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from stack_pipeline.core.settings.section import Section

Service = Literal["slack", "discord", "zulip", "matrix"]
# It becomes part of a setting's name and of an asset's.
NAME = r"[a-z][a-z0-9_]{0,39}"
ConnectionName = Annotated[str, Field(pattern=f"^{NAME}$")]


class ConnectionSettings(Section):
    service: Service
    url: str
    token_env: str = ""  # the variable that holds the token
    token_file: str = ""  # holds it instead; a relative path starts at the workspace
    since: date | None = None
    channels: tuple[str, ...] = ()  # by the service's ids; none means all that can be read
    direct: bool = False
    # How far before the last sync to look for edits, deletions and reactions.
    window_days: PositiveInt = Field(default=7, le=3650)
    # How many threads without a new reply one sync reads again for those.
    thread_checks: NonNegativeInt = 50
    user: str = ""  # Matrix: the account that Stacks signed in to, if it did
    email: str = ""  # Zulip: whose key the token is
    realm: str = ""  # Zulip: the organisation's subdomain, which is part of each id

    @property
    def server(self) -> str:
        """Where the token is sent. One that was pasted goes nowhere else."""
        return f"{self.service} {self.url.rstrip('/')}"
