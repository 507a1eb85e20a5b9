"""The thread of a follow-up question, as a token that the asker holds and Stacks does not store.

It has the user's questions and the keys of the messages that each reply cited, and no chat text.
The messages are loaded again for each follow-up, so `forget` and the sharing rules apply to them.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter

from stack_pipeline.core.errors import InputError

_QUESTIONS, _CHARACTERS, _KEYS = 4, 500, 12  # the most that a thread remembers


class Asked(NamedTuple):
    question: Annotated[str, Field(max_length=_CHARACTERS)]
    cited: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**63)], ...], Field(max_length=_KEYS)]


_THREAD: TypeAdapter[list[Asked]] = TypeAdapter(
    Annotated[list[Asked], Field(max_length=_QUESTIONS)]
)


def thread_token(earlier: Sequence[Asked], question: str, cited: tuple[int, ...]) -> str:
    """Return the token of a thread with one more question, and without its oldest if need be."""
    thread = [*earlier, Asked(question[:_CHARACTERS], cited[:_KEYS])][-_QUESTIONS:]
    return urlsafe_b64encode(_THREAD.dump_json(thread)).decode()


def parse_thread(token: str) -> list[Asked]:
    """Return the questions of a token, the oldest first. An empty token has none."""
    try:
        return _THREAD.validate_json(urlsafe_b64decode(token)) if token else []
    except ValueError:
        raise InputError("that is not the `thread` of an earlier answer") from None
