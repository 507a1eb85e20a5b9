"""What a digest holds. Its JSON form has these fields, less the internal `key`."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from stack_pipeline.core.records import Message, PointKind, PointStatus


@dataclass(frozen=True)
class Citation:
    key: int
    id: str
    author: str
    conversation: str
    created_at: datetime
    url: str | None

    @classmethod
    def of(cls, message: Message) -> "Citation":
        where = message.conversation_name
        return cls(message.key, message.id, message.author, where, message.created_at, message.url)


@dataclass(frozen=True)
class DigestPoint:
    kind: PointKind | Literal["mention"]
    text: str
    citations: tuple[Citation, ...]  # never empty; the main one first
    owner: str | None = None
    status: PointStatus = "current"
    superseded_by: Citation | None = None


@dataclass(frozen=True)
class DigestStack:
    stack_id: str
    title: str
    summary: str
    news: str  # empty where it would only repeat a point
    is_new: bool
    message_count: int  # this and the next two cover the digest's period alone
    participants: tuple[str, ...]
    conversations: tuple[str, ...]
    points: tuple[DigestPoint, ...]  # in time order
    points_left_out: int


@dataclass(frozen=True)
class ReaderItem:
    """A point that is listed apart from its stack."""

    stack_id: str
    title: str
    point: DigestPoint


@dataclass(frozen=True)
class LeftOut:
    """Numbers of stacks, by the reason that they are not shown, and their messages in all."""

    topics: int = 0
    chatter: int = 0
    bots: int = 0
    muted: int = 0
    messages: int = 0
    for_reader: int = 0  # items, not stacks


@dataclass(frozen=True)
class Digest:
    timezone: str
    note: str = ""  # why the period is empty, or is not the one asked for
    first_day: date | None = None
    last_day: date | None = None
    until: datetime | None = None  # the time of its last message
    arrival: int = 0  # the mark of someone who has read it
    waiting: int = 0  # messages that are not analysed yet, and so in no digest
    message_count: int = 0
    stack_count: int = 0
    reader: str | None = None
    for_reader: tuple[ReaderItem, ...] = ()
    topics: tuple[DigestStack, ...] = ()  # the most important first
    decisions: tuple[ReaderItem, ...] = ()  # these two come from the stacks that are not in full
    questions: tuple[ReaderItem, ...] = ()
    also: tuple[DigestStack, ...] = ()  # the next ones, to be named in a line each
    left_out: LeftOut = LeftOut()

    @property
    def new(self) -> tuple[DigestStack, ...]:
        return tuple(topic for topic in self.topics if topic.is_new)

    @property
    def continuing(self) -> tuple[DigestStack, ...]:
        return tuple(topic for topic in self.topics if not topic.is_new)
