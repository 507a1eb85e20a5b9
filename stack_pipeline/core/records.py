"""The nouns that every part of the pipeline shares. Messages refer to each other by `key`."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Literal, NamedTuple

PointKind = Literal[
    "key_point", "decision", "action", "open_question", "answer", "outcome", "announcement"
]
PointStatus = Literal["current", "superseded", "answered", "done"]
CLOSED_AS: dict[PointKind, PointStatus] = {
    "decision": "superseded",
    "open_question": "answered",
    "action": "done",
}
CAN_CLOSE: dict[PointKind, tuple[PointKind, ...]] = {
    "decision": ("decision", "open_question"),
    "announcement": ("decision",),
    "outcome": ("action", "open_question"),
    "answer": ("open_question",),
    "action": ("open_question",),
}
CorrectionKind = Literal["rename", "mute", "merge", "move"]


@dataclass(frozen=True, slots=True)
class Message:
    key: int
    id: str
    created_at: datetime
    author: str
    content: str
    conversation_id: str
    conversation_name: str
    # Engines go by `Transcript.fixed`, not by these two: a root learns its thread from later days.
    thread_id: str | None = None
    reply_to: str | None = None
    thread_title: str | None = None
    edited_at: datetime | None = None
    url: str | None = None
    is_bot: bool = False
    # For digests only. No stage may read these three, as a change to them reopens no day.
    reactions: int = 0
    is_resolved: bool = False
    arrival: int = 0  # its place in the order of imports


class Encoding(NamedTuple):
    """What one pass of the encoder makes of a text, packed as it is stored."""

    sentence_vector: bytes = b""  # of its meaning; empty if the models can read no word of it
    point_vector: bytes = b""  # for finding points; empty unless it is in the Latin script
    quotation_scores: bytes = b""  # a half-precision number for each sentence that was read
    title_words: str = ""  # the words that were read, with spaces between them
    title_scores: bytes = b""  # for each, its chance of being in a title, from 0 to 255
    headlines: str = ""  # the phrases that are likeliest to head it, one on each line
    headline_scores: bytes = b""  # for each, that chance, from 0 to 255


# Gives each message's encoding. A bot's message is not read, and gets an empty one.
Encode = Callable[[Sequence[Message]], list[Encoding]]


@dataclass(frozen=True, slots=True)
class Link:
    """The earlier message that a message answers or continues; no parent starts a unit."""

    key: int
    parent: int | None
    reason: str
    confidence: float = 1.0  # that the message is in the right unit
    runner_up: int | None = None  # the likeliest parent outside that unit
    runner_up_chance: float = 0.0  # that it belongs with the runner-up instead
    feed_subject: int = 0  # of a feed's post: a number that the posts on its subject share


@dataclass(frozen=True, slots=True)
class Transcript:
    """One day of one conversation, after the last messages of its earlier days."""

    context: Sequence[Message]
    messages: Sequence[Message]
    # The source's own threads and replies. Such a parent may be older than the context.
    fixed: Mapping[int, Link] = field(default_factory=dict)
    atomic_unit_of: Mapping[int, str] = field(default_factory=dict)  # context and day
    atomic_rule_of: Mapping[int, str] = field(default_factory=dict)  # the rule that fired; day only
    unit_of: Mapping[int, str] = field(default_factory=dict)  # context only
    feed_posts: Container[int] = ()  # of the context; of the day too, once validated
    links: Mapping[int, Link] = field(default_factory=dict)  # the day's, once validated


@dataclass(frozen=True, slots=True)
class Unit:
    """The part of a validated unit that falls on one day, with a link for each message."""

    id: str
    messages: Sequence[Message]
    links: Sequence[Link]
    stack_id: str | None = None  # set, and binding, if the unit began on an earlier day
    profile: bytes = b""  # what `Grouper.profile` gives


@dataclass(frozen=True, slots=True)
class StackState:
    """What the matcher knows of a stack at the end of a day that touched it."""

    id: str
    conversation_id: str  # of its latest message
    started_at: datetime
    ended_at: datetime
    message_count: int
    participants: tuple[str, ...]  # the most recent first
    sample: tuple[int, ...]  # its first five and last five messages, in order
    profile: bytes = b""  # the engine's own
    follows: str | None = None  # the stack whose next round it is


@dataclass(frozen=True, slots=True)
class UnitsOfDay:
    """A day's units in order of their first message, and the stacks that they may join."""

    units: Sequence[Unit]
    stacks: Sequence[StackState]  # the most recently active first
    context: Mapping[str, Sequence[Message]]  # by conversation
    stack_of: Mapping[int, str]  # for each message of the context, at least
    fetch: Callable[[Iterable[int]], Mapping[int, Message]]  # a query: ask for many at once


