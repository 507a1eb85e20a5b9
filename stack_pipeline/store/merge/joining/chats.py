"""What joining compares: a file's or the archive's copies of the messages of one conversation."""

import re
from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter

from stack_pipeline.core.ids import digest, message_key, moment_family
from stack_pipeline.core.post import ATTACHMENT, NAMED_BY_APP, NAMED_BY_GUESS
from stack_pipeline.store.archive.identity import APPS
from stack_pipeline.store.db.database import Row

# Times are in milliseconds.
SECOND, MINUTE, DAY = 1000, 60_000, 86_400_000

DISTINCTIVE_LENGTH = 15  # characters. Two people may well write a shorter text in one minute.

# By a reader, as its format has none, or by a tool that reads Teams' page.
MADE_UP_ID = r"[0-9a-f]{24}-\d+$|^teams-.*[^-\d]\d*$"
# The id of a conversation that came from a title or a file's name, and not from its app.
TITLED = (
    rf"({NAMED_BY_APP}|{NAMED_BY_GUESS}|messenger-)[0-9a-f]{{24}}|(telegram|teams|mattermost)-.*"
)
NOT_TITLED = r"telegram-\d+|teams-\d+:.*|mattermost-(.+/.*|dm-[0-9a-f]{24})"
UNKNOWN = "?"  # begins the id of a conversation of which only tombstones are left

_APP = re.compile(rf"({APPS})-")
_LOGS = ("whatsapp", "irc", "log")  # The last may be either.
_FILE = re.compile(rf"^{re.escape(ATTACHMENT)}(?:: .*)?\]$", re.MULTILINE)
_MARKUP = re.compile(r"[*_~`\\\ufe0f]|^>", re.MULTILINE)
_TIME = attrgetter("time")


@dataclass(eq=False)
class Copy:
    """A post, a stored message, or the tombstone of one that was deleted or forgotten."""

    row: Row
    time: int
    step: int = 1  # to which its time is cut: a millisecond, a second or a minute
    is_round_by_chance: bool = False  # Its time has no seconds, but those around it have.

    @property
    def is_stored(self) -> bool:
        return "sequence" not in self.row

    @property
    def is_gone(self) -> bool:
        return self.row["content"] is None or self.row.get("kind") == "deletion"

    @property
    def person(self) -> str:
        return str(self.row["author_hash"])

    @property
    def has_zone(self) -> bool:
        """Whether its record stated a zone. A stored one with an id is taken to have."""
        row = self.row
        if not self.is_stored:
            return not row["on_wall_clock"]
        as_utc = moment_family(row["conversation_id"], row["created_at"], row["author"] or "", "")
        return bool(row["family"] in (as_utc, row["key"]))

    @cached_property
    def has_file(self) -> bool:
        return not self.is_gone and self.row["content"].startswith(ATTACHMENT)

    @cached_property
    def words(self) -> str:
        """Its text without what formats write differently: file names, emphasis and spacing."""
        text = _FILE.sub("", self.row["content"]) if self.has_file else self.row["content"] or ""
        return " ".join(_MARKUP.sub("", text).split()) or text.strip()

    @cached_property
    def number(self) -> str | None:
        """The id that its source gave it, without its conversation's. None if there is none."""
        own_id: str | None = self.row["id"]
        if not own_id or re.search(MADE_UP_ID, own_id):
            return None
        return own_id.rpartition("-")[2] if _APP.match(own_id) else own_id

    def is_by_author_of(self, other: "Copy") -> bool:
        has_same_id = self.row["author_id"] and self.row["author_id"] == other.row["author_id"]
        return self.person == other.person or bool(has_same_id)

    def id_in(self, conversation: str, own_id: str | None = None) -> str:
        """Return its id, or one that it refers to, as another conversation would have it."""
        own_id, prefix = own_id or self.row["id"], f"{self.row['conversation_id']}-"
        return f"{conversation}-{own_id[len(prefix) :]}" if own_id.startswith(prefix) else own_id

    def family_in(self, conversation: str) -> int:
        """Return the family that a post would have in another conversation."""
        is_there = self.is_stored or conversation == self.row["conversation_id"]
        if is_there or self.row["id_scope"] == "moment":
            return int(self.row["family"])
        return message_key(conversation, self.id_in(conversation))


