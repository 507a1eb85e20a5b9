"""Fills templates, and gives them their words for days, times and amounts."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import cache
from pathlib import Path
from urllib.parse import urlencode
from zoneinfo import available_timezones

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from stack_pipeline.core.errors import INTERRUPTED
from stack_pipeline.core.formatting import counted, dollars, duration
from stack_pipeline.core.records import Message, Point
from stack_pipeline.services.digest.quoting import excerpt, prompting_message
from stack_pipeline.services.digest.wording import asked, asked_label, left_out, line, said
from stack_pipeline.text.markup import as_plain
from stack_pipeline.web import limits
from stack_pipeline.web.drawing import markup
from stack_pipeline.web.site import site_of
from stack_pipeline.web.visit.reader import reader_of
from stack_pipeline.web.visit.returning import NOTICE_COOKIE, Notice
from stack_pipeline.web.wording import for_a_browser


def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """Call it outside a database block, as the Analyze button may need one of its own."""
    site = site_of(request)
    shared = {"site": site, "settings": site.workspace.settings, "backlog": site.backlog()}
    notice = site.kept.take(request.cookies.get(NOTICE_COOKIE, ""), Notice)
    visit = {"reader": reader_of(request), "notice": notice}
    return render_plain(request, template, status, **shared, **visit, **values)


def render_plain(request: Request, template: str, status: int, /, **values: object) -> HTMLResponse:
    """Without a look at the workspace, which may be closed to this visitor, or broken."""
    page = _templates.get_template(template).render(request=request, status=status, **values)
    return HTMLResponse(page.encode(errors="replace"), status)


def link(path: str, anchor: str = "", /, **query: object) -> str:
    """Empty values and the first page are left out."""
    given = {name: value for name, value in query.items() if value and (name, value) != ("page", 1)}
    return path + f"?{urlencode(given, doseq=True)}" * bool(given) + (anchor and f"#{anchor}")


def see(path: str, anchor: str = "", /, **query: object) -> RedirectResponse:
    return RedirectResponse(link(path, anchor, **query), 303)


@pass_context
def _this_page(context: Context, **changes: object) -> str:
    request: Request = context["request"]
    query = request.query_params
    kept = {name: list(filter(None, query.getlist(name))) for name in query}
    return link("", **(kept | {"upload": None} | changes)) or request.url.path


@cache
def _zones() -> list[str]:
    return ["UTC", *sorted(z for z in available_timezones() if "/" in z and z[:4] != "Etc/")]


@pass_context
def _local(context: Context, moment: datetime) -> datetime:
    return moment.astimezone(context["settings"].zone)


@pass_context
def _clock(context: Context, moment: datetime) -> str:
    return f"{_local(context, moment):%H:%M}"


@pass_context
def _day(context: Context, when: date, pattern: str = "%e %b %Y") -> str:
    day = _local(context, when) if isinstance(when, datetime) else when
    if pattern == "%e %b" and day.year != date.today().year:
        pattern += " %Y"
    return day.strftime(pattern.replace("%e", str(day.day)))


@pass_context
def _days(context: Context, start: date, end: date) -> str:
    """A span without what its ends share: 2 – 13 Mar 2026."""
    first, last = _day(context, start).split(), _day(context, end).split()
    if first == last:
        return " ".join(last)
    kept = 3 if first[2] != last[2] else 2 if first[1] != last[1] else 1
    return " ".join([*first[:kept], "–", *last])


def _raised(point: Point, cited: Mapping[int, Message]) -> str:
    """The words that a point responds to, if any."""
    message = prompting_message(point, cited)
    return line(as_plain(excerpt(message))) if message else ""


def _names(names: Sequence[str], most: int = 3) -> str:
    shown = ", ".join(line(name, 40) for name in names[:most])
    return f"{shown} +{len(names) - most}" if len(names) > most else shown


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    link=link,
    this_page=_this_page,
    days=_days,
    limits=limits,
    zones=_zones,
    INTERRUPTED=INTERRUPTED,
)
_templates.filters.update(
    asked=asked,
    asked_label=asked_label,
    chat=markup.message_html,
    cited=markup.cited_html,
    clock=_clock,
    counted=counted,
    day=_day,
    dollars=dollars,
    duration=duration,
    for_a_browser=for_a_browser,
    left_out=left_out,
    line=line,
    looked_up=lambda keys, found: [found[key] for key in keys if key in found],
    marked=markup.marked_html,
    names=_names,
    quoted=markup.line_html,
    raised=_raised,
    said=said,
    web_address=markup.web_address,
)
