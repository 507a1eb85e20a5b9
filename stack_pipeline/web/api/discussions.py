"""Stacks, which the API calls discussions."""

from collections.abc import Sequence
from datetime import date, datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from stack_pipeline.core.records import PointKind, PointStatus
from stack_pipeline.services.stack import (
    active_since,
    cited_messages,
    placed_json,
    stack_json,
)
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.stacks import Stack, StackFilter, get_stack, list_stacks
from stack_pipeline.store.queries.timeline import RelatedStack, related_stacks, stack_messages
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.fields import Day, Limit, Offset, Text
from stack_pipeline.web.site import ThisSite

router = APIRouter(tags=["discussions"])


class Point(BaseModel):
    kind: PointKind
    possible_kind: PointKind | None = Field(description="What a key point is only likely to be.")
    text: str
    message_ids: list[str]
    author: str
    owner: str | None
    due: date | None = Field(description="Its deadline, or the day of its event.")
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
    written_by: str = Field(description="The language model that wrote its summary, if one did.")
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


class DiscussionInFull(Discussion):
    removed: list[str] = Field(description="What the check took out, each with its reason.")
    related: list[RelatedStack] = Field(description="The rounds just before and after it.")
    messages: list[DiscussionMessage] = Field(description="One page of them, in time order.")
    limit: int
    offset: int


class Discussions(BaseModel):
    discussions: list[Discussion]
    total: int
    limit: int
    offset: int


@router.get("/discussions")
def list_discussions(
    site: ThisSite,
    limit: Limit = 50,
    offset: Offset = 0,
    since: Day = None,
    until: Day = None,
    conversation: Text = "",
    person: Text = "",
    title: Text = "",
    include_muted: bool = False,
) -> Discussions:
    """List stacks, the latest first. Both dates are included, and `title` is any part of one."""
    wanted = StackFilter(since, until, conversation, person, title, include_muted)
    with site.workspace.database.read() as connection:
        stacks, total = list_stacks(connection, wanted, limit, offset)
        found = _as_discussions(site.workspace, connection, stacks)
    return Discussions(discussions=found, total=total, limit=limit, offset=offset)


@router.get("/discussions/{id}")
def get_discussion(
    site: ThisSite, id: Text, limit: Limit = 500, offset: Offset = 0
) -> DiscussionInFull:
    """Return a stack with a page of its messages. A merged stack's id gives the merged result."""
    with site.workspace.database.read() as connection:
        stack = get_stack(connection, id)
        [found] = _as_discussions(site.workspace, connection, [stack])
        placed = stack_messages(connection, stack.id, limit, offset)
        related = related_stacks(connection, stack.id)
    messages = [DiscussionMessage(**placed_json(one)) for one in placed]
    return DiscussionInFull(
        **dict(found),
        removed=list(stack.removed),
        related=related,
        messages=messages,
        limit=limit,
        offset=offset,
    )


def _as_discussions(
    workspace: Workspace, connection: Connection, stacks: Sequence[Stack]
) -> list[Discussion]:
    cited, since = cited_messages(connection, stacks), active_since(workspace, connection)
    return [
        Discussion(**stack_json(workspace, stack, cited), active=stack.ended_at > since)
        for stack in stacks
    ]
