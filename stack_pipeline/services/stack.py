"""Turns a stack into the JSON that the CLI, the API and MCP share."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from stack_pipeline.core.records import Message, Point
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.activity import last_activity
from stack_pipeline.store.queries.points import cited_keys
from stack_pipeline.store.queries.stacks import Stack
from stack_pipeline.store.queries.timeline import PlacedMessage
from stack_pipeline.store.workspace import Workspace


def cited_messages(connection: Connection, stacks: Iterable[Stack]) -> dict[int, Message]:
    points = (point for stack in stacks for point in stack.points)
    return fetch_messages(connection, cited_keys(points))


def active_since(workspace: Workspace, connection: Connection) -> datetime:
    """Return the time since which a stack counts as active, measured from the last message."""
    now = last_activity(connection) or datetime.now(UTC)
    return now - timedelta(hours=workspace.settings.stacks.active_hours)


def stack_json(workspace: Workspace, stack: Stack, cited: Mapping[int, Message]) -> dict[str, Any]:
    return {
        "id": stack.id,
        "title": stack.title,
        "summary": stack.summary,
        "started_at": stack.started_at,
        "ended_at": stack.ended_at,
        "message_count": stack.message_count,
        "participants": list(stack.participants[: workspace.settings.stacks.recent_participants]),
        "conversations": list(stack.conversations),
        "keywords": list(stack.keywords),
        "points": [point_json(point, cited) for point in stack.points if point.keys[0] in cited],
        "muted": stack.muted,
        "written_by": stack.written_by,
    }


def distinct_points(points: Sequence[Point]) -> list[Point]:
    """Return the points without the possible ones that would only repeat another's quotation."""
    said = {(point.keys[0], point.text) for point in points if not point.possible_kind}
    kept = []
    for point in points:
        if not point.possible_kind or (point.keys[0], point.text) not in said:
            kept.append(point)
            said.add((point.keys[0], point.text))
    return kept


def point_json(point: Point, cited: Mapping[int, Message]) -> dict[str, Any]:
    closer = None if point.closed_by is None else cited.get(point.closed_by)
    return {
        "kind": point.kind,
        "possible_kind": point.possible_kind,
        "text": point.text,
        "message_ids": [cited[key].id for key in point.keys if key in cited],
        "author": point.author,
        "owner": point.owner,
        "due": point.due,
        "status": point.status,
        "closed_by": closer and closer.id,
    }


def placed_json(placed: PlacedMessage) -> dict[str, Any]:
    message = placed.message
    return {
        "id": message.id,
        "created_at": message.created_at,
        "author": message.author,
        "content": message.content,
        "conversation_id": message.conversation_id,
        "conversation_name": message.conversation_name,
        "url": message.url,
        "unit_id": placed.unit_id,
        "unit_reason": placed.unit_reason,
        "stack_reason": placed.stack_reason,
    }
