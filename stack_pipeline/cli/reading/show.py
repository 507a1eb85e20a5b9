"""`stacks show`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json
from stack_pipeline.core.formatting import first_few
from stack_pipeline.text.cleaning import shorten

if TYPE_CHECKING:
    from stack_pipeline.core.records import Message, Point
    from stack_pipeline.store.queries.stacks import Stack
    from stack_pipeline.store.queries.timeline import PlacedMessage, RelatedStack

_OTHER_MESSAGE = 200  # characters of one that a point responds to, or is closed by
_PEOPLE = 8
_HEADINGS = {
    "announcement": "Announcements",
    "decision": "Decisions",
    "outcome": "Outcomes",
    "action": "Actions",
    "open_question": "Questions",
    "answer": "Answers",
    "key_point": "Key points",
}


def show_command(
    name: Annotated[
        str, typer.Argument(metavar="STACK", help="A stack's id, or words from its title.")
    ],
    why: Annotated[bool, typer.Option("--why", help="Say why each message is here.")] = False,
    ids: Annotated[bool, typer.Option("--ids", help="Give long message ids too.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read one stack: its summary and its messages."""
    from stack_pipeline.services.digest.wording import short_id
    from stack_pipeline.services.stack import cited_messages, placed_json, stack_json
    from stack_pipeline.store.queries.stacks import find_stack
    from stack_pipeline.store.queries.timeline import related_stacks, stack_messages

    opened = open_workspace(workspace)
    with opened.database.read() as connection:
        stack = find_stack(connection, name)
        cited, placed = cited_messages(connection, [stack]), stack_messages(connection, stack.id)
        related = related_stacks(connection, stack.id)
    if as_json:
        more = {"related": list(map(vars, related)), "messages": list(map(placed_json, placed))}
        say_json(stack_json(opened, stack, cited) | {"removed": stack.removed} | more)
    else:
        format_id = " [{}]".format if ids else short_id
        summary, log = (
            _summary_lines(stack, cited, format_id),
            _message_lines(placed, opened.settings.zone, why, format_id),
        )
        say("\n".join([*summary, *_related_lines(related), *log]))


def _summary_lines(
    stack: "Stack", cited: Mapping[int, "Message"], format_id: Callable[[str], str]
) -> Iterator[str]:
    """Yield the stack's heading and points. `format_id` returns the suffix for a message's id."""
    from stack_pipeline.services.stack import distinct_points

    yield f"{stack.title}  ({stack.id})"
    yield stack.summary
    people = first_few(stack.participants, _PEOPLE)
    yield f"Messages: {stack.message_count}, in {', '.join(stack.conversations)}. With {people}."
    points = distinct_points([point for point in stack.points if point.keys[0] in cited])
    # An answer is shown under its question, and so only once.
    answers = {point.closed_by for point in points if point.kind == "open_question"}
    answering = [p for p in points if p.likely_kind == "answer" and p.keys[0] in answers]
    answer_text = {point.keys[0]: point.text for point in answering}
    points = [point for point in points if point not in answering]
    for kind, heading in _HEADINGS.items():
        if own := [point for point in points if point.kind == kind]:
            yield f"\n{heading}"
        for point in own:
            yield from _point_lines(point, cited, answer_text, format_id)
    if stack.written_by:
        yield f"\nWritten by {stack.written_by}, which can be wrong."
    if stack.removed:
        yield from ("\nRemoved by the check", *(f"  - {one}" for one in stack.removed))


def _point_lines(
    point: "Point",
    cited: Mapping[int, "Message"],
    answer_text: Mapping[int, str],
    format_id: Callable[[str], str],
) -> Iterator[str]:
    from stack_pipeline.services.digest.quoting import opening_excerpt, prompting_message

    def quoted(message: "Message") -> str:
        text = answer_text.get(message.key) or opening_excerpt(message)
        return f"{message.author}: {shorten(text, _OTHER_MESSAGE)}{format_id(message.id)}"

    said = cited[point.keys[0]]
    status = "" if point.status == "current" else f"({point.status}) "
    owner = (
        f" → {point.owner}"
        if point.kind == "action" and point.owner not in (None, "", said.author)
        else ""
    )
    text = " ".join(point.text.split())
    text = f"{text} — {said.author}" if point.is_written else f"{said.author}: {text}"
    due = f" ({point.due})" if point.due else ""
    yield f"  - {status}{text}{owner}{due}{format_id(said.id)}"
    if raised := prompting_message(point, cited):
        yield f"    in reply to {quoted(raised)}"
    if point.closed_by is not None and (closer := cited.get(point.closed_by)):
        yield f"    {'reported' if point.status == 'done' else point.status} by {quoted(closer)}"


def _related_lines(related: Sequence["RelatedStack"]) -> Iterator[str]:
    if related:
        yield "\nRelated"
    for one in related:
        yield f"  - {one.relation}, {one.first_day:%a %d %b %Y}: {one.title}  ({one.id})"


def _message_lines(
    messages: Sequence["PlacedMessage"], zone: ZoneInfo, why: bool, format_id: Callable[[str], str]
) -> Iterator[str]:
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
            when = f"{message.created_at.astimezone(zone):%H:%M}"
            yield f"  {when} {text}{format_id(message.id)}{reason}"
