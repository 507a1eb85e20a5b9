"""`stacks digest`, and the digest that ends a run."""

import os
import shutil
import sys
from datetime import date
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from stack_pipeline.cli import recipients
from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import dollars

if TYPE_CHECKING:
    from stack_pipeline.services.digest import Digest
    from stack_pipeline.store.workspace import Workspace


class DigestFormat(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    HTML = "html"


UntilOption = Annotated[
    str | None, typer.Option(metavar="WHEN", help="The last day to cover. Default: the latest.")
]
DuringOption = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN", help="Both ends at once: last-week, last-month, 2026-03 or one day."
    ),
]
ConversationOption = Annotated[
    list[str] | None,
    typer.Option("--conversation", metavar="NAME", help="Only this one. Repeat it for several."),
]


def digest_command(
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="today, yesterday, a span such as 7d, a date, or last (what you have not read "
            "yet, which it then marks as read). Default: the latest days that have messages.",
        ),
    ] = None,
    until: UntilOption = None,
    during: DuringOption = None,
    conversations: ConversationOption = None,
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
    lines: Annotated[
        int | None,
        typer.Option(metavar="N", help="Lines at most. Default: 18 for a day, up to 30."),
    ] = None,
    written: Annotated[
        bool, typer.Option("--written", help="Have the workspace's language model write it.")
    ] = False,
    language: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write it in this. Default: writer.language.")
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Stop before writing it costs more.")
    ] = None,
    removed: Annotated[
        bool, typer.Option("--removed", help="List what the check took out of a written digest.")
    ] = False,
    post: Annotated[
        bool,
        typer.Option("--post", help="Deliver to each recipient what no earlier post has covered."),
    ] = False,
    form: Annotated[
        DigestFormat, typer.Option("--format", help="How to write it.")
    ] = DigestFormat.TEXT,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show what happened: announcements, and how the main topics began and ended, all cited."""
    from stack_pipeline.services.digest import build_digest, formats, mark_read
    from stack_pipeline.services.digest.period import is_unread

    opened = open_workspace(workspace)
    if post:
        asked = (since, until, during, conversations, reader, limit, lines, language, max_cost)
        if any(one is not None for one in asked) or form is not DigestFormat.TEXT:
            raise InputError(
                "--post sends each recipient what it has not had yet, so it takes no period, "
                "filter or format; `stacks recipients add` sets those"
            )
        if written and not opened.settings.has_writer:
            raise InputError("posts are written only by a writer, which `stacks writer` sets")
        recipients.post(opened, as_json)
        return
    since, until = period_bounds(since, until, during)
    digest = build_digest(
        opened,
        since,
        reader,
        until=until,
        conversations=conversations or (),
        limit=limit,
        lines=lines,
    )
    if written:
        digest = _write_with_model(opened, digest, language, max_cost)
    elif (language, max_cost, removed) != (None, None, False):
        raise InputError("--language, --max-cost and --removed go with --written")
    if as_json:
        say_json(formats.as_json(digest))
    elif form is DigestFormat.TEXT:
        _print_text(digest)
    else:
        say(formats.as_html(digest) if form is DigestFormat.HTML else formats.as_markdown(digest))
    for one in digest.removed if removed else ():
        warn(f"Removed: {one}")
    if is_unread(since) and digest.until:
        mark_read(opened, digest.arrival, digest.mark_of)


def period_bounds(
    since: str | None, until: str | None, during: str | None
) -> tuple[str | None, str | None]:
    if during is not None and (since, until) != (None, None):
        raise InputError("--during sets both ends of the period, so leave out --since and --until")
    return (since, until) if during is None else (during, during)


def terminal_style() -> tuple[int, bool]:
    """Return the width to wrap to, and whether to use colour."""
    width = max(40, min(120, shutil.get_terminal_size((110, 24)).columns))
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return width, sys.stdout.isatty() and not is_plain


def print_digest(workspace: "Workspace", since: date | None, max_cost: float | None) -> None:
    """Print the digest that ends a run. A writer writes it, of the days from its own start on."""
    from stack_pipeline.services.digest import digest_after_run

    start, digest = workspace.settings.writer_start, digest_after_run(workspace, since)
    if start is None:
        _print_text(digest)
    elif digest.first_day and digest.last_day and digest.last_day >= start:
        if digest.first_day < start:
            digest = digest_after_run(workspace, start)
        _print_text(_write_with_model(workspace, digest, None, max_cost))
    else:
        from stack_pipeline.services.writer import idle_note

        _print_text(digest)
        warn(f"\n{idle_note(workspace)}")


def _write_with_model(
    workspace: "Workspace", digest: "Digest", language: str | None, max_cost: float | None
) -> "Digest":
    from stack_pipeline.services.digest.written import written_digest

    digest = written_digest(workspace, digest, language, max_cost=max_cost)
    if digest.warning:
        warn(digest.warning)
    if digest.cost_usd:
        warn(f"Writing it cost {dollars(digest.cost_usd)}.")
    return digest


def _print_text(digest: "Digest") -> None:
    """Print directly, as `say` would remove the colours. `as_text` has cleaned the chat text."""
    from stack_pipeline.services.digest.terminal import as_text

    print(as_text(digest, *terminal_style()))
