"""Reads the archive without a query: a page of its messages, its channels, or its people."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Generic, TypeVar

from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.filters import Filters, check_page, scope_of
from stack_pipeline.services.finding.search import message_json
from stack_pipeline.services.names import group_aliases
from stack_pipeline.store.archive.messages import messages_on
from stack_pipeline.store.queries.channels import ChannelStats, channel_stats
from stack_pipeline.store.queries.scope import BOT_SHARE, AuthorStats, author_stats, page_in_scope
from stack_pipeline.store.queries.search import authors, stacks_on
from stack_pipeline.store.queries.stacks import find_stack
from stack_pipeline.store.workspace import Workspace

LONGEST_PAGE = 500

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    total: int  # of all pages


@dataclass(frozen=True)
class ListedMessage:
    message: Message  # with its `thread_id` and `reply_to`; a feed's post has `is_bot` too
    stack_id: str | None  # None until its day is analysed


@dataclass(frozen=True)
class PersonStats:
    name: str
    other_names: tuple[str, ...]  # that the filter on a person takes for the same one
    message_count: int
    first_day: date
    last_day: date
    is_bot: bool


def read_messages(
    workspace: Workspace,
    filters: Filters,
    stack: str | None = None,
    limit: int = 50,
    offset: int = 0,
) -> Page[ListedMessage]:
    """Return a page of the messages that the filters allow, the earliest first.

    `stack` limits them to one stack, given by its id or by words of its title.
    """
    check_page(limit, offset, LONGEST_PAGE)
    with workspace.database.read() as connection:
        stack_id = find_stack(connection, stack).id if stack else None
        scope = scope_of(connection, filters)
        page, total = page_in_scope(connection, scope, stack_id, limit, offset)
        day_of = {key: day for key, day, _ in page}
        messages, stack_of = messages_on(connection, day_of), stacks_on(connection, day_of)
    listed = [
        ListedMessage(replace(messages[key], is_bot=is_bot), stack_of.get(key))
        for key, _, is_bot in page
    ]
    return Page(listed, total)


def list_channels(
    workspace: Workspace, filters: Filters | None = None, limit: int = 100, offset: int = 0
) -> Page[ChannelStats]:
    """Return a page of conversations, the most recently active first and the feeds last.

    Their counts and days are of the messages that the filters allow.
    """
    check_page(limit, offset, LONGEST_PAGE)
    with workspace.database.read() as connection:
        channels = channel_stats(connection, scope_of(connection, filters or Filters()))
    return Page(channels[offset : offset + limit], len(channels))


def list_people(
    workspace: Workspace, filters: Filters | None = None, limit: int = 100, offset: int = 0
) -> Page[PersonStats]:
    """Return a page of those who wrote the messages that the filters allow, the busiest first."""
    check_page(limit, offset, LONGEST_PAGE)
    with workspace.database.read() as connection:
        scope = scope_of(connection, filters or Filters())
        stats = {one.author: one for one in author_stats(connection, scope)}
        aliases = group_aliases(authors(connection)).values()
    people = [
        _person(names, own)
        for names in aliases
        if (own := [stats[name] for name in names if name in stats])
    ]
    people.sort(key=lambda person: (-person.message_count, person.name))
    return Page(people[offset : offset + limit], len(people))


def listed_message_json(listed: ListedMessage) -> dict[str, Any]:
    """Return a message with its text, stack, thread and parent, named as in an export."""
    names = ("content", "conversation_id", "thread_id", "thread_title", "reply_to", "is_bot")
    own = {name: getattr(listed.message, name) for name in names}
    return message_json(listed.message) | own | {"stack_id": listed.stack_id}


def _person(names: list[str], stats: list[AuthorStats]) -> PersonStats:
    count = sum(one.message_count for one in stats)
    return PersonStats(
        name=names[0],
        other_names=tuple(names[1:]),
        message_count=count,
        first_day=min(one.first_day for one in stats),
        last_day=max(one.last_day for one in stats),
        is_bot=sum(one.bot_count for one in stats) >= BOT_SHARE * count,
    )
