"""What a digest holds. `formats.as_json` gives these fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal

from stack_pipeline.core.records import Message, Point, PointKind, PointStatus
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.readers.choices import Choice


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
    """One line of a digest. It cites what it quotes and nothing else."""

    kind: PointKind | Literal["mention"]
    text: str
    citations: tuple[Citation, ...]  # of `text`, of any `question`, then of the rest of a burst
    owner: str | None = None
    status: PointStatus = "current"
    closed_by: Citation | None = None  # what superseded, answered or completed it
    question: str = ""  # or the proposal, that `text` responds to
    is_earlier: bool = False  # from outside the period, and shown to make sense of the rest
    due: date | None = None  # of a deadline or an event
    is_written: bool = False  # by a language model, and so no quotation
    possible_kind: PointKind | None = None  # of a key point: the kind that it is only likely to be

    @classmethod
    def of(cls, point: Point, messages: Mapping[int, Message]) -> "DigestPoint":
        """Build the line for a point. `messages` must hold the message that it quotes."""
        closer = None if point.closed_by is None else messages.get(point.closed_by)
        keys = point.keys if point.is_written else point.keys[:1]
        cited = tuple(Citation.of(messages[key]) for key in keys if key in messages)
        closed_by = Citation.of(closer) if closer else None
        line = cls(point.kind, point.text, cited, point.owner, point.status, closed_by)
        return replace(
            line, due=point.due, is_written=point.is_written, possible_kind=point.possible_kind
        )


@dataclass(frozen=True)
class DigestStack:
    """An entry: one exchange of a stack, under its own title."""

    stack_id: str
    title: str
    summary: str
    is_new: bool
    is_resolved: bool  # whether the source marks its thread as resolved
    message_count: int  # this and the next two cover the digest's period alone
    participants: tuple[str, ...]
    conversations: tuple[str, ...]
    points: tuple[DigestPoint, ...]  # in time order
    points_left_out: int
    next_day: date | None = None  # the first date that its quotations set, if that is near
    title_day: date | None = None  # the one date that they set for what the title names


@dataclass(frozen=True)
class ListedPoint:
    """A point that is listed outside its stack, with that stack's id and title."""

    stack_id: str
    title: str
    point: DigestPoint


@dataclass(frozen=True)
class Removed:
    """A statement of the writer's that failed the check."""

    statement: str
    reason: str

    def __str__(self) -> str:
        return f"{self.statement} ({self.reason})"


@dataclass(frozen=True)
class LeftOut:
    """Numbers of stacks, by the reason that they are not shown, and their messages in all."""

    topics: int = 0  # those that mattered less
    chatter: int = 0
    bots: int = 0
    muted: int = 0
    messages: int = 0
    for_reader: int = 0  # points, not stacks


@dataclass(frozen=True)
class Digest:
    """Each section has the most important first. Only `for_reader` may repeat another's line."""

    timezone: str
    note: str = ""  # why the period is empty, or is not the one asked for
    first_day: date | None = None
    last_day: date | None = None
    until: datetime | None = None  # the time of its last message
    arrival: int = 0  # the mark of someone who has read it
    mark_of: str = ""  # whose mark that would be
    waiting: int = 0  # messages that are not analysed yet, and so in no digest
    behind: tuple[str, ...] = ()  # a sentence on each live source that may hold more
    conversations: tuple[str, ...] = ()  # those that it was narrowed to, as they were asked for
    message_count: int = 0
    stack_count: int = 0
    reader: str | None = None
    reader_note: str = ""  # says so, if nobody has that name
    for_reader: tuple[ListedPoint, ...] = ()
    upcoming: tuple[ListedPoint, ...] = ()  # written events and deadlines, the soonest first
    announcements: tuple[ListedPoint, ...] = ()  # the entries that begin with one
    topics: tuple[DigestStack, ...] = ()  # the main ones
    decisions: tuple[ListedPoint, ...] = ()  # the other entries whose one line is a decision
    also: tuple[DigestStack, ...] = ()  # the rest
    questions: tuple[ListedPoint, ...] = ()  # those whose one line is an unanswered question
    feeds: tuple[ListedPoint, ...] = ()  # a count of each feed's posts, under its channel's name
    left_out: LeftOut = LeftOut()
    removed: tuple[Removed, ...] = ()
    written_by: str = ""  # the model whose sentences these are; none if they are quotations
    warning: str = ""  # why it is quoted in all or in part, though it was to be written
    cost_usd: float = 0.0  # of writing it just now
    period: Period | None = None  # this and the rest are not in the JSON
    entries: tuple[DigestStack, ...] = ()  # those of all sections, the best first
    feed_ids: tuple[str, ...] = ()  # the conversations that `feeds` count
    as_of: date = date.max  # the first day that is still to come
    most_lines: int = 0
    most_main: int = 0
    choices: Mapping[str, Choice] = field(default_factory=dict)

    @property
    def lines(self) -> tuple[ListedPoint, ...]:
        """Every line but the reader's own and the feeds', in the order that they are read."""
        main, also = (
            [ListedPoint(one.stack_id, one.title, point) for one in own for point in one.points]
            for own in (self.topics, self.also)
        )
        first = (*self.upcoming, *self.announcements)
        return (*first, *main, *self.decisions, *also, *self.questions)


@dataclass(frozen=True)
class PointList:
    """A page of all the decisions, actions or questions of a period, the latest first."""

    timezone: str
    points: tuple[ListedPoint, ...]
    total: int
    note: str = ""
    possible_total: int = 0  # the key points that may be of its kind, whether listed or not
