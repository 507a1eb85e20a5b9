"""Adds and removes connections, and replaces their tokens."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.connections import Service
from stack_pipeline.services.connections import check_name, disconnect
from stack_pipeline.services.guides import CONNECTION_GUIDES, guide_for
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.fields import Day, Text
from stack_pipeline.web.pages.settings_forms.secrets import SecretForm
from stack_pipeline.web.site import OWNER_ONLY, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

# The routes import `connecting` late, as the server need not load each client to show a page.
if TYPE_CHECKING:
    from stack_pipeline.ingest.connectors.connector import TokenAccess

_HOME = "/settings"
_OBSTACLES_SHOWN = 3

router = APIRouter(prefix="/connections", dependencies=OWNER_ONLY)


class _NewConnection(SecretForm):
    service: Service
    url: Text = ""
    email: Text = ""
    since: Day = None


@router.post("", status_code=303)
def add_connection(
    request: Request, site: ThisSite, new: Annotated[_NewConnection, Form()]
) -> Response:
    """Check a token with its service, and keep the connection."""
    from stack_pipeline.ingest.connectors.connecting import check_connection

    workspace, name = site.reopened(), new.name.strip() or new.service
    token, variable = new.given(CONNECTION_GUIDES[new.service].secret)
    options = {
        "token_env": variable or None,
        "url": new.url,
        "email": new.email.strip() or None,
        "since": new.since,
    }
    report = _connect(
        workspace,
        name,
        lambda: check_connection(workspace, name, new.service, options, token=token),
    )
    return go_back(request, Notice(f"Connected, and {report}"), _HOME)


@router.post("/secret", status_code=303)
def replace_token(
    request: Request, site: ThisSite, form: Annotated[SecretForm, Form()]
) -> Response:
    """Check another token for a connection, and keep it in place of the old one."""
    from stack_pipeline.ingest.connectors.connecting import check_new_token

    workspace, name = site.reopened(), form.name
    check_name(workspace, name)
    given = form.given(guide_for(workspace.settings.connections[name]).secret)
    report = _connect(workspace, name, lambda: check_new_token(workspace, name, *given))
    return go_back(request, Notice(f"Replaced, and {report}"), _HOME)


@router.post("/remove", status_code=303)
def remove_connection(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Stop syncing it, and delete its token if that was pasted."""
    disconnect(site.reopened(), name)
    return go_back(request, Notice("Disconnected. Its messages stay."), _HOME)


def _connect(workspace: Workspace, name: str, check: Callable[[], "TokenAccess"]) -> str:
    """Run the check, store the connection if it passes, and say what can be read."""
    from stack_pipeline.ingest.connectors.connecting import save_connection

    try:
        access = check()
    except StacksError as error:  # The user can fix it in this form, so it is bad input.
        raise InputError(str(error)) from None
    channels = [one for one in access.channels if not one.is_direct]
    unread = [f"#{one.name} cannot be read: {one.obstacle}." for one in channels if one.obstacle]
    details = " ".join([*unread[:_OBSTACLES_SHOWN], *access.notes])
    try:
        save_connection(workspace, name, access)
    except InputError as error:
        raise InputError(f"{error}. {details}") from None
    return f"{counted(len(channels) - len(unread), 'channel')} can be read. {details}"
