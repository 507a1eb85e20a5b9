"""What every format's reader gives: posts, places, and the records that it could not use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

UNKNOWN_AUTHOR = "unknown"
ATTACHMENT = "[attachment"
NO_ID_OR_TIME = "no id or no readable time"
NO_TEXT = "no text that can be read"
# How the id of a conversation begins, if a file's name gave it: as the app writes it, or any other.
NAMED_BY_APP, NAMED_BY_GUESS = "chat-", "file-"
# What editors and spreadsheets save in, apart from Unicode. Rarer ones would only match by chance.
CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
    *("koi8-r", "cp932", "gb18030", "big5hkscs", "cp949"),
)


@dataclass(frozen=True, slots=True)
class Misreading:
    """What an earlier reader made of a message, by which the archive finds its copy."""

    author: str
    content: str
    conversation: str = ""  # its id or its name, if that was different too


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
    answers: "Post | None" = None  # in place of `reply_to`, in a format without ids
    thread_title: str | None = None
    edited_at: datetime | None = None
    edit_id: str | None = None  # of the edit that gave the text, if that can be deleted by itself
    url: str | None = None
    is_bot: bool = False
    author_id: str | None = None  # the app's own, after the app's name: slack-U123
    # These three are None where the source does not say, and the archive then keeps what it has.
    reactions: int | None = None  # of all kinds together
    is_resolved: bool | None = None  # whether its thread is ticked off
    is_private: bool | None = None  # whether its conversation is a direct chat, or by invitation
    in_private_thread: bool = False
    # Whether the app can move it. Its id is then its conversation's, a dash, and a lasting number.
    may_move: bool = False
    # An edit or a deletion changes a message, and never adds one.
    kind: Literal["message", "edit", "deletion"] = "message"
    is_inferred: bool = False  # of a deletion that the source did not state, which can be undone
    # global: the app gives this id to one message only. local: another file may use it again.
    # moment: the format has no ids, so one is made of the time, the author and the text.
    id_scope: Literal["global", "local", "moment"] = "global"
    formerly: Misreading | None = None
    unread: tuple[str, ...] = ()  # the record's fields with content that the reader does not know

    @property
    def is_blank(self) -> bool:
        """Whether it is a message with no text, or with only a stand-in for what was not read."""
        stand_in = f"{ATTACHMENT}]" if self.unread else ""
        return self.kind == "message" and self.content.strip() in ("", stand_in)

    def as_withdrawn(self) -> "Post":
        """Return the post for a record that is no message, though earlier readers stored it."""
        return replace(self, content="", kind="deletion", is_inferred=True)


@dataclass(frozen=True, slots=True)
class SetAside:
    """A record that may be a message, but cannot be imported as one."""

    place: str
    reason: str
    record: object
    author: str = ""
    conversation_id: str = ""
    author_id: str | None = None  # if the record itself does not hold it
    unread: tuple[str, ...] = ()  # as of a post


@dataclass(frozen=True, slots=True)
class Place:
    """Whether a conversation, a thread or a message in a thread is private."""

    id: str  # for a message, THREAD/MESSAGE, which lapses when it moves to another thread
    is_private: bool
    name: str = ""  # of a channel, by which messages elsewhere may mention it


Item = Post | SetAside | Place
Items = Iterator[Item]


def with_attachments(text: str, names: Iterable[str]) -> str:
    """Return the text, preceded by a line for each attached file."""
    lines = [f"{ATTACHMENT}: {name}]" if name else f"{ATTACHMENT}]" for name in names]
    return "\n".join([*lines, text] if text else lines)


def link(label: str, url: str) -> str:
    """Format a link as readable text."""
    bare = url.partition("://")[2] or url.partition(":")[2]
    if label in (url, bare, bare.rstrip("/")):
        return label
    return f"{label} ({url})" if label and url else label or url
