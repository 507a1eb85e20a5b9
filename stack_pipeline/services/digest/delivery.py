"""Writes a day's digest into the workspace, and posts it to the user's webhook."""

import html
import json
import re
from collections.abc import Iterator
from datetime import date
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.files import replace_text
from stack_pipeline.core.settings.summaries import DigestSettings
from stack_pipeline.core.text import counted
from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.building import digest_of_day
from stack_pipeline.services.digest.formats import as_html, as_markdown, escape_markdown
from stack_pipeline.services.digest.records import Digest, DigestStack
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.store.queries.digest import finished_days
from stack_pipeline.store.workspace import Workspace

_LONGEST_POST = 1900  # UTF-16 units; Discord refuses more than 2,000
_SUPPRESS_EMBEDS = 4
_MOST_DAYS = 7  # caught up on at once
_DAY = re.compile(r"\d{4}-[01]\d-[0-3]\d")


def deliver_digest(workspace: Workspace, today: date) -> list[Path]:
    """Write and post the finished days since the last digest, or the latest if there is none."""
    names = (path.stem for path in workspace.digests.glob("*.html"))
    last = max(map(date.fromisoformat, filter(_DAY.fullmatch, names)), default=None)
    with workspace.database.read() as connection:
        days = finished_days(connection, last or date.min, today, _MOST_DAYS if last else 1)
    digests = [digest_of_day(workspace, day) for day in days]
    if workspace.settings.has_writer:
        digests = [written_digest(workspace, digest) for digest in digests]
    written = [path for digest in digests for path in _write(digest, workspace.digests)]
    for digest in digests:
        if workspace.settings.digest.webhook_url and digest.lines:
            _post(webhook_body(digest), workspace.settings.digest)
    return written


def _write(digest: Digest, folder: Path) -> Iterator[Path]:
    for suffix, render in ((".md", as_markdown), (".html", as_html)):
        path = folder / f"{digest.last_day}{suffix}"
        replace_text(path, render(digest) + "\n")
        yield path


def webhook_body(digest: Digest) -> dict[str, object]:
    """Slack reads `text` and Discord reads `content`. Neither pings anyone nor unfurls a link."""
    for count in range(len(digest.main), -1, -1):
        # Some services ping on a plain "@all", so a space of no width follows each "@".
        lines = [line.replace("@", "@\u200b") for line in _post_lines(digest, count)]
        content = "\n".join(map(escape_markdown, lines))
        if len(content.encode("utf-16-le")) <= 2 * _LONGEST_POST:
            break
    return {
        "text": html.escape("\n".join(lines), quote=False),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "content": content,
        "allowed_mentions": {"parse": []},
        "flags": _SUPPRESS_EMBEDS,
    }


def _post_lines(digest: Digest, count: int) -> list[str]:
    lines = [wording.heading(digest), wording.overview(digest)]
    for topic in digest.main[:count]:
        lines += ["", wording.line(topic.title), *_main_point(topic, digest)]
    if more := digest.stack_count - count:
        lines += ["", f"Not shown: {counted(more, 'stack')}."]
    return lines


def _main_point(topic: DigestStack, digest: Digest) -> list[str]:
    current = [point for point in topic.points if point.status == "current"]
    decisions = [point for point in current if point.kind == "decision"]
    return [
        f"• {wording.label(point) or ('Summary' if digest.written_by else 'Said')}: "
        f"{wording.said(point, 130)}"
        f" — {wording.sources(point, digest)[0][0]}"
        for point in decisions[-1:] or current[:1]
    ]


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST turns into a GET, and would look like a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _post(body: dict[str, object], settings: DigestSettings) -> None:
    """The address is a secret, so errors name only its host and chain no other error."""
    host = _host(settings.webhook_url)
    headers = {"Content-Type": "application/json", "User-Agent": "stacks"}
    try:
        request = Request(settings.webhook_url, json.dumps(body).encode(), headers)
        build_opener(_NoRedirects).open(request, timeout=settings.webhook_timeout_seconds).close()
    except HTTPError as error:
        error.close()
        cause = f"it answered with status {error.code}"
    except (OSError, HTTPException, ValueError) as error:
        reason = error.reason if isinstance(error, URLError) else error
        if isinstance(reason, TimeoutError):
            cause = f"no answer in {settings.webhook_timeout_seconds:g} s"
        else:
            cause = getattr(reason, "strerror", None) or "the request could not be made"
    else:
        return
    raise StacksError(f"the digest was written, but not posted to {host}: {cause}")


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc:
            return parts.hostname
    except ValueError:
        pass
    raise InputError(
        "the digest was written, but not posted: digest.webhook_url must be an http(s) address "
        "with no user name in it"
    )
