"""Messages go into a prompt under numbers, and only those numbers can come back as citations."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.models.llm.quoting import message_line, plain_line, quote_name

_LONGEST_CLAIM = 1200
_MARK = re.compile(r" ?(?<![\w`])(?:\[\d+\])+")


class WrittenClaim(BaseModel):
    text: str
    messages: list[int]


@dataclass(frozen=True)
class Reference:
    message: Message
    note: str = ""  # in our own words


@dataclass(frozen=True)
class Claim:
    text: str
    messages: tuple[Message, ...]


class Archive:
    """The messages that one prompt shows, in order of time."""

    def __init__(self, sources: Iterable[Reference], settings: Settings) -> None:
        distinct = {s.message.key: s for s in sorted(sources, key=lambda s: len(s.note))}
        ordered = sorted(distinct.values(), key=lambda s: (s.message.created_at, s.message.key))
        self.messages = {number: source.message for number, source in enumerate(ordered, 1)}
        self.text = "\n".join(
            _line(number, source, settings.zone, settings.claude.writing_characters)
            for number, source in enumerate(ordered, 1)
        )

    def claims(self, written: Iterable[WrittenClaim], must_cite: bool = True) -> list[Claim]:
        claims = []
        for one in written:
            cited = tuple(
                self.messages[n] for n in dict.fromkeys(one.messages) if n in self.messages
            )
            text = plain_line(without_marks(one.text), _LONGEST_CLAIM)
            if text and (cited or not must_cite):
                claims.append(Claim(text, cited))
        return claims


def without_marks(text: str) -> str:
    """Numbers such as [2] mean something else in each prompt and each reply."""
    return _MARK.sub("", text)


def _line(number: int, source: Reference, zone: ZoneInfo, limit: int) -> str:
    message = source.message
    label = f"{number} {message.created_at.astimezone(zone):%Y-%m-%d %H:%M}"
    line = message_line(f"{label} in {quote_name(message.conversation_name)},", message, limit)
    return f"{line} [{source.note}]" if source.note else line
