"""What a reader does with a digest: mark as read, and follow or mute a stack.

A `reader` is a name in lower case, or `arrivals.OWNER`. None of this waits for a run.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.digest.period import asked_period, choose_period, is_unread
from stack_pipeline.services.names import find_conversations
from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.stacks import get_stack
from stack_pipeline.store.readers import choices, markings
from stack_pipeline.store.workspace import Workspace


def shown_period(
    workspace: Workspace,
    connection: Connection,
    reader: str,
    since: str | None,
    until: str | None = None,
    conversations: Sequence[str] = (),
) -> Period | None:
    """What the digest with these arguments covers. None if it is empty."""
    today = datetime.now(UTC).astimezone(workspace.settings.zone).date()
    asked = asked_period(since, until, find_conversations(connection, conversations), today)
    has_mark = is_unread(since) and arrivals.read_mark(connection, reader) is not None
    unread = markings.unread(connection, reader) if has_mark else None
    return choose_period(connection, asked, since, unread, waiting=0)[0]


def mark_shown(
    workspace: Workspace,
    reader: str,
    through: int,
    since: str | None,
    until: str | None = None,
    conversations: Sequence[str] = (),
    stack_id: str | None = None,
) -> int | None:
    """Mark what a digest covered, or one stack's part of it, up to the arrival `through`.

    It returns a number for `unmark`, or None if there was nothing unread in it.
    """
    with workspace.database.write() as connection:
        stack_id = get_stack(connection, stack_id).id if stack_id else None
        period = shown_period(workspace, connection, reader, since, until, conversations)
        if period is None:
            return None
        begins = date.min
        if arrivals.read_mark(connection, reader) is None:
            # Their unread was the latest days. A first mark must not add all history to that.
            latest = shown_period(workspace, connection, reader, None) or period
            begins = latest.first
            if is_unread(since) and not until:  # Those days may have moved on since the page.
                period = replace(period, first=date.min)
        return markings.add(connection, reader, period, through, stack_id, begins)


def unmark(workspace: Workspace, reader: str, number: int) -> None:
    """Take back the reader's latest marking."""
    with workspace.database.write() as connection:
        if number != markings.latest(connection, reader):
            raise InputError("this can no longer be undone, as you have marked more since")
        markings.take_back(connection, reader, number)


def choose_stack(
    workspace: Workspace, reader: str, stack_id: str, choice: choices.Choice | None
) -> choices.Choice | None:
    """Follow or mute a stack in the reader's own digest, or neither. It returns the old choice."""
    with workspace.database.write() as connection:
        stack_id = get_stack(connection, stack_id).id
        before = choices.choices_of(connection, reader).get(stack_id)
        choices.choose(connection, reader, stack_id, choice)
    return before
