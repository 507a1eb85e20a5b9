"""Writes each finished day's digest into the workspace, as Markdown and HTML."""

from datetime import date
from pathlib import Path

from stack_pipeline.core.files import replace_text
from stack_pipeline.services.digest.building import digest_of_day
from stack_pipeline.services.digest.formats import as_html, as_markdown
from stack_pipeline.services.digest.written import written_digest
from stack_pipeline.store.delivery.news import first_waiting_day, has_other_zone
from stack_pipeline.store.own_files import last_digest_day
from stack_pipeline.store.queries.digest import finished_days
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_MAX_DAYS = 7  # written in one call


def write_digests(workspace: Workspace, today: date) -> list[Path]:
    """Write the days since the last file, or the latest day if there is none. Return the paths.

    A file is written once, so this stops before the first day that waits to be analysed.
    """
    workspace = seen_by(workspace, "digests")
    last, written = last_digest_day(workspace, before=today), []
    with workspace.database.read() as connection:
        if has_other_zone(connection, workspace.settings.zone):
            return []
        before = min(today, first_waiting_day(connection, last or date.min) or today)
        days = finished_days(connection, last or date.min, before, _MAX_DAYS if last else 1)
    for day in days:
        digest = digest_of_day(workspace, day)
        if workspace.settings.has_writer:
            digest = written_digest(workspace, digest)
        for suffix, render in ((".md", as_markdown), (".html", as_html)):
            written.append(workspace.digests / f"{day}{suffix}")
            replace_text(written[-1], render(digest) + "\n")
    return written
