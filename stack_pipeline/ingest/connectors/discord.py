"""Syncs Discord through its REST API, as a bot. Ids encode times, and threads are channels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from stack_pipeline.ingest.connectors.client import (
    FatalServiceError,
    NoChannelsError,
    PagingGuard,
    RefusalError,
    ServiceError,
    require_list,
)
from stack_pipeline.ingest.connectors.connector import (
    Channel,
    Connector,
    OldestMessage,
    Page,
    TokenAccess,
    inferred_deletion,
)
from stack_pipeline.ingest.formats.discord import message as reader
from stack_pipeline.ingest.parsing.fields import at, elements, label, time
from stack_pipeline.store.db.database import Row

_PRIVATE_THREAD = 12
_PAGE = 100
_EPOCH_MS = 1_420_070_400_000
_TEXT, _FORUMS, _CATEGORY = (0, 5), (15, 16), 4
_VOICE = (2, 13)  # and stage. They have messages, but no threads.
_MESSAGE_TYPES = (0, 19)  # the types of a message and of a reply
_PINNED_THREAD = 1 << 1
_ONE_WORD = re.compile(r"[\w-]+")
_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE = 10003, 10008
# Each has one flag for reviewed applications, and one for the rest.
_INTENTS = {"Message Content": 0b11 << 18, "Server Members": 0b11 << 14}
_ADMINISTRATOR, _VIEW, _HISTORY, _CONNECT = 1 << 3, 1 << 10, 1 << 16, 1 << 20
_PERMISSIONS = {"View Channel": _VIEW, "Read Message History": _HISTORY}


@dataclass(slots=True)
class _Guild:
    id: str
    names: dict[str, str]  # that a message may show: of roles, channels, threads and members
    public: set[str] = field(default_factory=set)  # its channels that everyone can see
    active_threads: list[Any] = field(default_factory=list)
    is_loaded: bool = False

    def name_threads(self, threads: Iterable[Any]) -> None:
        """Remember the names of public threads. A mention of any other becomes "#channel"."""
        for one in threads:
            if label(one, "parent_id") in self.public and at(one, "type") != _PRIVATE_THREAD:
                self.names[label(one, "id")] = label(one, "name")


class Discord(Connector):
    default_url = "https://discord.com"
    api_path = "/api/v10"

    def authorization(self, token: str) -> str:
        return f"Bot {token.removeprefix('Bot ')}"

    def list_channels(self) -> TokenAccess:
        me = self.client.get("users/@me")
        _check_intents(self.client.get("applications/@me"))
        if not (guilds := require_list(self.client.get("users/@me/guilds"))):
            raise NoChannelsError("the bot is in no server; invite it by its install link")
        self._listed: dict[str, tuple[_Guild, Any]] = {}
        self._oldest_messages: dict[str, OldestMessage] = {}
        channels = []
        for one in guilds:
            path = f"guilds/{label(one, 'id')}"
            member = self.client.get(f"{path}/members/{label(me, 'id')}")
            found = require_list(self.client.get(f"{path}/channels"))
            roles = require_list(self.client.get(f"{path}/roles"))
            names = {label(role, "id"): label(role, "name").removeprefix("@") for role in roles}
            guild = _Guild(label(one, "id"), names)
            for own in found:
                own_id, name, kind = label(own, "id"), label(own, "name"), at(own, "type")
                channel = Channel(
                    own_id, name, _is_private(guild.id, roles, own), is_voice=kind in _VOICE
                )
                if not channel.is_private:
                    guild.public.add(own_id)
                # Only a channel's name of one word can be masked when a message is shared.
                if not channel.is_private or (kind != _CATEGORY and _ONE_WORD.fullmatch(name)):
                    guild.names[own_id] = name
                if kind in (*_TEXT, *_VOICE, *_FORUMS):
                    self._listed[own_id] = guild, own
                    channels.append(replace(channel, obstacle=_find_obstacle(one, member, own)))
                elif kind != _CATEGORY:
                    self.skipped_channels.append(channel)
        servers = ", ".join(label(one, "name") for one in guilds)
        notes = ["A bot cannot read direct messages."] if self.settings.direct else []
        return TokenAccess(f"{label(me, 'username')} in {servers}", channels, notes)

    def conversation(self, channel_id: str) -> str:
        return f"discord-{channel_id}"

    def pages(self, channel: Channel) -> Iterator[Page]:
        state, (guild, own) = self.state, self._listed[channel.id]
        self._load(guild)
        conversation, listing = self.conversation(channel.id), f"{channel.id}/threads"
        saved = state.cursors.get(listing, {})
        start = state.window_before(saved.get("read_at", 0))
        archived = () if at(own, "type") in _VOICE else self._archived(channel.id, start)
        threads = {
            label(one, "id"): one
            for one in (*archived, *guild.active_threads)
            if label(one, "parent_id") == channel.id
        }
        guild.name_threads(threads.values())
        stored: dict[str, list[Row]] = {}
        for row in state.stored(conversation, state.deletable_from(saved), state.now):
            # Only its link tells a thread's first message in a forum from one in a channel.
            stored.setdefault(row["url"].split("/")[-2] if row["url"] else "", []).append(row)
        parent = reader.Channel(guild.id, channel.id, channel.name)
        if at(own, "type") not in _FORUMS:
            yield from self._messages(guild, parent, self._newest(own), stored.get(channel.id, []))
        for own_id, thread in threads.items():
            newest = self._newest(thread)
            mark = f"{newest} {label(thread, 'message_count')}"
            if state.should_read_thread(f"{own_id}/thread", mark):
                place = replace(
                    parent,
                    thread_id=own_id,
                    thread_name=label(thread, "name"),
                    is_private_thread=at(thread, "type") == _PRIVATE_THREAD,
                )
                yield from self._messages(guild, place, newest, stored.get(own_id, []))
                yield Page(cursors={f"{own_id}/thread": state.thread_cursor(mark, _time(newest))})
        last_ids = [
            int(label(one, "last_message_id") or own_id)
            for own_id, one in threads.items()
            if not (at(one, "flags") or 0) & _PINNED_THREAD
        ]
        for unlisted in stored.keys() - {"", channel.id, *threads}:
            # Whatever removes threads by age would first take those that ended before it began.
            began = int(unlisted)
            has_older = min(last_ids, default=began) < began or self._has_older_message(
                parent, began
            )
            if has_older and self._is_gone(f"channels/{unlisted}"):
                yield Page(map(inferred_deletion, stored[unlisted]))
        yield Page(cursors={listing: {"read_at": state.now}})

    def _messages(
        self, guild: _Guild, place: reader.Channel, newest: int, stored: Sequence[Row]
    ) -> Iterator[Page]:
        """Yield the new messages of a channel or thread, and those in the window again."""
        state, own_id = self.state, place.thread_id or place.id
        path, saved = f"channels/{own_id}/messages", state.cursors.get(own_id, {})
        reached = saved.get("reached", _first_id(state.since) - 1)
        after = reached
        if "read_at" in saved:
            after = min(reached, _first_id(state.window_before(saved["read_at"])) - 1)
        shown: set[int] = set()
        for messages in self._walk(path, after, newest, is_quiet=newest <= reached):
            ids = [int(one["id"]) for one in messages]
            if newest <= reached and len(ids) == _PAGE:
                after = max(after, min(ids))
            shown.update(ids)
            recent = sorted(
                (m for m in messages if int(m["id"]) > after), key=lambda m: int(m["id"])
            )
            items = [item for one in recent for item in reader.posts(one, place, guild.names)]
            yield Page(items, {own_id: saved | {"reached": max(reached, *ids)}})
        missing = [row for row in stored if _number(row) > after and _number(row) not in shown]
        gone = [
            inferred_deletion(row)
            for row in sorted(missing, key=_number, reverse=True)
            if self._has_older_message(place, _number(row))
            and self._is_gone(f"{path}/{_number(row)}")
        ]
        yield Page(gone, {own_id: {"reached": max(reached, newest, *shown), "read_at": state.now}})

    def _has_older_message(self, place: reader.Channel, number: int) -> bool:
        """Check whether the thread or its channel shows a message that a purge takes first."""
        is_forum = at(self._listed[place.id][1], "type") in _FORUMS
        for own_id in filter(None, (place.thread_id, "" if is_forum else place.id)):
            oldest = self._oldest_messages.setdefault(
                own_id, OldestMessage(partial(self._before, own_id))
            )
            if oldest.is_before(number):
                return True
        return False

    def _before(self, place: str, number: float) -> Iterator[int]:
        """Yield earlier ids, except those that purges spare: notices, pins and thread starts."""
        path = f"channels/{place}/messages"
        for one in require_list(self.client.get(path, limit=_PAGE, before=int(number))):
            is_spared = at(one, "pinned") or at(one, "thread") or label(one, "id") == place
            if at(one, "type") in _MESSAGE_TYPES and not is_spared:
                yield int(one["id"])

    def _walk(self, path: str, after: int, newest: int, is_quiet: bool) -> Iterator[list[Any]]:
        """Yield pages up to the newest message, or only the latest page if nothing is new."""
        guard = PagingGuard()
        while after < newest:
            page = require_list(
                self.client.get(path, limit=_PAGE, after=None if is_quiet else after)
            )
            if page:
                yield page
            if is_quiet:
                return
            if not page:
                # A channel goes on naming its last message after that was deleted.
                if self._is_gone(f"{path}/{newest}"):
                    return
                raise ServiceError("Discord gave an empty page before the last message")
            after = max(int(one["id"]) for one in page)
            guard.step(after)

    def _archived(self, channel: str, start: float) -> Iterator[Any]:
        """Yield the archived public threads, back to the first page from before `start`."""
        path, before, guard = f"channels/{channel}/threads/archived/public", None, PagingGuard()
        while True:
            answer = self.client.get(path, limit=_PAGE, before=before)
            yield from (threads := require_list(answer, "threads"))
            if not at(answer, "has_more"):
                return
            times = [time(one, "thread_metadata", "archive_timestamp") for one in threads]
            if oldest := min(filter(None, times), default=None):
                if oldest.timestamp() < start:
                    return
                before = oldest.isoformat()
            guard.step(before)

    def _load(self, guild: _Guild) -> None:
        """Load a server's active threads, and its nicknames, which the API's messages lack."""
        if guild.is_loaded:
            return
        path, after, guard = f"guilds/{guild.id}", 0, PagingGuard()
        while members := require_list(self.client.get(f"{path}/members", limit=1000, after=after)):
            guild.names |= {label(one, "user", "id"): _nickname(one) for one in members}
            after = max(int(one["user"]["id"]) for one in members)
            guard.step(after)
        if not after:
            raise ServiceError("Discord listed no members, though the bot is one")
        guild.active_threads = require_list(self.client.get(f"{path}/threads/active"), "threads")
        guild.name_threads(guild.active_threads)
        guild.is_loaded = True

    def _newest(self, channel: Any) -> int:
        """Return the id of a channel's last message, which a listing may leave out."""
        if stated := label(channel, "last_message_id"):
            return int(stated)
        latest = require_list(self.client.get(f"channels/{label(channel, 'id')}/messages", limit=1))
        return max((int(one["id"]) for one in latest), default=0)

    def _is_gone(self, path: str) -> bool:
        try:
            self.client.get(path)
        except RefusalError as refusal:
            return at(refusal.answer, "code") in (_UNKNOWN_CHANNEL, _UNKNOWN_MESSAGE)
        return False


