"""What the API answers. Where the command line prints the same thing, the names are the same."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, Field

from stack_pipeline.core.records import CorrectionKind, PointKind, PointStatus
from stack_pipeline.store.results.runs import Mode, Status


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause.")


class Run(BaseModel):
    """Before the first run the status is `none`, and the rest is null or 0."""

    status: Status | Literal["none"]
    id: str | None = Field(default=None, description="Also its id in Dagster.")
    mode: Mode | None = None
    engine: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    first_day: date | None = None
    last_day: date | None = None
    days: int = 0
    new_messages: int = 0
    context_messages: int = 0
    progress: float = Field(default=0, description="From 0 to 1.")
    stacks: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0
    max_cost_usd: float | None = None
    fallbacks: int = Field(default=0, description="Requests to Claude that failed.")
    fallback_cause: str | None = None
    error: str | None = None
    dagster_url: str | None = None


class RunStatus(Run):
    """The latest run."""

    runs: list[Run] = Field(description="The latest ten, the latest first.")


class Preview(BaseModel):
    mode: Mode
    engine: str
    days: int
    first_day: date | None
    last_day: date | None
    new_messages: int
    context_messages: int
    seconds: float
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None = Field(description="Null if the model's price is unknown.")
    inbox_files: int = Field(description="A run imports them too; the other figures omit them.")


class Point(BaseModel):
    kind: PointKind
    text: str
    message_ids: list[str]
    author: str
    owner: str | None
    status: PointStatus
    closed_by: str | None = Field(description="The message that superseded, answered or did it.")


class Discussion(BaseModel):
    id: str
    title: str
    summary: str
    started_at: datetime
    ended_at: datetime
    message_count: int
    participants: list[str]
    conversations: list[str]
    keywords: list[str]
    points: list[Point]
    muted: bool
    active: bool = Field(description="False if it was dormant by the last analysed message.")


class DiscussionMessage(BaseModel):
    id: str
    created_at: datetime
    author: str
    content: str
    conversation_id: str
    conversation_name: str
    url: str | None
    unit_id: str
    unit_reason: str = Field(description="Why the message is in its unit.")
    stack_reason: str = Field(description="Why the unit is in this stack.")


class RelatedDiscussion(BaseModel):
    id: str
    title: str
    relation: str = Field(description="`earlier` or `later`.")
    first_day: date


class DiscussionInFull(Discussion):
    related: list[RelatedDiscussion] = Field(description="The rounds just before and after it.")
    messages: list[DiscussionMessage] = Field(description="One page of them, in time order.")
    limit: int
    offset: int


class Discussions(BaseModel):
    discussions: list[Discussion]
    total: int
    limit: int
    offset: int


class Intake(BaseModel):
    queued: bool = Field(description="It waits in the inbox for the next run, not yet counted.")
    new: int = 0
    known: int = 0
    edited: int = 0
    deleted: int = 0
    moved: int = 0
    set_aside: int = 0
    forgotten: int = 0


class Correction(BaseModel):
    id: int
    created_at: datetime
    kind: CorrectionKind
    description: str
    has_lapsed: bool = Field(description="It does nothing now, and the description says why.")
