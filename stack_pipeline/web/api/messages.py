"""Add messages to the archive. A run analyses them later."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field

from stack_pipeline.ingest.report import ImportReport
from stack_pipeline.ingest.unread import unread_fields
from stack_pipeline.web import intake, limits
from stack_pipeline.web.fields import DateOrder, Text
from stack_pipeline.web.site import ThisSite


class Intake(BaseModel):
    queued: bool = Field(description="It waits in the inbox for the next run, not yet counted.")
    new: int = 0
    known: int = 0
    edited: int = 0
    deleted: int = 0
    moved: int = 0
    set_aside: int = 0
    forgotten: int = 0
    unread: int = Field(
        default=0, description="Messages that are blank, or were read only in part."
    )
    unread_fields: list[str] = []


router = APIRouter(
    tags=["messages"],
    responses={202: {"model": Intake, "description": "Queued, as the workspace is busy"}},
)

_OPTIONAL = "id author author_id conversation_id conversation_name thread_id reply_to edited_at url"
_RECORD = {
    "type": "object",
    "required": ["created_at", "content"],
    "properties": {
        "created_at": {"type": "string", "format": "date-time"},
        "content": {"type": "string"},
        "is_private": {"type": "boolean", "description": "Of its conversation"},
        "reactions": {"type": "integer", "minimum": 0},
        **{name: {"type": "string"} for name in _OPTIONAL.split()},
    },
}
_LIST = {"type": "array", "items": _RECORD}
_WRAPPED = {"type": "object", "required": ["messages"], "properties": {"messages": _LIST}}
_BODY: dict[str, Any] = {
    "required": True,
    "content": {"application/json": {"schema": {"anyOf": [_LIST, _RECORD, _WRAPPED]}}},
}


async def _raw_body(request: Request) -> bytes:
    # Read by hand, because webhooks and `curl -d` often misstate their content type.
    return await request.body()


@router.post("/messages", max_body_size=limits.MESSAGES_BYTES, openapi_extra={"requestBody": _BODY})
def post_messages(
    site: ThisSite, response: Response, body: Annotated[bytes, Depends(_raw_body)]
) -> Intake:
    """Import generic records, as JSON or JSON lines. Sending one twice adds it once."""
    return _as_intake(
        intake.import_or_queue_records(site.full_workspace, intake.parse_records(body)), response
    )


@router.post("/uploads", max_body_size=limits.UPLOAD_BYTES)
def post_upload(
    site: ThisSite,
    response: Response,
    files: list[UploadFile],
    timezone: Annotated[Text, Form()] = "",
    date_order: Annotated[DateOrder, Form()] = "",
) -> Intake:
    """Import exports in any format that `stacks import` reads."""
    return _as_intake(
        intake.import_or_queue_files(site.reopened(), files, timezone, date_order), response
    )


def _as_intake(report: ImportReport | None, response: Response) -> Intake:
    if report is None:
        response.status_code = 202
        return Intake(queued=True)
    return Intake(queued=False, unread_fields=unread_fields(report.unread_in), **asdict(report))
