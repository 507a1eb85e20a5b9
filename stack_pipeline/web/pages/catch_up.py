"""The home page: an inbox of what happened, in any period and channels."""

from datetime import date, timedelta
from functools import partial

from fastapi import APIRouter, Request, Response

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import dollars
from stack_pipeline.services.digest import Digest, build_digest
from stack_pipeline.services.digest.building import MOST_STACKS
from stack_pipeline.services.digest.period import UNREAD
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.services.sharing import withheld_note
from stack_pipeline.store.archive.arrivals import read_mark
from stack_pipeline.store.queries.activity import analysed_span, stack_messages_per_day
from stack_pipeline.store.queries.channels import channel_names
from stack_pipeline.store.readers import markings
from stack_pipeline.store.readers.choices import get_choices
from stack_pipeline.store.readers.feedback import PointFeedback
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.web.drawing.charts import Axis
from stack_pipeline.web.failures import status_of
from stack_pipeline.web.fields import Offset, Text
from stack_pipeline.web.intake import UploadResult
from stack_pipeline.web.rendering import render
from stack_pipeline.web.site import ThisSite
from stack_pipeline.web.visit.reader import Reader, ThisReader
from stack_pipeline.web.visit.redirects import Notice, go_back
from stack_pipeline.web.visit.scope import PageScope, ThisScope, recent_periods

router = APIRouter()

_SPARKLINE_DAYS = 14


@router.get("/")
def catch_up_page(
    request: Request,
    site: ThisSite,
    reader: ThisReader,
    scope: ThisScope,
    more: bool = False,
    quoted: bool = False,
    unusable: Offset = 0,
    upload: Text = "",
) -> Response:
    """Show the digest of what is unread or of a period, or a welcome if the archive is empty."""
    workspace = site.workspace
    arrived = {"received": site.flash.get(upload, UploadResult), "unusable": unusable}
    with workspace.database.read() as connection:
        span = analysed_span(connection)
    if span is None:
        withheld = "" if site.is_owner else withheld_note(site.full_workspace, "guests")
        return render(request, "welcome.html", withheld=withheld, **arrived)
    try:
        (digest, unclear_name), problem = _digest_for_reader(workspace, reader, scope, more), None
    except InputError as error:
        digest, unclear_name, problem = Digest(workspace.settings.timezone), "", error
    if workspace.settings.llm_writes and not quoted:
        digest = written_digest(workspace, digest, stored_only=True)
    is_unread = _since(scope) == UNREAD
    last = digest.last_day or span[1]
    axis = Axis(min(digest.first_day or date.max, last - timedelta(_SPARKLINE_DAYS - 1)), last)
    with workspace.database.read() as connection:
        stacks = [stack.stack_id for stack in digest.entries]
        activity = stack_messages_per_day(connection, stacks, axis.first, axis.last)
        own = {
            "through": markings.unread(connection, reader.key).through,
            "marking": markings.latest_marking(connection, reader.key),
            "choices": get_choices(connection, reader.key),
            "ticks": PointFeedback(connection),
            "channels": channel_names(connection),
        }
        is_by_mark = is_unread and read_mark(connection, reader.key) is not None
    return render(
        request,
        "catch_up.html",
        status_of(problem) if problem else 200,
        digest=digest,
        problem=str(problem or ""),
        scope=scope,
        is_unread=is_unread,
        quoted=quoted,
        # Links and forms cover the days that are shown, however those came about.
        covered=scope.query(since=UNREAD if is_by_mark else digest.first_day),
        periods={"Unread": "", **recent_periods(span[1]), "All": str(span[0])},
        last_day=span[1],
        more=more,
        activity={stack: axis.coarse().bars(counts) for stack, counts in activity.items()},
        unclear_name=unclear_name,
        **own,
        **arrived,
    )


@router.post("/written", status_code=303)
def write_digest(
    request: Request, site: ThisSite, reader: ThisReader, scope: ThisScope, more: bool = False
) -> Response:
    """Send the period to the writer. Its replies are stored, and the page then shows them."""
    digest = written_digest(
        site.workspace, _digest_for_reader(site.workspace, reader, scope, more)[0]
    )
    outcome = digest.warning or ("Written." if digest.written_by else "There was nothing to tell.")
    cost = f" It cost {dollars(digest.cost_usd)}." if digest.cost_usd else ""
    return go_back(request, Notice(outcome + cost, is_bad=bool(digest.warning)))


def _since(scope: PageScope) -> str:
    """Return the period's start. With only an end given, it is the start of the archive."""
    return scope.since or (str(date.min) if scope.until else UNREAD)


def _digest_for_reader(
    workspace: Workspace, reader: Reader, scope: PageScope, more: bool
) -> tuple[Digest, str]:
    """Return the digest, and an error message if the reader's name matches several people."""
    build = partial(
        build_digest,
        workspace,
        _since(scope),
        until=scope.until or None,
        conversations=scope.channels,
        limit=min(5 * workspace.settings.digest.topics, MOST_STACKS) if more else None,
        mark_of=reader.key,
    )
    try:
        return build(reader.name or None), ""
    except InputError as error:
        return build(), str(error)  # It raises again, unless the name was the cause.
