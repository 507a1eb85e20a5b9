"""`stacks digest`, and the digest that ends a run."""

import os
import shutil
import sys
from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption
from stack_pipeline.cli.output import say, say_json

if TYPE_CHECKING:
    from stack_pipeline.services.digest import Digest
    from stack_pipeline.store.workspace import Workspace


class DigestFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"


def digest_command(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="today, yesterday, a span such as 7d, a date, or last (what you have not read "
            "yet, which it then marks as read). Default: the latest days that have messages.",
        ),
    ] = None,
    reader: Annotated[
        str | None,
        typer.Option(
            "--for",
            metavar="NAME",
            help="Put this person's actions, unanswered questions and mentions first.",
        ),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Topics to show in full. Default: 6.")
    ] = None,
    form: Annotated[
        DigestFormat, typer.Option("--format", help="How to write it.")
    ] = DigestFormat.TEXT,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show what happened: the most important topics, with cited decisions and open questions."""
    from stack_pipeline.services.digest import build_digest, formats, mark_read
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    digest = build_digest(opened, since, reader, limit=limit)
    if as_json:
        say_json(formats.as_json(digest))
    elif form is DigestFormat.TEXT:
        _print_text(digest)
    else:
        say(formats.as_html(digest) if form is DigestFormat.HTML else formats.as_markdown(digest))
    if since and since.strip().lower() == "last" and digest.until:
        mark_read(opened, digest.arrival)


def print_digest(workspace: "Workspace", since: date | None) -> None:
    from stack_pipeline.services.digest import digest_after_run

    _print_text(digest_after_run(workspace, since))


def _print_text(digest: "Digest") -> None:
    """Not through `say`, which would blank the colours. The wording has blanked chat's codes."""
    from stack_pipeline.services.digest.terminal import as_text

    width = max(40, min(120, shutil.get_terminal_size((110, 24)).columns))
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    print(as_text(digest, width, colour=sys.stdout.isatty() and not is_plain))
