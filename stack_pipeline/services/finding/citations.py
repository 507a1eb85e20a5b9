"""Numbers and loads the messages that an answer or a piece of advice cites."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import full_day
from stack_pipeline.core.records import Message
from stack_pipeline.services.digest.records import Citation
from stack_pipeline.services.digest.wording import line
from stack_pipeline.services.finding.search import message_json
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.search import stacks_of
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.text.markup import as_plain

_LONGEST_QUOTATION = 600


@dataclass(frozen=True)
class Footnote:
    number: int  # the text has it as [1]
    message: Message
    stack_id: str | None


class Footnotes:
    """Numbers messages in the order that a text first cites them."""

    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self._numbers: dict[int, int] = {}

    @property
    def keys(self) -> tuple[int, ...]:
        return tuple(self._numbers)

    def mark(self, *messages: Message | Citation) -> str:
        numbers = (self._numbers.setdefault(one.key, len(self._numbers) + 1) for one in messages)
        return "".join(f"[{number}]" for number in dict.fromkeys(numbers))

    def quote(self, message: Message | Citation, text: str) -> str:
        """Quote a message on one line, so that no part of it can pass for our own words."""
        day = message.created_at.astimezone(self._zone)
        who, said = shorten(message.author, 40), line(as_plain(text), _LONGEST_QUOTATION)
        return f"{who}, {full_day(day)}: “{said}” {self.mark(message)}"


def load_citations(connection: Connection, keys: Sequence[int]) -> tuple[Footnote, ...]:
    """Return a footnote for each key. Deleted messages are left out, and the numbers stay."""
    messages, stack_of = fetch_messages(connection, keys), stacks_of(connection, keys)
    return tuple(
        Footnote(number, messages[key], stack_of.get(key))
        for number, key in enumerate(keys, 1)
        if key in messages
    )


def citation_json(citation: Footnote) -> dict[str, Any]:
    place = {"number": citation.number, "stack_id": citation.stack_id}
    return place | message_json(citation.message)
