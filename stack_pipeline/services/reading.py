"""A reader's actions on a digest: marking as read, and following or muting a stack.

A `reader` is a name in lower case, or `arrivals.OWNER`. None of this waits for a run.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from stack_pipeline.core.errors import InputError
from stack_pipeline.services.digest.period import choose_period, is_unread, parse_period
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
    """Return the period that the digest with these arguments covers, or None if it is empty."""
    today = datetime.now(UTC).astimezone(workspace.settings.zone).date()
    asked = parse_period(connection, since, until, conversations, today)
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

    Return a number for `unmark`, or None if nothing in it was unread.
    """
    with workspace.database.write() as connection:
        stack_id = get_stack(connection, stack_id).id if stack_id else None
        period = shown_period(workspace, connection, reader, since, until, conversations)
        if period is None:
            return None
        begins = date.min
        if arrivals.read_mark(connection, reader) is None:
            # Without a mark only the latest days were unread, so older ones must count as read.
            latest = shown_period(workspace, connection, reader, None) or period
            begins = latest.first
            if is_unread(since) and not until:  # Those days may have moved on since the page.
                period = replace(period, first=date.min)
        return markings.add_marking(connection, reader, period, through, stack_id, begins)


def unmark(workspace: Workspace, reader: str, number: int) -> None:
    """Undo the reader's latest marking. Raise if `number` is no longer the latest."""
    with workspace.database.write() as connection:
        if number != markings.latest_marking(connection, reader):
            raise InputError("this can no longer be undone, as you have marked more since")
        markings.undo_marking(connection, reader, number)


def choose_stack(
    workspace: Workspace, reader: str, stack_id: str, choice: choices.Choice | None
) -> choices.Choice | None:
    """Follow or mute a stack in the reader's own digest, or neither. Return the old choice."""
    with workspace.database.write() as connection:
        stack_id = get_stack(connection, stack_id).id
        before = choices.get_choices(connection, reader).get(stack_id)
        choices.save_choice(connection, reader, stack_id, choice)
    return before
