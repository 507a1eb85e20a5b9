"""Start a run, and see how runs went."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from stack_pipeline.core.errors import BusyError
from stack_pipeline.llm.consent import sending_notice
from stack_pipeline.services.status import preview
from stack_pipeline.store.results.runs import Mode
from stack_pipeline.web.fields import Dollars, Text
from stack_pipeline.web.intake import UploadResult
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import ThisSite

router = APIRouter()

_RUNS_SHOWN = 15


@router.get("/analysis")
def analysis_page(request: Request, site: ThisSite) -> Response:
    """Show what waits to be analysed, and the latest runs."""
    return render(request, "analysis.html", runs=site.launcher.history(site.workspace, _RUNS_SHOWN))


@router.get("/analysis/confirm")
def confirm_page(
    request: Request, site: ThisSite, mode: Mode = "incremental", upload: Text = ""
) -> Response:
    """Show the cost and time of a run, before it starts."""
    expected = preview(site.full_workspace, full=mode == "full")
    return render(
        request,
        "confirm.html",
        mode=mode,
        expected=expected,
        what_is_sent=sending_notice(site.workspace.settings),
        received=site.flash.get(upload, UploadResult),
    )


@router.post("/analysis", status_code=303)
def start_analysis(
    site: ThisSite,
    mode: Annotated[Mode, Form()] = "incremental",
    confirmed: Annotated[bool, Form()] = False,
    max_cost: Annotated[Dollars, Form()] = None,
) -> Response:
    """Start a run. One that costs money or replaces results must be confirmed first."""
    if not confirmed and (mode == "full" or site.run_needs_confirmation()):
        return redirect("/analysis/confirm", mode=mode)
    try:
        site.launcher.start(site.full_workspace, mode, max_cost)
    except BusyError:
        if not site.backlog().is_running:  # Else it was a second click, and all is well.
            raise
    return redirect("/")
