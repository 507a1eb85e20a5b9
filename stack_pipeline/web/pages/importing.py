"""Add chat, and see what could not be read."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from stack_pipeline.core.errors import AmbiguousDatesError, BusyError, InputError
from stack_pipeline.store.archive import set_aside
from stack_pipeline.web import intake, limits
from stack_pipeline.web.drawing.paging import Paging
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import DateOrder, PageNumber, Text
from stack_pipeline.web.intake import PendingUpload, UploadResult
from stack_pipeline.web.rendering import redirect, render
from stack_pipeline.web.site import OWNER_ONLY, Site, ThisSite

router = APIRouter()

_PAGE_ITEMS = 50


@router.get("/import")
def import_page(request: Request, site: ThisSite, upload: Text = "") -> Response:
    """Show the upload form with an upload's result, or ask for an upload's date order."""
    if pending := site.flash.get(upload, PendingUpload):
        return render(request, "date_order.html", pending=pending, upload=upload)
    received = site.flash.get(upload, UploadResult)
    return render(request, "import.html", problem="", received=received, timezone="")


@router.post("/import", max_body_size=limits.UPLOAD_BYTES, status_code=303)
def import_and_analyse(
    request: Request,
    site: ThisSite,
    files: list[UploadFile],
    timezone: Annotated[Text, Form()] = "",
    date_order: Annotated[DateOrder, Form()] = "",
) -> Response:
    """Import exports, and start on what is new in them."""
    return _import_upload(request, site, files, timezone.strip(), date_order)


@router.post("/import/dates", status_code=303)
def import_held(
    request: Request,
    site: ThisSite,
    upload: Annotated[Text, Form()],
    date_order: Annotated[DateOrder, Form()],
) -> Response:
    """Go on with an upload whose dates could be read in two ways."""
    if (pending := site.flash.pop(upload, PendingUpload)) is None:
        raise InputError("that upload is no longer here; choose the file again")
    return _import_upload(request, site, pending.files, pending.timezone, date_order)


@router.get("/import/set-aside", dependencies=OWNER_ONLY)
def set_aside_page(request: Request, site: ThisSite, page: PageNumber = 1) -> Response:
    """List the records that imports could not use, with the reasons. They may be private."""
    with site.workspace.database.read() as connection:
        paging = Paging(page, _PAGE_ITEMS, set_aside.count(connection))
        records = set_aside.list_records(connection, paging.size, paging.offset)
    return render(request, "set_aside.html", records=records, paging=paging)


def _import_upload(
    request: Request, site: Site, files: list[UploadFile], timezone: str, date_order: str
) -> Response:
    site.check_zone(timezone)
    try:
        report = intake.import_or_queue_files(site.reopened(), files, timezone, date_order)
    except (InputError, BusyError) as error:
        if isinstance(error, AmbiguousDatesError) and not date_order:
            return redirect("/import", upload=site.flash.put(PendingUpload(files, timezone, error)))
        shown = {"problem": str(error), "received": None, "timezone": timezone}
        return render(request, "import.html", status_of(error), **shown)
    upload = site.flash.put(UploadResult(report))
    if report is None or not site.backlog().days:
        return redirect("/import", upload=upload)
    if site.run_needs_confirmation():
        return redirect("/analysis/confirm", upload=upload)
    with suppress(BusyError):  # The messages are in, and the button offers them.
        site.launcher.start(site.full_workspace, "incremental")
    return redirect("/", upload=upload)
