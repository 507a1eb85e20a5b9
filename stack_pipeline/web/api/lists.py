"""The whole lists: decisions, open actions and unanswered questions; and ticking one off."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, create_model

from stack_pipeline.services.digest import list_points
from stack_pipeline.services.digest.formats import listed_json
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.feedback import mark_point, markable_points, only_point
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.store.readers.feedback import FeedbackKind, Verdict
from stack_pipeline.web.api.discussions import Point
from stack_pipeline.web.fields import Limit, Offset, Text
from stack_pipeline.web.site import ThisSite

router = APIRouter(tags=["lists"])


class ListQuery(BaseModel):
    since: Text = Field("", description="As for a digest. Default: all time.")
    until: Text = ""
    conversation: list[Text] = Field([], max_length=100)
    person: Text = Field("", alias="for")
    all: bool = Field(False, description="Done actions and answered questions too.")
    possible: bool = Field(False, description="The key points that may be of this kind instead.")
    limit: Limit = 50
    offset: Offset = 0


class Citation(BaseModel):
    id: str
    author: str
    conversation: str
    created_at: datetime
    url: str | None


class ListedPoint(Point):
    stack_id: str
    title: str
    created_at: datetime
    citations: list[Citation]


class Page(BaseModel):
    total: int
    possible_total: int = Field(description="How many there are with `possible`.")
    limit: int
    offset: int
    note: str = Field(description="Such as that nobody has the name that was asked for.")


class TickRequest(BaseModel):
    stack_id: Text
    message_id: Text = Field(description="The first of the point's `message_ids`.")
    verdict: Verdict | None = Field("done", description="Null takes a tick back.")
    kind: FeedbackKind | None = Field(None, description="Which, if the message holds several.")


def _add_list(name: str, kind: ListKind, description: str) -> None:
    """Add the route `/name`, which answers with a `Page` that has the points under `name`."""
    fields: dict[str, Any] = {name: list[ListedPoint]}
    answer = create_model(name.capitalize(), __base__=Page, **fields)

    @router.get(f"/{name}", name=f"list_{name}", description=description, response_model=answer)
    def list_page(site: ThisSite, query: Annotated[ListQuery, Query()]) -> dict[str, Any]:
        found = list_points(
            site.workspace,
            kind,
            query.since or None,
            query.person or None,
            until=query.until or None,
            conversations=list(filter(None, query.conversation)),
            with_closed=query.all,
            possible=query.possible,
            limit=query.limit,
            offset=query.offset,
        )
        page = Page(
            total=found.total,
            limit=query.limit,
            offset=query.offset,
            note=found.note,
            possible_total=found.possible_total,
        )
        return dict(page) | {name: list(map(listed_json, found.points))}


_add_list("decisions", "decision", "List the decisions, superseded ones too, the latest first.")
_add_list("actions", "action", "List the actions that are not done, the latest first.")
_add_list("questions", "open_question", "List the unanswered questions, the latest first.")


@router.post("/ticks", status_code=204)
def post_tick(site: ThisSite, wanted: TickRequest) -> None:
    """For everyone: close an action or a question, confirm a possible point, or mark one wrong."""
    with site.workspace.database.read() as connection:
        points = markable_points(connection, get_stack(connection, wanted.stack_id), wanted.verdict)
    named = (one for one in points if one.message.id == wanted.message_id)
    meant = only_point([one for one in named if wanted.kind in (None, one.kind)], wanted.verdict)
    mark_point(site.workspace, meant.message.key, meant.kind, wanted.verdict, "")
