"""The Settings page, and its time zone. No secret is ever shown."""

import os
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.sharing import AUDIENCES
from stack_pipeline.llm.servers import server_for
from stack_pipeline.services import guides
from stack_pipeline.services.connections import list_connections, token_problem
from stack_pipeline.services.delivery.recipients import list_recipients
from stack_pipeline.services.delivery.reports import describe_attempt
from stack_pipeline.services.sharing import access_among, conversations_of
from stack_pipeline.services.writer import default_start
from stack_pipeline.store.secrets import is_pasted
from stack_pipeline.web.fields import Text
from stack_pipeline.web.pages.settings_forms import connections, recipients, schedule, sharing
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

_HOME = "/settings"

router = APIRouter(prefix=_HOME)
for forms in (connections, recipients, schedule, sharing):
    router.include_router(forms.router)


@router.get("")
def settings_page(request: Request, site: ThisSite) -> Response:
    """Show the settings. For a guest, those that send chat anywhere are locked."""
    workspace = site.workspace
    settings, writer, problem = workspace.settings, None, ""
    try:
        if settings.llm_writes:
            writer = server_for("writing", settings)
            writer.with_key(workspace.secrets).key()
    except StacksError as error:
        problem = str(error)
    known = conversations_of(workspace)
    return render(
        request,
        "settings.html",
        schedule=schedule.schedule_of(site),
        connections=list_connections(workspace),
        token_problem=partial(token_problem, workspace),
        # A recipient's name or address may be that of a private channel.
        recipients=list_recipients(workspace) if site.is_owner else [],
        describe_attempt=describe_attempt,
        now=datetime.now(UTC),
        connection_guides=guides.CONNECTION_GUIDES.values(),
        recipient_guides=guides.RECIPIENT_GUIDES.values(),
        guide_for=guides.guide_for,
        is_set=lambda variable: bool(os.environ.get(variable, "").strip()),
        is_pasted=is_pasted,
        writer=writer,
        writer_problem=problem,
        default_start=default_start(settings),
        audiences=AUDIENCES,
        reaches={name: access_among(known, name, settings.sharing) for name in AUDIENCES},
        not_public=[one for one in known if one.visibility != "public"],
    )


@router.post("/timezone", status_code=303)
def set_timezone(request: Request, site: ThisSite, timezone: Annotated[Text, Form()]) -> Response:
    """Change the time zone. The next run then analyses everything again."""
    site.check_zone(timezone)
    workspace = site.reopened()
    workspace.change_settings({"timezone": timezone})
    with workspace.writing():
        workspace.save_settings()
    return go_back(request, Notice("Saved."), _HOME)
