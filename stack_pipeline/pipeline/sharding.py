"""Divides a batch's work evenly among processes."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

from stack_pipeline.core.records import Message

_IMBALANCE = 1.03  # that is allowed, so that a group can go to the shard of its conversation

Group = TypeVar("Group", bound=Hashable)


class Shard(NamedTuple):
    """Which part of a batch's work a process does."""

    number: int
    of: int


def split_evenly(messages: Sequence[tuple[Group, Message]], count: int) -> list[list[Group]]:
    """The groups of these messages, in so many parts with about equal text.

    A group goes where its conversation does while there is room, as that process has parsed it.
    """
    if count == 1:
        return [list(dict.fromkeys(group for group, _ in messages))]
    sizes: Counter[Group] = Counter()
    conversations: Counter[str] = Counter()
    conversation_of: dict[Group, str] = {}
    for group, message in messages:
        size = 100 + min(len(message.content), 600)
        sizes[group] += size
        conversations[message.conversation_id] += size
        conversation_of.setdefault(group, message.conversation_id)
    home = _balance(conversations, count, lambda _: None)
    shard_of = _balance(sizes, count, lambda group: home[conversation_of[group]])
    return [[group for group in sizes if shard_of[group] == number] for number in range(count)]


def _balance(
    sizes: Counter[Group], count: int, preferred: Callable[[Group], int | None]
) -> dict[Group, int]:
    """Each group's shard: the one that it prefers while that has room, else the lightest."""
    loads, room, shard_of = [0] * count, _IMBALANCE * sizes.total() / count, {}
    for group, size in sizes.most_common():
        shard = preferred(group)
        if shard is None or loads[shard] + size > room:
            shard = loads.index(min(loads))
        loads[shard] += size
        shard_of[group] = shard
    return shard_of
