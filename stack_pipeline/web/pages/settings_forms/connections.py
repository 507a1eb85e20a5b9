"""Adds and removes connections, and replaces their tokens or signs in again."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import Field

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.connections import Service
from stack_pipeline.services.connections import check_name, disconnect
from stack_pipeline.services.guides import CONNECTION_GUIDES, Guide, guide_for
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.fields import Day, Text
from stack_pipeline.web.pages.settings_forms.secrets import SecretForm
from stack_pipeline.web.site import OWNER_ONLY, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

# The routes import `connecting` late, as the server need not load each client to show a page.
if TYPE_CHECKING:
    from stack_pipeline.ingest.connectors.connector import TokenAccess
    from stack_pipeline.ingest.connectors.matrix.signing_in import Login

_HOME = "/settings"
_OBSTACLES_SHOWN = 3

router = APIRouter(prefix="/connections", dependencies=OWNER_ONLY)


class _TokenOrLogin(SecretForm):
    user: Text = ""
    password: Text = Field(default="", repr=False)

    def chosen(self, guide: Guide) -> tuple["str | Login", str]:
        """Return the pasted token or the login, and the variable's name. Only one is not empty."""
        from stack_pipeline.ingest.connectors.matrix.signing_in import PasswordLogin

        token, variable = self.given(guide.secret, is_required=not guide.signs_in)
        if token or variable:
            if self.password:
                raise InputError(f"give the password or the {guide.secret}, but not both")
            return token, variable
        if not self.password:
            raise InputError("give the account's Matrix ID and its password")
        return PasswordLogin(self.user.strip(), self.password), ""


class _NewConnection(_TokenOrLogin):
    service: Service
    url: Text = ""
    email: Text = ""
    since: Day = None


@router.post("", status_code=303)
def add_connection(
    request: Request, site: ThisSite, new: Annotated[_NewConnection, Form()]
) -> Response:
    """Check a token with its service or sign in there, and keep the connection."""
    from stack_pipeline.ingest.connectors.connecting import check_connection

    workspace, name = site.reopened(), new.name.strip() or new.service
    token, variable = new.chosen(CONNECTION_GUIDES[new.service])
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
    request: Request, site: ThisSite, form: Annotated[_TokenOrLogin, Form()]
) -> Response:
    """Check another token or login for a connection, and keep it in place of the old one."""
    from stack_pipeline.ingest.connectors.connecting import check_new_token

    workspace, name = site.reopened(), form.name
    check_name(workspace, name)
    given = form.chosen(guide_for(workspace.settings.connections[name]))
    report = _connect(workspace, name, lambda: check_new_token(workspace, name, *given))
    return go_back(
        request, Notice(f"{'Signed in' if form.password else 'Replaced'}, and {report}"), _HOME
    )


@router.post("/remove", status_code=303)
def remove_connection(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Stop syncing it, and delete its token if Stacks keeps that."""
    problem = disconnect(site.reopened(), name)
    said = f"Disconnected. Its messages stay. {problem or ''}".strip()
    return go_back(request, Notice(said, is_bad=bool(problem)), _HOME)


def _connect(workspace: Workspace, name: str, check: Callable[[], "TokenAccess"]) -> str:
    """Run the check, store the connection if it passes, and say what can be read."""
    from stack_pipeline.ingest.connectors.connecting import save_connection
    from stack_pipeline.ingest.connectors.connector import is_wanted

    try:
        access = check()
    except StacksError as error:  # The user can fix it in this form, so it is bad input.
        raise InputError(str(error)) from None
    channels = [one for one in access.channels if not one.is_direct]
    unread = [f"#{one.name} cannot be read: {one.obstacle}." for one in channels if one.obstacle]
    settings = workspace.settings.connections[name]
    moved = [
        f"#{one.name}: {one.moved}." for one in channels if one.moved and is_wanted(one, settings)
    ]
    details = " ".join([*(moved + unread)[:_OBSTACLES_SHOWN], *access.notes])
    try:
        if problem := save_connection(workspace, name, access):
            details += f" {problem}"
    except InputError as error:
        raise InputError(f"{error}. {details}") from None
    return f"{counted(len(channels) - len(unread), 'channel')} can be read. {details}"