@dataclass(eq=False)
class Chat:
    id: str
    name: str = ""
    copies: list[Copy] = field(default_factory=list)  # in order of time
    threads: set[str] = field(default_factory=set)
    is_forgotten: bool = False
    has_joined: str | None = None  # of a file: the conversation that earlier ones like it went to

    def add(self, copies: Iterable[Copy]) -> None:
        for copy in copies:
            insort(self.copies, copy, key=_TIME)
            self.name = copy.row["conversation_name"] or self.name
            if copy.row["thread_id"]:
                self.threads.add(copy.row["thread_id"])

    def between(self, first: int, last: int) -> list[Copy]:
        start = bisect_left(self.copies, first, key=_TIME)
        return self.copies[start : bisect_right(self.copies, last, key=_TIME)]

    @cached_property
    def words_by_hash(self) -> dict[str, str]:
        """Of a file: the words of each text, by which a tombstone's hash can be read."""
        return {one.row["text_hashes"][0]: one.words for one in self.copies}

    @cached_property
    def is_titled(self) -> bool:
        """Whether it has no id from its app, so that the same chat may be here under another."""
        is_named = re.fullmatch(TITLED, self.id) and not re.fullmatch(NOT_TITLED, self.id)
        return bool(is_named) or self.id.startswith(UNKNOWN)

    @cached_property
    def app(self) -> str:
        """The app that it is from: "records" for generic ones, and "" if nothing tells."""
        if named := _APP.match(self.id):
            return named[1]
        if not self.is_titled:
            return "records"
        ids = (one.row[name] or "" for one in self.copies[:50] for name in ("id", "author_id"))
        if named := next(filter(None, map(_APP.match, ids)), None):
            return named[1]
        if self.id.startswith(UNKNOWN) or any(one.time % SECOND for one in self.copies[:50]):
            return ""
        if not self.name or self.id.startswith(NAMED_BY_GUESS):
            return "irc" if self.id == NAMED_BY_GUESS + digest("irc", self.name) else "log"
        is_whatsapp = " " in self.name or self.id == NAMED_BY_APP + digest("whatsapp", self.name)
        return "whatsapp" if is_whatsapp else "irc"

    @property
    def is_nameless(self) -> bool:
        return not self.name or self.id.startswith(NAMED_BY_GUESS)

    @property
    def is_log(self) -> bool:
        """Whether its times are those of someone's own clock."""
        return self.app in _LOGS

    @property
    def is_one_chat(self) -> bool:
        """Whether all files with its id can go where one has gone.

        Two chats may have one title, and only one of them be public.
        """
        is_guess = self.id.startswith(NAMED_BY_GUESS)
        return not self.is_titled or (not is_guess and (self.is_log or self.app == "messenger"))

    def shares_id_with(self, other: "Chat") -> bool:
        """Check whether both are one conversation, or one is a Discord thread of the other."""
        is_thread = self.id in other.threads or other.id in self.threads
        is_same = other.id in (self.id, self.has_joined)
        return is_same or (is_thread and self.app == other.app == "discord")

    def shares_name_with(self, other: "Chat") -> bool:
        return not self._names.isdisjoint(other._names)

    @property
    def _names(self) -> set[str]:
        short = self.id.rpartition("/")[2] if self.id.startswith("mattermost-") else ""
        return {re.sub(r"[\W_]", "", name.casefold()) for name in (self.name, short)} - {""}

    def may_be(self, other: "Chat") -> bool:
        """Check whether anything but their messages rules out that both are one chat.

        Two apps are never one chat, though a bridge copies every message.
        """
        if self.shares_id_with(other):
            return True
        apps = {self.app, other.app} - {""}
        if not (self.is_titled or other.is_titled) or "records" in apps:
            return False
        if len(apps) > 1:
            return "log" in apps and apps <= {*_LOGS}
        are_channels = apps == {"irc"} and all(c.id.startswith(NAMED_BY_APP) for c in (self, other))
        return not are_channels or self.shares_name_with(other)


def shifted_key(conversation: str, key: int) -> int:
    """Return the key or family under which a post is stored that was put on another clock."""
    return message_key(conversation, str(key))


def step_of(times: Iterable[int]) -> int:
    """Return the largest unit of which all these times are whole numbers."""
    rests = {time % MINUTE for time in times}
    return 1 if any(rest % SECOND for rest in rests) else SECOND if any(rests) else MINUTE
