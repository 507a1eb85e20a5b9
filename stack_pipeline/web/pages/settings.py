"""The time zone, connections, delivery, sharing and the writer. No token is taken or shown."""

import os
import re
from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.connections import Service
from stack_pipeline.core.settings.recipients import RecipientService
from stack_pipeline.core.sharing import AUDIENCES
from stack_pipeline.llm.servers import server_for
from stack_pipeline.services import sharing
from stack_pipeline.services.connections import disconnect, list_connections
from stack_pipeline.services.delivery import recipients
from stack_pipeline.services.writer import default_start
from stack_pipeline.web.fields import ChannelId, Day, Text
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import OWNER_ONLY, Site, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

_HOME = "/settings"
_OBSTACLES_SHOWN = 3

router = APIRouter(prefix=_HOME)


@router.get("")
def settings_page(request: Request, site: ThisSite) -> Response:
    """Show the settings. For a guest, those that send chat anywhere are locked."""
    settings, writer, problem = site.workspace.settings, None, ""
    try:
        if settings.llm_writes:
            writer = server_for("writing", settings)
            writer.key()
    except StacksError as error:
        problem = str(error)
    known = sharing.conversations_of(site.workspace)
    return render(
        request,
        "settings.html",
        connections=list_connections(site.workspace),
        recipients=recipients.list_recipients(site.workspace),
        is_set=lambda variable: bool(os.environ.get(variable, "").strip()),
        writer=writer,
        writer_problem=problem,
        default_start=default_start(settings),
        audiences=AUDIENCES,
        reaches={name: sharing.access_among(known, name, settings.sharing) for name in AUDIENCES},
        not_public=[one for one in known if one.visibility != "public"],
    )


@router.post("/timezone", status_code=303)
def set_timezone(request: Request, site: ThisSite, timezone: Annotated[Text, Form()]) -> Response:
    """Change the time zone. The next run then analyses everything again."""
    return _save_settings(request, site, {"timezone": timezone})


@router.post("/connections", status_code=303, dependencies=OWNER_ONLY)
def add_connection(
    request: Request,
    site: ThisSite,
    service: Annotated[Service, Form()],
    variable: Annotated[Text, Form()],
    url: Annotated[Text, Form()] = "",
    email: Annotated[Text, Form()] = "",
    name: Annotated[Text, Form()] = "",
    since: Annotated[Day, Form()] = None,
) -> Response:
    """Check the token that an environment variable holds, and keep the connection."""
    # Late, as the server need not load each service's client to show a page.
    from stack_pipeline.ingest.connectors.connecting import check_connection, save_connection

    workspace, name = site.reopened(), name.strip() or service
    options = {
        "token_env": _check_variable_name(variable),
        "url": url,
        "email": email.strip() or None,
    }
    try:
        access = check_connection(workspace, name, service, options | {"since": since})
    except StacksError as error:  # The user can fix it in this form, so it is bad input.
        raise InputError(str(error)) from None
    channels = [one for one in access.channels if not one.is_direct]
    unread = [f"#{one.name} cannot be read: {one.obstacle}." for one in channels if one.obstacle]
    details = " ".join([*unread[:_OBSTACLES_SHOWN], *access.notes])
    try:
        save_connection(workspace, name, access)
    except InputError as error:
        raise InputError(f"{error}. {details}") from None
    readable = counted(len(channels) - len(unread), "channel")
    return go_back(request, Notice(f"Connected, and {readable} can be read. {details}"), _HOME)


@router.post("/connections/remove", status_code=303, dependencies=OWNER_ONLY)
def remove_connection(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Stop syncing it."""
    disconnect(site.reopened(), name)
    return go_back(request, Notice("Disconnected. Its messages stay."), _HOME)


class _NewRecipient(BaseModel):
    service: RecipientService
    variable: Text = ""
    name: Text = ""
    url: Text = ""
    to: Text = ""
    sender: Text = ""
    weekly: Text = ""
    reader: Text = ""


@router.post("/recipients", status_code=303, dependencies=OWNER_ONLY)
def add_recipient(
    request: Request, site: ThisSite, new: Annotated[_NewRecipient, Form()]
) -> Response:
    """Keep a place to post the digest to. Nothing is sent yet."""
    options = new.model_dump(exclude={"service", "variable", "name"})
    options["secret_env"] = new.variable.strip() and _check_variable_name(new.variable)
    added = recipients.add_recipient(site.reopened(), new.service, new.name.strip(), **options)
    every = counted(len(added.gets + added.withheld), "conversation")
    reach = f"It gets {len(added.gets):,} of {every}"
    return go_back(request, Notice(f"Added. {reach}. A test post shows whether it arrives."), _HOME)


@router.post("/recipients/test", status_code=303, dependencies=OWNER_ONLY)
def post_a_test(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Send a short post with no chat in it."""
    try:
        recipients.send_test(site.workspace, name)
    except StacksError as error:
        return go_back(request, Notice(f"The test post failed: {error}", is_bad=True), _HOME)
    return go_back(request, Notice(f"A test was posted to {name}."), _HOME)


@router.post("/recipients/remove", status_code=303, dependencies=OWNER_ONLY)
def remove_recipient(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Stop posting there."""
    recipients.remove_recipient(site.reopened(), name)
    return go_back(request, Notice("Removed."), _HOME)


@router.post("/sharing/allow", status_code=303, dependencies=OWNER_ONLY)
def allow_sharing(
    request: Request,
    site: ThisSite,
    who: Annotated[Text, Form()],
    conversation: Annotated[ChannelId, Form()] = "",
    everything: Annotated[bool, Form()] = False,
) -> Response:
    """Let an audience or a recipient have one conversation, or all, though they are not public."""
    names = [conversation] if conversation and not everything else []
    sharing.allow(site.reopened(), who, names, everything)
    return go_back(request, Notice("Allowed."), _HOME)


@router.post("/sharing/revoke", status_code=303, dependencies=OWNER_ONLY)
def revoke_sharing(request: Request, site: ThisSite, who: Annotated[Text, Form()]) -> Response:
    """Take back all that it was allowed."""
    sharing.revoke(site.reopened(), who, (), everything=True)
    return go_back(request, Notice("Revoked."), _HOME)


def _check_variable_name(name: str) -> str:
    """Return the name. Anything else may be the token itself, so the error does not repeat it."""
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,79}", name.strip()):
        raise InputError("give the name of a variable, such as SLACK_TOKEN, and never the token")
    return name.strip()


def _save_settings(request: Request, site: Site, changes: Mapping[str, object]) -> Response:
    workspace = site.reopened()
    workspace.change_settings(changes)
    with workspace.writing():
        workspace.save_settings()
    return go_back(request, Notice("Saved."), _HOME)
