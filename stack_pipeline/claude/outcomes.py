"""What can come of sending a request."""

from dataclasses import dataclass

from stack_pipeline.claude.prices import Tokens


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    stop_reason: str
    tokens: Tokens


@dataclass(frozen=True, slots=True)
class Failure:
    """A request that got no usable reply."""

    cause: str  # in our own words, fit to show: "the reply was cut off"
    of_content: bool  # it may fail this way again, however well the service is
    detail: str = ""  # the server's words, for the log only
