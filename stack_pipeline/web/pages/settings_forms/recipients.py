"""Adds and removes recipients, replaces their secrets, and posts to them on request."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.recipients import RecipientService, RecipientSettings
from stack_pipeline.services.delivery import posting, recipients
from stack_pipeline.services.guides import guide_for
from stack_pipeline.web.fields import Text
from stack_pipeline.web.pages.settings_forms.secrets import SecretForm
from stack_pipeline.web.site import OWNER_ONLY, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

_HOME = "/settings"

router = APIRouter(prefix="/recipients", dependencies=OWNER_ONLY)


class _NewRecipient(SecretForm):
    service: RecipientService
    url: Text = ""
    to: Text = ""
    sender: Text = ""
    weekly: Text = ""
    reader: Text = ""


@router.post("", status_code=303)
def add_recipient(
    request: Request, site: ThisSite, new: Annotated[_NewRecipient, Form()]
) -> Response:
    """Keep a place to post the digest to. The daemon then posts its first one."""
    guide = guide_for(RecipientSettings(service=new.service, to=new.to.strip()))
    secret, variable = new.given(guide.secret, guide.needs_secret)
    options = new.model_dump(exclude={"service", *SecretForm.model_fields})
    added = recipients.add_recipient(
        site.reopened(),
        new.service,
        new.name.strip(),
        secret=secret,
        secret_env=variable,
        **options,
    )
    if added.gets:
        every = counted(len(added.gets + added.withheld), "conversation")
        outlook = (
            f"It gets {len(added.gets):,} of {every}. "
            "Its first digest goes out within a couple of minutes."
        )
    elif added.withheld:
        outlook = "It gets nothing until you allow it a conversation, under “Who sees what”."
    else:
        outlook = "There is no chat to post yet."
    return go_back(request, Notice(f"Added. {outlook}"), _HOME)


@router.post("/secret", status_code=303)
def replace_secret(
    request: Request, site: ThisSite, form: Annotated[SecretForm, Form()]
) -> Response:
    """Give a recipient another secret. It goes on from its last delivery."""
    workspace = site.reopened()
    recipients.check_name(workspace, form.name)
    given = form.given(guide_for(workspace.settings.recipients[form.name]).secret)
    recipients.replace_secret(workspace, form.name, *given)
    return go_back(request, Notice("Replaced. A test post shows whether it works."), _HOME)


@router.post("/post", status_code=303)
def post_now(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Post all that a recipient has not had, whatever its weekday or its next retry."""
    report = posting.post_now(site.reopened(), name)
    return go_back(request, Notice(report.describe(), is_bad=bool(report.error)), _HOME)


@router.post("/test", status_code=303)
def post_a_test(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Send a short post with no chat in it."""
    try:
        said = recipients.send_test(site.workspace, name)
    except StacksError as error:
        return go_back(request, Notice(f"The test post failed: {error}", is_bad=True), _HOME)
    return go_back(request, Notice(said), _HOME)


@router.post("/remove", status_code=303)
def remove_recipient(request: Request, site: ThisSite, name: Annotated[Text, Form()]) -> Response:
    """Stop posting there, and delete its secret if that was pasted."""
    recipients.remove_recipient(site.reopened(), name)
    return go_back(request, Notice("Removed."), _HOME)