def _nickname(member: Any) -> str:
    user = at(member, "user")
    return label(member, "nick") or label(user, "global_name") or label(user, "username")


def _number(stored: Row) -> int:
    return int(stored["id"].removeprefix("discord-"))


def _first_id(seconds: float) -> int:
    return max((int(seconds * 1000) - _EPOCH_MS) << 22, 1)


def _time(message_id: int) -> float:
    return ((message_id >> 22) + _EPOCH_MS) / 1000


def _check_intents(application: Any) -> None:
    """Raise if the bot lacks an intent, as Discord would then send blank text and no error."""
    if missing := _missing(_INTENTS, _bits(application, "flags")):
        raise FatalServiceError(
            f"the bot lacks the {missing} intent; turn it on under Bot in the developer portal. "
            "An app that reaches 10,000 users must apply for it there"
        )


def _find_obstacle(guild: Any, member: Any, channel: Any) -> str:
    """Say which permissions the bot lacks in a channel. Return "" if it can read it.

    Overwrites apply in this order: everyone's, those of the member's roles, the member's own.
    """
    turns = ([label(guild, "id")], elements(member, "roles"), [label(member, "user", "id")])
    missing = _missing(_needed(channel), _allowed(_bits(guild, "permissions"), channel, *turns))
    return missing and f"the bot lacks the {missing} permission there"


