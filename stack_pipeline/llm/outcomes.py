"""The results of sending a request: a completion or a failure."""

from dataclasses import dataclass
from typing import Literal

RATE_LIMITED = "the rate limit was reached"
UNSUPPORTED = "the messages that the reply cited do not support it"
NOT_STORED = "a part of it has not been written yet"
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

    cause: str  # safe to show, such as "the reply was cut off"
    is_content_error: bool  # The request or its reply is at fault, and not the service.
    detail: str = ""  # the server's words, for the log only
    may_be_content: bool = False  # as with a time-out, which a smaller request might not meet
