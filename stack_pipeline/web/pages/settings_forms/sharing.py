"""Allows audiences and recipients conversations that are not public, and revokes that."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.services import sharing
from stack_pipeline.web.fields import ChannelId, Text
from stack_pipeline.web.site import OWNER_ONLY, ThisSite
from stack_pipeline.web.visit.redirects import Notice, go_back

_HOME = "/settings"

router = APIRouter(prefix="/sharing", dependencies=OWNER_ONLY)


@router.post("/allow", status_code=303)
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


@router.post("/revoke", status_code=303)
def revoke_sharing(request: Request, site: ThisSite, who: Annotated[Text, Form()]) -> Response:
    """Take back all that it was allowed."""
    sharing.revoke(site.reopened(), who, (), everything=True)
    return go_back(request, Notice("Revoked."), _HOME)
