"""Renders templates, and defines their filters for days, times, amounts and error messages."""

import re
from collections.abc import Mapping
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
from stack_pipeline.services.digest.newsletter import footer, reading_order
from stack_pipeline.services.digest.quoting import opening_excerpt, prompting_message
from stack_pipeline.services.digest.wording import (
    asked,
    format_names,
    line,
    passage,
    said,
)
from stack_pipeline.text.markup import as_plain
from stack_pipeline.web import limits
from stack_pipeline.web.drawing import markup
from stack_pipeline.web.site import site_of
from stack_pipeline.web.visit.reader import reader_of
from stack_pipeline.web.visit.redirects import NOTICE_COOKIE, Notice
from stack_pipeline.web.visit.scope import calendar_periods

_ASIDE = re.compile(r" \([^()]*`(?:stacks |--)[^()]*\)")
_CLAUSE_BREAK = re.compile(r"(; |, or |, and |: (?=[a-z])|(?<=\.) )")
_COMMAND = re.compile(r"`stacks |`--|\b(?:add|with) --")
_OPTION_LABELS = {
    "give --name, or --replace it": "give this one another name, under “More options”",
    "--max-cost": "cap",
    "--url": "“Server”",
    "--token-env": "“Variable”",
    "--secret-env": "“Variable”",
    "--to": "“To”",
    "--sender": "“From”",
    "--name": "“Name”",
    "--email and --realm": "e-mail addresses",
    "--email": "“E-mail address”",
    **{f"`stacks {name}` lists": "“Lists” has" for name in ("decisions", "actions", "questions")},
    "removed by `stacks forget`": "its cause was removed when something was forgotten",
}


def reword_for_browser(text: str) -> str:
    """Reword a message that was written for the terminal.

    Options get the labels of their form fields, and clauses about a command are dropped.
    """
    for option, name in _OPTION_LABELS.items():
        text = re.sub(rf"{re.escape(option)}(?![\w-])", name, text)
    parts = ["", *_CLAUSE_BREAK.split(_ASIDE.sub("", text))]
    clauses = zip(parts[::2], parts[1::2], strict=True)
    kept = "".join(
        separator + clause for separator, clause in clauses if not _COMMAND.search(clause)
    )
    kept = kept.lstrip(";:, ") + "." * (text.endswith(".") and kept[-1:] not in ("", "."))
    is_a_word = re.match(r"[a-z]+ ", kept)  # and not the name of a file
    return kept[0].upper() + kept[1:] if is_a_word else kept


def render(request: Request, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    """Render a page. Call it outside a database block, as it opens the database itself."""
    site = site_of(request)
    shared = {"site": site, "settings": site.workspace.settings, "backlog": site.backlog()}
    notice = site.flash.pop(request.cookies.get(NOTICE_COOKIE, ""), Notice)
    visit = {"reader": reader_of(request), "notice": notice}
    return render_plain(request, template, status, **shared, **visit, **values)


def render_plain(request: Request, template: str, status: int, /, **values: object) -> HTMLResponse:
    """Render a page without reading the workspace, which may be broken or closed to the visitor."""
    page = _templates.get_template(template).render(request=request, status=status, **values)
    return HTMLResponse(page.encode(errors="replace"), status)


def link(path: str, anchor: str = "", /, **query: object) -> str:
    """Return an address with this query, without empty values or `page=1`."""
    given = {name: value for name, value in query.items() if value and (name, value) != ("page", 1)}
    return path + f"?{urlencode(given, doseq=True)}" * bool(given) + (anchor and f"#{anchor}")


def redirect(path: str, anchor: str = "", /, **query: object) -> RedirectResponse:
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
    """Format a span of days without what its ends share: 2 – 13 Mar 2026."""
    first, last = _day(context, start).split(), _day(context, end).split()
    if first == last:
        return " ".join(last)
    kept = 3 if first[2] != last[2] else 2 if first[1] != last[1] else 1
    return " ".join([*first[:kept], "–", *last])


def _raised_text(point: Point, cited: Mapping[int, Message]) -> str:
    """Return the text that a point responds to, if any."""
    message = prompting_message(point, cited)
    return line(as_plain(opening_excerpt(message))) if message else ""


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
    calendar_periods=calendar_periods,
    this_page=_this_page,
    days=_days,
    limits=limits,
    zones=_zones,
    INTERRUPTED=INTERRUPTED,
)
_templates.filters.update(
    asked=asked,
    chat=markup.message_html,
    cited=markup.cited_html,
    clock=_clock,
    counted=counted,
    day=_day,
    dollars=dollars,
    duration=duration,
    reword_for_browser=reword_for_browser,
    left_out=footer,
    passage=passage,
    reading_order=reading_order,
    line=line,
    looked_up=lambda keys, found: [found[key] for key in keys if key in found],
    marked=markup.marked_html,
    names=lambda names, most=3: format_names(names, most),
    quoted=markup.line_html,
    raised=_raised_text,
    said=said,
    web_address=markup.web_address,
)
