"""What can come of sending a request."""

from dataclasses import dataclass
from typing import Literal

RATE_LIMITED = "the rate limit was reached"
UNSUPPORTED = "the messages that the reply cited do not bear it out"
Ending = Literal["finished", "cut off", "declined", "broken"]


@dataclass(frozen=True, slots=True)
class TokenCounts:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def all_input(self) -> int:
        return self.input + self.cache_write + self.cache_read


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    ending: Ending
    tokens: TokenCounts


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that got no usable reply."""

    cause: str  # in our own words, fit to show: "the reply was cut off"
    of_content: bool  # it may fail this way again, however well the service is
    detail: str = ""  # the server's words, for the log only
