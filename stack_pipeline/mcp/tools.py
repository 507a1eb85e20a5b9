"""The archive as read-only tools for an assistant. None of them writes, or calls a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from stack_pipeline.core.errors import StacksError, explain
from stack_pipeline.services.digest import build_digest, list_points
from stack_pipeline.services.digest.formats import as_json, listed_json
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.finding import search as searching
from stack_pipeline.services.finding.browsing import (
    ListedMessage,
    Page,
    list_channels,
    list_people,
    listed_message_json,
    read_messages,
)
from stack_pipeline.services.finding.filters import parse_filters
from stack_pipeline.services.sharing import withheld_note
from stack_pipeline.services.stack import cited_messages, stack_json
from stack_pipeline.store.queries.stacks import find_stack
from stack_pipeline.store.sharing import seen_by
from stack_pipeline.store.workspace import Workspace

_READ_ONLY = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
_LONGEST_MESSAGE = 4000
_LISTS: dict[str, tuple[ListKind, str]] = {
    "decisions": (
        "decision",
        "What was decided, the latest first. A superseded one no longer holds.",
    ),
    "actions": ("action", "Work that was taken on and is not reported done, the latest first."),
    "questions": ("open_question", "Questions that nobody has answered, the latest first."),
}

T = TypeVar("T")
Json = dict[str, Any]
Day = Annotated[
    str | None, Field(description="2026-03-02, 2026-03, today, last-week, or a span such as 7d")
]
Possible = Annotated[
    bool, Field(description="List the unsure ones instead. About half of them are no such thing.")
]
WithoutBots = Annotated[bool, Field(description="Leave out the posts of bots and of feeds.")]
Limit = Annotated[int, Field(ge=1, le=100)]
Offset = Annotated[int, Field(ge=0, le=10**9)]


def add_tools(server: MCPServer[Any], root: Path) -> None:
    @server.tool(annotations=_READ_ONLY)
    def search(
        query: str = "",
        person: str | None = None,
        conversation: str | None = None,
        since: Day = None,
        until: Day = None,
        without_bots: WithoutBots = False,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> Json:
        """Find stacks by words and meaning, best first; or by the filters alone, latest first."""
        with _open_view(root) as workspace:
            zone = workspace.settings.zone
            filters = parse_filters(zone, person, conversation, since, until, without_bots)
            found = searching.search(workspace, query, filters, limit, offset)
        return {
            "stacks": list(map(searching.hit_json, found.hits)),
            "total": found.stack_count,
            "next_offset": _next_offset(offset, limit, found.stack_count),
            "note": found.note,
        } | _withheld_field(root)

    @server.tool(annotations=_READ_ONLY)
    def digest(
        since: Day = None,
        until: Day = None,
        conversation: str | None = None,
        person: str | None = None,
        limit: Limit = 8,
    ) -> Json:
        """What happened in a period, or lately: the main topics, and what needs this person."""
        with _open_view(root) as workspace:
            where = [conversation] if conversation else []
            found = build_digest(
                workspace, since, person, until=until, conversations=where, limit=limit
            )
        return as_json(found) | _withheld_field(root)

    @server.tool(annotations=_READ_ONLY)
    def stack(
        id: str,
        since: Day = None,
        until: Day = None,
        without_bots: WithoutBots = False,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Json:
        """One stack, by its id or words of its title: its summary, and a page of its messages.

        The dates and without_bots choose among the messages. The summary is of the whole stack.
        """
        with _open_view(root) as workspace:
            with workspace.database.read() as connection:
                found = find_stack(connection, id)
                summary = stack_json(workspace, found, cited_messages(connection, [found]))
            filters = parse_filters(workspace.settings.zone, None, None, since, until, without_bots)
            page = read_messages(workspace, filters, found.id, limit, offset)
        return summary | _paged(root, "messages", page, _message_json, offset)

    @server.tool(annotations=_READ_ONLY)
    def messages(
        since: Day = None,
        until: Day = None,
        conversation: str | None = None,
        person: str | None = None,
        without_bots: WithoutBots = False,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Json:
        """The messages of a period, a channel or a person as written, the earliest first."""
        with _open_view(root) as workspace:
            zone = workspace.settings.zone
            filters = parse_filters(zone, person, conversation, since, until, without_bots)
            page = read_messages(workspace, filters, None, limit, offset)
        return _paged(root, "messages", page, _message_json, offset)

    @server.tool(annotations=_READ_ONLY)
    def channels(
        since: Day = None,
        until: Day = None,
        person: str | None = None,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Json:
        """The channels and chats, the most recently active first. Counts follow the filters."""
        with _open_view(root) as workspace:
            filters = parse_filters(workspace.settings.zone, person, None, since, until)
            page = list_channels(workspace, filters, limit, offset)
        return _paged(root, "channels", page, asdict, offset)

    @server.tool(annotations=_READ_ONLY)
    def people(
        since: Day = None,
        until: Day = None,
        conversation: str | None = None,
        without_bots: WithoutBots = False,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Json:
        """Who wrote, those with the most messages first. Counts follow the filters."""
        with _open_view(root) as workspace:
            zone = workspace.settings.zone
            filters = parse_filters(zone, None, conversation, since, until, without_bots)
            page = list_people(workspace, filters, limit, offset)
        return _paged(root, "people", page, asdict, offset)

    for name, (kind, description) in _LISTS.items():
        server.add_tool(_list_tool(root, name, kind), name, None, description, _READ_ONLY)


def _list_tool(root: Path, name: str, kind: ListKind) -> Callable[..., Json]:
    def tool(
        since: Day = None,
        until: Day = None,
        conversation: str | None = None,
        person: str | None = None,
        possible: Possible = False,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Json:
        with _open_view(root) as workspace:
            where = [conversation] if conversation else []
            found = list_points(
                workspace,
                kind,
                since or None,
                person or None,
                until=until or None,
                conversations=where,
                possible=possible,
                limit=limit,
                offset=offset,
            )
        listed = list(map(listed_json, found.points))
        next_offset = _next_offset(offset, limit, found.total)
        page = {name: listed, "next_offset": next_offset, "possible_total": found.possible_total}
        return page | {"note": found.note} | _withheld_field(root)

    return tool


def _paged(root: Path, name: str, page: Page[T], to_json: Callable[[T], Json], offset: int) -> Json:
    return {
        name: list(map(to_json, page.items)),
        "total": page.total,
        "next_offset": _next_offset(offset, len(page.items), page.total),
    } | _withheld_field(root)


def _withheld_field(root: Path) -> Json:
    """Return a note if chat is withheld, so the assistant does not assume it was never said."""
    note = withheld_note(Workspace(root), "mcp")
    return {"withheld": note} if note else {}


def _next_offset(offset: int, limit: int, total: int) -> int | None:
    return offset + limit if offset + limit < total else None


@contextmanager
def _open_view(root: Path) -> Iterator[Workspace]:
    """Open the workspace as MCP may see it. Each call does so, to pick up new settings.

    Our errors become a `ToolError`, the only kind that the SDK shows.
    """
    try:
        yield seen_by(Workspace(root), "mcp")
    except StacksError as error:
        raise ToolError(explain(error)) from error


def _message_json(listed: ListedMessage) -> Json:
    fields, over = listed_message_json(listed), len(listed.message.content) - _LONGEST_MESSAGE
    if over > 0:
        fields["content"] = f"{fields['content'][:_LONGEST_MESSAGE]} [{over} characters cut]"
    return fields
