"""Stacks, which the API calls discussions."""

from collections.abc import Sequence

from fastapi import APIRouter

from stack_pipeline.services.stack import (
    active_since,
    cited_messages,
    placed_json,
    stack_json,
)
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.stacks import Stack, StackFilter, get_stack, list_stacks
from stack_pipeline.store.queries.timeline import related_stacks, stack_messages
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.api import shapes
from stack_pipeline.web.fields import Day, Limit, Offset, Text
from stack_pipeline.web.site import ThisSite

router = APIRouter(tags=["discussions"])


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
) -> shapes.Discussions:
    """The most recently active first. Both dates are included; `title` is any part of one."""
    wanted = StackFilter(since, until, conversation, person, title, include_muted)
    with site.workspace.database.read() as connection:
        stacks, total = list_stacks(connection, wanted, limit, offset)
        found = _described(site.workspace, connection, stacks)
    return shapes.Discussions(discussions=found, total=total, limit=limit, offset=offset)


@router.get("/discussions/{id}")
def get_discussion(
    site: ThisSite, id: Text, limit: Limit = 500, offset: Offset = 0
) -> shapes.DiscussionInFull:
    """A stack with a page of its messages. A merged stack's id gives the one that took it in."""
    with site.workspace.database.read() as connection:
        stack = get_stack(connection, id)
        [found] = _described(site.workspace, connection, [stack])
        placed = stack_messages(connection, stack.id, limit, offset)
        related = [
            shapes.RelatedDiscussion(**vars(one)) for one in related_stacks(connection, stack.id)
        ]
    messages = [shapes.DiscussionMessage(**placed_json(one)) for one in placed]
    return shapes.DiscussionInFull(
        **dict(found), related=related, messages=messages, limit=limit, offset=offset
    )


def _described(
    workspace: Workspace, connection: Connection, stacks: Sequence[Stack]
) -> list[shapes.Discussion]:
    cited, since = cited_messages(connection, stacks), active_since(workspace, connection)
    return [
        shapes.Discussion(**stack_json(workspace, stack, cited), active=stack.ended_at > since)
        for stack in stacks
    ]
