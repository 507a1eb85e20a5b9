"""The whole lists: decisions, open actions and unanswered questions; and ticking one off."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from stack_pipeline.services.digest import list_points
from stack_pipeline.services.digest.formats import listed_json
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.feedback import mark_point, markable_points, only_point
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.store.readers.feedback import FeedbackKind, Verdict
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.api import shapes
from stack_pipeline.web.fields import Limit, Offset, Text
from stack_pipeline.web.site import ThisSite

router = APIRouter(tags=["lists"])


class Wanted(BaseModel):
    since: Text = Field("", description="As for a digest. Default: all time.")
    until: Text = ""
    conversation: list[Text] = Field([], max_length=100)
    person: Text = Field("", alias="for")
    all: bool = Field(False, description="Done actions and answered questions too.")
    limit: Limit = 50
    offset: Offset = 0


class Citation(BaseModel):
    id: str
    author: str
    conversation: str
    created_at: datetime
    url: str | None


class ListedPoint(shapes.Point):
    stack_id: str
    title: str
    created_at: datetime
    citations: list[Citation]


class Page(BaseModel):
    total: int
    limit: int
    offset: int
    note: str = Field(description="Such as that nobody has the name that was asked for.")


class Decisions(Page):
    decisions: list[ListedPoint]


class Actions(Page):
    actions: list[ListedPoint]


class Questions(Page):
    questions: list[ListedPoint]


class TickRequest(BaseModel):
    stack_id: Text
    message_id: Text = Field(description="The first of the point's `message_ids`.")
    verdict: Verdict | None = Field("done", description="Null takes a tick back.")
    kind: FeedbackKind | None = Field(None, description="Which, if the message holds several.")


@router.get("/decisions")
def decision_log(site: ThisSite, wanted: Annotated[Wanted, Query()]) -> Decisions:
    """The latest first, superseded ones included."""
    points, page = _page(site.workspace, "decision", wanted)
    return Decisions(decisions=points, **dict(page))


@router.get("/actions")
def list_actions(site: ThisSite, wanted: Annotated[Wanted, Query()]) -> Actions:
    """Those that are not done, the latest first."""
    points, page = _page(site.workspace, "action", wanted)
    return Actions(actions=points, **dict(page))


@router.get("/questions")
def list_questions(site: ThisSite, wanted: Annotated[Wanted, Query()]) -> Questions:
    """Those that nobody has answered, the latest first."""
    points, page = _page(site.workspace, "open_question", wanted)
    return Questions(questions=points, **dict(page))


@router.post("/ticks", status_code=204)
def post_tick(site: ThisSite, wanted: TickRequest) -> None:
    """Close an action or a question, or mark a point as wrong, for everyone."""
    with site.workspace.database.read() as connection:
        points = markable_points(connection, get_stack(connection, wanted.stack_id), wanted.verdict)
    named = (one for one in points if one.message.id == wanted.message_id)
    meant = only_point([one for one in named if wanted.kind in (None, one.kind)], wanted.verdict)
    mark_point(site.workspace, meant.message.key, meant.kind, wanted.verdict, "")


def _page(workspace: Workspace, kind: ListKind, wanted: Wanted) -> tuple[list[ListedPoint], Page]:
    found = list_points(
        workspace,
        kind,
        wanted.since or None,
        wanted.person or None,
        until=wanted.until or None,
        conversations=list(filter(None, wanted.conversation)),
        with_closed=wanted.all,
        limit=wanted.limit,
        offset=wanted.offset,
    )
    page = Page(total=found.total, limit=wanted.limit, offset=wanted.offset, note=found.note)
    return [ListedPoint(**listed_json(one)) for one in found.points], page
