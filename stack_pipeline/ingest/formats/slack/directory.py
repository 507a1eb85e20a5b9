"""Maps a Slack workspace's ids to the names of people, apps and conversations."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from stack_pipeline.core.post import Place
from stack_pipeline.ingest.parsing.fields import at, elements, label, text
from stack_pipeline.ingest.source import mentioned_channel

_NAMED_ID = re.compile(r"<[@#](\w+)\|([^<>]+)>")
_MENTION = re.compile(r'<#(\w+)(?:\|([^<>]*))?>|"channel_id": "(\w+)"')  # in a message's JSON
# The id of a direct chat or an old private channel, and the name of a group chat. A channel's name
# is in lower case, but its folder may have been renamed to "Design" or "DEV".
_PRIVATE_NAME = re.compile(
    r"[DG](?:\d[A-Z0-9]*|[A-Z0-9]{8})(?: .*)?"
    r"|(?:.*[^A-Za-z0-9])?(?:[DG]\d[A-Z0-9]{7,}|mpdm-).*"  # Copy of D024BE91L, D024BE91L_old
)
_PRIVATE_FLAGS = ("is_private", "is_group", "is_im", "is_mpim")
_FILE_PAGE = re.compile(r"https://([\w.-]+\.slack\.com)/files/")


@dataclass(slots=True)
class Directory:
    """Fill it with `add_people`, then `learn_names`, then `add_conversation`."""

    host: str = ""  # the workspace's own, such as bakery.slack.com
    names: dict[str, str] = field(default_factory=dict)  # of people, apps and conversations, by id
    members: dict[str, bool] = field(default_factory=dict)  # whether each is a bot
    conversations: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)
    public: set[str] = field(default_factory=set)

    def add_people(self, people: Iterable[Any]) -> None:
        """Add the entries of users.json or `users.list`."""
        for person in people:
            if own_id := label(person, "id"):
                self.names[own_id] = name_of(person)
                self.members[own_id] = bool(at(person, "is_bot"))

    def add_conversation(self, conversation: Any, is_direct: bool = False) -> None:
        """Add a listed conversation. A direct one is named after its members."""
        if own_id := label(conversation, "id"):
            members = map(label, elements(conversation, "members") if is_direct else [])
            people = ", ".join(sorted(self.names.get(member, member) for member in members))
            self.names[own_id] = people or label(conversation, "name") or own_id
            self.conversations.add(own_id)
            if is_direct or any(at(conversation, flag) for flag in _PRIVATE_FLAGS):
                self.private.add(own_id)
            elif at(conversation, "is_private") is False:
                self.public.add(own_id)

    def is_private(self, channel: str) -> bool | None:
        """Return whether a channel, by id or folder name, is private. None means unstated."""
        if channel in self.private or channel in self.public:
            return channel in self.private
        return any(map(_PRIVATE_NAME.fullmatch, (channel, self.names.get(channel, "")))) or None

    def places(self) -> Iterator[Place]:
        """Yield a place for each listed conversation, with or without messages."""
        for channel in sorted(self.private | self.public):
            yield Place(f"slack-{channel}", channel in self.private, self.names[channel])

    def mentioned_in(self, message: Any) -> Iterator[Place]:
        """Yield a private place for each mentioned channel that is not known to be public."""
        for marked, shown, in_block in _MENTION.findall(json.dumps(message, ensure_ascii=False)):
            channel = marked or in_block
            name, is_private = self.names.get(channel) or shown, self.is_private(channel)
            if name and is_private:
                yield Place(f"slack-{channel}", is_private, name)
            elif name and is_private is None:
                yield mentioned_channel(f"slack-{channel}", name)

    def learn_names(self, message: Any) -> None:
        """Add what only messages name: guests, apps, unlisted channels and the host."""
        user = label(message, "user")
        found = [
            (user, name_of(at(message, "user_profile"))),
            (label(message, "bot_id"), label(message, "bot_profile", "name")),
            *_NAMED_ID.findall(text(message, "text")),
        ]
        for card in elements(message, "attachments"):
            found.append((label(card, "author_id"), label(card, "author_name")))
            found.append((label(card, "channel_id"), label(card, "channel_name")))
        if found[0][1] and user not in self.members:  # A profile outranks a name in passing.
            self.names[user] = found[0][1]
        for own_id, name in found:
            if own_id and name:
                self.names.setdefault(own_id, name)
        for file in elements(message, "files") if not self.host else ():
            page = _FILE_PAGE.match(text(file, "permalink"))
            if page and (label(file, "user") or user) in self.members:
                self.host = page[1]


def name_of(person: Any) -> str:
    """Return the name in a user object or in a profile."""
    if not person:
        return ""
    profile = at(person, "profile") or person
    names = (text(profile, "display_name"), text(profile, "real_name"), text(person, "real_name"))
    return next(filter(str.strip, names), text(person, "name"))
