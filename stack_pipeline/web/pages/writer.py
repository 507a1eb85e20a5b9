"""Chooses the writer in two steps: what it would be sent and cost, and then a trial request."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel, Field, SecretStr

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.llm.consent import sending_notice
from stack_pipeline.services import writer
from stack_pipeline.services.status import preview
from stack_pipeline.web.fields import ContextTokens, Day, Text
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import OWNER_ONLY, Site, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

router = APIRouter(prefix="/settings/writer", dependencies=OWNER_ONLY)


class _WriterForm(BaseModel):
    provider: writer.ProviderName
    model: Text = ""
    base_url: Text = ""
    since: Day = None
    context_tokens: ContextTokens = None
    language: Text = ""
    key: Text = Field(default="", repr=False)
    # Between the steps a pasted key waits in the server's memory, and the page has only this.
    key_ticket: Text = ""

    def choice(self, site: Site) -> writer.Choice:
        key = self.key.strip()
        if self.key_ticket:
            if not (kept := site.flash.get(self.key_ticket, SecretStr)):
                raise InputError("that page has expired, so paste the API key again")
            key = kept.get_secret_value()
        model, url, language = (one.strip() for one in (self.model, self.base_url, self.language))
        return writer.Choice(
            self.provider, model, url, self.since, self.context_tokens, language, key=key
        )


@router.post("/preview")
def preview_writer(
    request: Request, site: ThisSite, form: Annotated[_WriterForm, Form()]
) -> Response:
    """Show the server's models, and what the choice would send and cost. Nothing is stored."""
    if form.provider == "none":
        return set_writer(request, site, form)
    workspace, choice = site.reopened(), form.choice(site)
    try:
        models = list(writer.choose(workspace, choice))
    except StacksError as error:  # The user can fix it in the form, so it is bad input.
        raise InputError(str(error)) from None
    is_chosen = not workspace.settings.writer.lacks_model
    return render(
        request,
        "writer.html",
        form=form,
        key_ticket=site.flash.put(SecretStr(choice.key)) if choice.key else "",
        chosen=workspace.settings.writer,
        models=models,
        what_is_sent=sending_notice(workspace.settings),
        cost=writer.describe_cost(workspace) if is_chosen else "",
        expected=preview(workspace) if is_chosen else None,
    )


@router.post("", status_code=303)
def set_writer(request: Request, site: ThisSite, form: Annotated[_WriterForm, Form()]) -> Response:
    """Try the writer, and store it if it answers."""
    workspace, choice = site.reopened(), form.choice(site)
    if choice.provider == "none":
        report = writer.remove(workspace)
    else:
        try:
            report = writer.try_and_save(workspace, writer.choose(workspace, choice))
        except StacksError as error:
            raise InputError(str(error)) from None
    response = go_back(request, Notice(report))
    response.headers["location"] = "/settings#writer"  # The referring page was a form's answer.
    return response


@router.post("/remove-key", status_code=303)
def remove_key(request: Request, site: ThisSite) -> Response:
    """Delete the API key that was pasted."""
    writer.remove_key(site.reopened())
    return go_back(request, Notice("The key is removed."), "/settings")
