"""`stacks show`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption
from stack_pipeline.cli.output import say, say_json
from stack_pipeline.core.text import shorten

if TYPE_CHECKING:
    from stack_pipeline.core.records import Message
    from stack_pipeline.store.queries.stacks import Stack
    from stack_pipeline.store.queries.timeline import PlacedMessage

_CLOSER_CHARACTERS = 200
_HEADINGS = {
    "decision": "Decisions",
    "action": "Actions",
    "open_question": "Questions",
    "key_point": "Key points",
}


def show_command(
    stack: Annotated[str, typer.Argument(help="A stack's id, or words from its title.")],
    why: Annotated[bool, typer.Option("--why", help="Say why each message is here.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read one stack: its summary and its messages."""
    from stack_pipeline.services.stack import cited_messages, placed_json, stack_json
    from stack_pipeline.store.queries.stacks import find_stack
    from stack_pipeline.store.queries.timeline import stack_messages
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    with opened.database.read() as connection:
        topic = find_stack(connection, stack)
        cited, placed = cited_messages(connection, [topic]), stack_messages(connection, topic.id)
    if as_json:
        say_json(stack_json(opened, topic, cited) | {"messages": list(map(placed_json, placed))})
    else:
        say("\n".join([*_account(topic, cited), *_log(placed, opened.settings.zone, why)]))


def _account(topic: "Stack", cited: Mapping[int, "Message"]) -> Iterator[str]:
    yield f"{topic.title}  ({topic.id})"
    yield topic.summary
    people = ", ".join(topic.participants[:8]) + (", …" if len(topic.participants) > 8 else "")
    yield f"Messages: {topic.message_count}, in {', '.join(topic.conversations)}. With {people}."
    for kind, heading in _HEADINGS.items():
        if points := [point for point in topic.points if point.kind == kind]:
            yield f"\n{heading}"
        for point in points:
            status = "" if point.status == "current" else f"({point.status}) "
            speaker = f"{point.author}: " if point.author else ""
            owner = f" → {point.owner}" if point.owner else ""
            sources = ", ".join(cited[key].id for key in point.keys if key in cited)
            yield f"  - {status}{speaker}{' '.join(point.text.split())}{owner} [{sources}]"
            if point.closed_by is not None and (closer := cited.get(point.closed_by)):
                said = f"{closer.author}: {shorten(closer.content, _CLOSER_CHARACTERS)}"
                yield f"    {point.status} by {said} [{closer.id}]"


def _log(messages: Sequence["PlacedMessage"], zone: ZoneInfo, why: bool) -> Iterator[str]:
    parts: dict[tuple[object, str], list[PlacedMessage]] = {}
    for placed in messages:
        parts.setdefault((placed.day, placed.unit_id), []).append(placed)
    for (day, unit), own in parts.items():
        yield f"\n{day:%a %d %b %Y}, {own[0].message.conversation_name}, unit {unit}"
        if why:
            yield f"  (in this stack: {own[0].stack_reason})"
        for placed in own:
            message = placed.message
            text = f"{message.author}: {message.content}".replace("\n", "\n        ")
            reason = f" ({placed.unit_reason})" if why else ""
            yield f"  {message.created_at.astimezone(zone):%H:%M} {text} [{message.id}]{reason}"