@dataclass(frozen=True, slots=True)
class Placement:
    """A unit's stack. A new stack's id is `ids.stack_id` of the unit's first message."""

    unit_id: str
    stack_id: str
    reason: str
    confidence: float = 1.0
    candidates: tuple[str, ...] = ()  # the likeliest stacks, best first
    follows: str | None = None  # the stack whose next round it begins


@dataclass(frozen=True, slots=True)
class Point:
    kind: PointKind
    text: str
    # The message that is quoted; then the question or proposal that it makes no sense without.
    keys: tuple[int, ...]
    author: str = ""
    owner: str | None = None  # of an action, where the chat states one
    status: PointStatus = "current"
    closed_by: int | None = None  # the message that superseded, answered or completed it
    weight: float = 0.0  # how much a member who was away needs it, from 0 to 1; 0 if not rated
    closes: PointKind | None = None  # what it seems to close, where its own stack had none
    closes_id: int | None = None  # `ids.point_id` of that point, if a model confirmed it
    due: date | None = None  # of a deadline or an event
    is_written: bool = False  # by a language model, so that its text is no quotation
    possible_kind: PointKind | None = None  # of a key point: the kind that it is only likely to be

    @property
    def likely_kind(self) -> PointKind:
        """Its kind, whether sure or only possible."""
        return self.possible_kind or self.kind

    def confirmed(self) -> "Point":
        """The point with its possible kind, if it has one, as its kind."""
        return replace(self, kind=self.likely_kind, possible_kind=None)


@dataclass(frozen=True, slots=True)
class Summary:
    """The running summary of a stack at the end of a day."""

    title: str
    summary: str
    news: str  # one line on what that day added
    keywords: tuple[str, ...] = ()
    points: tuple[Point, ...] = ()
    importance: float = 0.0  # of that day's part, from 0 to 1
    notes: str = ""  # what the summariser wants back on the stack's next day
    written_by: str = ""  # the language model that wrote that day's part, if one did
    removed: tuple[str, ...] = ()  # what the check took out of that part, each with its reason


@dataclass(frozen=True, slots=True)
class StackDay:
    """The messages that a day adds to a stack, and the summary so far."""

    stack_id: str
    day: date
    messages: Sequence[Message]
    links: Mapping[int, Link]
    previous: Summary | None = None
    # Each message's next one that day in its conversation, whatever its stack.
    following: Mapping[int, Message] = field(default_factory=dict)
    kept: Summary | None = None  # what a language model has written of just this, if one has


Summarise = Callable[[Sequence[StackDay]], list[Summary]]  # gives each stack's new summary


@dataclass(frozen=True, slots=True)
class Boundary:
    """The start of an episode, with the strength of each signal behind it."""

    key: int
    score: float
    signals: Mapping[str, float]
    reason: str


@dataclass(frozen=True, slots=True)
class EpisodeSummary:
    title: str
    summary: str
    tags: tuple[str, ...]
    importance: float
    tone: str


@dataclass(frozen=True, slots=True)
class Correction:
    """It names messages, not stacks, so that it outlives any regrouping."""

    id: int
    created_at: datetime
    kind: CorrectionKind
    keys: tuple[int, ...]  # a stack's first message, or the messages of a moved unit
    target: int | None = None  # the first message of the stack to merge or move into
    title: str | None = None
    has_lapsed: bool = False  # the stack that it was made on is gone


@dataclass(slots=True)
class Usage:
    """What an engine has spent so far."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    fallbacks: int = 0  # requests that failed, kept the local result, and deserve another try
    fallback_cause: str = ""  # of the latest, in our own words
