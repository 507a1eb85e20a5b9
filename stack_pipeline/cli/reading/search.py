"""`stacks search`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.core.formatting import dollars
from stack_pipeline.text.cleaning import shorten

if TYPE_CHECKING:
    from stack_pipeline.core.records import Message
    from stack_pipeline.services.finding.citations import Footnote
    from stack_pipeline.services.finding.search import Hit
    from stack_pipeline.store.workspace import Workspace

_MATCHES_SHOWN = 3

PersonOption = Annotated[
    str | None, typer.Option("--person", metavar="NAME", help="Only what this person wrote.")
]
ConversationOption = Annotated[
    str | None, typer.Option("--conversation", metavar="NAME", help="Only this channel or chat.")
]
SinceOption = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="From this day on: a date, today, yesterday, or 7d."),
]
UntilOption = Annotated[str | None, typer.Option(metavar="WHEN", help="Up to and on this day.")]


def search_command(
    query: Annotated[
        list[str] | None,
        typer.Argument(help='Words, an identifier or a "quoted phrase". A filter can stand alone.'),
    ] = None,
    person: PersonOption = None,
    conversation: ConversationOption = None,
    since: SinceOption = None,
    until: UntilOption = None,
    limit: Annotated[int, typer.Option(metavar="N", help="Stacks to list, at most 100.")] = 10,
    page: Annotated[int, typer.Option(metavar="N", min=1, help="Which page of them.")] = 1,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Find stacks and messages, by words and by meaning."""
    from stack_pipeline.services.finding.filters import parse_filters
    from stack_pipeline.services.finding.search import hit_json, search

    opened = open_workspace(workspace)
    filters = parse_filters(opened.settings.zone, person, conversation, since, until)
    skipped = (page - 1) * max(limit, 0)
    found = search(opened, " ".join(query or ()), filters, limit, skipped)
    if not found.stack_count:
        warn_if_unanalysed(opened)
    tally = f"{found.tally}." if found.stack_count else "No match."
    if skipped + limit < found.stack_count:
        tally += f" For the next stacks, add `--page {page + 1}`."
    elif found.stack_count and not found.hits:
        tally += f" There is no page {page}."
    if as_json:
        say_json(list(map(hit_json, found.hits)))
        if found.note:
            warn(found.note)
        if len(found.hits) < found.stack_count:
            warn(tally)
    else:
        hits = ("\n".join(_hit_lines(hit, opened.settings.zone)) for hit in found.hits)
        say("\n\n".join(filter(None, [found.note, *hits, tally])))


def with_sources(
    text: str, citations: Sequence["Footnote"], zone: ZoneInfo, cost_usd: float = 0
) -> str:
    sources = "\n".join(
        f"[{one.number}] {_describe_source(one.message, zone)}"
        + (f", stack {one.stack_id}" if one.stack_id else "")
        + (f", {shorten(one.message.url, 2000)}" if one.message.url else "")
        for one in citations
    )
    cost = f"Cost: {dollars(cost_usd)}" if cost_usd else ""
    return "\n\n".join(filter(None, [text, sources, cost]))


def _hit_lines(hit: "Hit", zone: ZoneInfo) -> Iterator[str]:
    yield f"{hit.title}  ({hit.stack_id})"
    for message, text in list(zip(hit.messages, hit.excerpts, strict=True))[:_MATCHES_SHOWN]:
        yield f"  {_describe_source(message, zone)}\n    {text}"
    if hit.match_count > _MATCHES_SHOWN:
        yield f"  {hit.match_count - _MATCHES_SHOWN:,} more in `stacks show {hit.stack_id}`"


def _describe_source(message: "Message", zone: ZoneInfo) -> str:
    when = f"{message.created_at.astimezone(zone):%d %b %Y %H:%M}"
    who, where = shorten(message.author, 60), shorten(message.conversation_name, 60)
    return f"{who} in {where}, {when} [{shorten(message.id, 200)}]"


def warn_if_unanalysed(workspace: "Workspace") -> None:
    from stack_pipeline.store.queries.search import waiting_days

    with workspace.database.read() as connection:
        waiting, total = waiting_days(connection)
    if not total:
        warn("The archive is empty. Start with `stacks run PATH`.")
    elif waiting:
        warn(
            f"Not analysed yet: {waiting:,} of {total:,} days. `stacks run` makes them searchable."
        )
