"""Add chat, start a run, and see how runs went."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from stack_pipeline.core.errors import BusyError, InputError
from stack_pipeline.models.llm.consent import WHAT_IS_SENT
from stack_pipeline.services.status import preview
from stack_pipeline.store.results.runs import Mode
from stack_pipeline.web import intake, limits
from stack_pipeline.web.fields import DateOrder, Dollars, Text
from stack_pipeline.web.rendering import render, see
from stack_pipeline.web.site import Site, ThisSite

router = APIRouter()

_RUNS_SHOWN = 15


@router.get("/analysis")
def analysis_page(request: Request, site: ThisSite) -> Response:
    """What is waiting, and the latest runs."""
    return render(request, "analysis.html", runs=site.launcher.history(site.workspace, _RUNS_SHOWN))


@router.get("/analysis/confirm")
def confirm_page(request: Request, site: ThisSite, mode: Mode = "incremental") -> Response:
    """The cost and time of a run, before it starts."""
    expected = preview(site.workspace, full=mode == "full")
    return render(request, "confirm.html", mode=mode, expected=expected, what_is_sent=WHAT_IS_SENT)


@router.post("/analysis", status_code=303)
def start_analysis(
    site: ThisSite,
    mode: Annotated[Mode, Form()] = "incremental",
    confirmed: Annotated[bool, Form()] = False,
    max_cost: Annotated[Dollars, Form()] = None,
) -> Response:
    """A run that costs money or replaces results goes to its confirmation first."""
    if not confirmed and (mode == "full" or _needs_confirming(site)):
        return see("/analysis/confirm", mode=mode)
    try:
        site.launcher.start(site.workspace, mode, max_cost)
    except BusyError:
        if not site.backlog().is_running:  # Else it was a second click, and all is well.
            raise
    return see("/")


@router.get("/import")
def import_page(request: Request) -> Response:
    """The form for an export."""
    return render(request, "import.html", problem="", report=None)


@router.post("/import", max_body_size=limits.UPLOAD_BYTES)
def import_and_analyse(
    request: Request,
    site: ThisSite,
    files: list[UploadFile],
    timezone: Annotated[Text, Form()] = "",
    date_order: Annotated[DateOrder, Form()] = "",
) -> Response:
    """Import exports, and start on what is new in them."""
    try:
        report = intake.take_files(site.reopened(), files, timezone.strip(), date_order)
    except InputError as error:
        return render(request, "import.html", 422, problem=str(error), report=None)
    if report is None:
        return see("/analysis")
    if not site.backlog().days:
        return render(request, "import.html", problem="", report=report)
    if _needs_confirming(site):
        return see("/analysis/confirm")
    with suppress(BusyError):  # The messages are in, and the button offers them.
        site.launcher.start(site.workspace, "incremental")
    return see("/", unusable=report.set_aside)


def _needs_confirming(site: Site) -> bool:
    return site.workspace.settings.uses_llm or site.backlog().replaces_results