def _is_private(guild_id: str, roles: list[Any], channel: Any) -> bool:
    """Check whether a member with no role is denied the channel or its history."""
    everyone = next((one for one in roles if label(one, "id") == guild_id), None)
    allowed = _allowed(_bits(everyone, "permissions") | _HISTORY, channel, [guild_id])
    return bool(_missing(_needed(channel), allowed))


def _needed(channel: Any) -> dict[str, int]:
    """Return the permissions that it takes to read a channel's messages, by name."""
    return _PERMISSIONS | ({"Connect": _CONNECT} if at(channel, "type") in _VOICE else {})


def _allowed(allowed: int, channel: Any, *turns: list[str]) -> int:
    """Return the permissions in a channel, given those across the server."""
    if allowed & _ADMINISTRATOR:
        return ~0
    for ids in turns:
        overwrites = _overwrites(channel, ids)
        for one in overwrites:
            allowed &= ~_bits(one, "deny")
        for one in overwrites:
            allowed |= _bits(one, "allow")
    return allowed


def _overwrites(channel: Any, ids: list[str]) -> list[Any]:
    return [one for one in elements(channel, "permission_overwrites") if label(one, "id") in ids]


def _missing(needed: dict[str, int], bits: int) -> str:
    return " and the ".join(name for name, bit in needed.items() if not bits & bit)


def _bits(holder: Any, name: str) -> int:
    return int(label(holder, name) or 0)
