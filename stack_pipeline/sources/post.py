"""What every format's reader gives: posts, and the records that it could not use."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

UNKNOWN_AUTHOR = "unknown"


@dataclass(slots=True)
class Post:
    """What one export says of one message."""

    id: str
    created_at: datetime  # without a zone, it is a wall clock in the workspace's zone
    author: str
    content: str
    conversation_id: str
    conversation_name: str
    thread_id: str | None = None
    names_root: bool = False  # whether `thread_id` is the id of the thread's first message
    reply_to: str | None = None
    thread_title: str | None = None
    edited_at: datetime | None = None
    url: str | None = None
    is_bot: bool = False
    # An edit or a deletion changes a message, and never adds one.
    kind: Literal["message", "edit", "deletion"] = "message"
    # global: the app gives this id to one message only. local: another file may use it again.
    # moment: the format has no ids, so this one names a time, and the archive numbers its messages.
    id_scope: Literal["global", "local", "moment"] = "global"


@dataclass(frozen=True, slots=True)
class SetAside:
    """A record that may be a message, but cannot be imported as one."""

    place: str
    reason: str
    record: object
    author: str = ""
    conversation_id: str = ""


Items = Iterator[Post | SetAside]
