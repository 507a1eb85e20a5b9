"""Decides whether some audiences may see a message, and masks the rest of what they may not see."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from urllib.parse import unquote

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.sharing import SharingSettings
from stack_pipeline.core.sharing import Audience, Visibility, visibility_of
from stack_pipeline.store.archive import places
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.merge.pairing import text_hash
from stack_pipeline.store.queries.channels import channel_names
from stack_pipeline.text.cleaning import replace_spans
from stack_pipeline.text.masking import mask_secrets

PRIVATE_NAME = "[private]"
# Where a channel's name may begin, for Python and DuckDB alike. A bare number is a ticket's.
MENTION = r"[#~]\**(\d*[^\d\s#~*.,:;)])"  # Mattermost writes ~name.
_WORD_END = re.compile(r"(?<=\S)(?![\w-])")
# Emphasis may close with an underscore, and some scripts go on without a space.
_OTHER_END = re.compile(r"(?<=\S)(?=_|[^\W\0-\u024f])")
_LONGEST_NAME, _MOST_WORDS, _MOST_OTHER_ENDS = 100, 8, 24
# Zulip names a topic after its channel, in a mention, in a link's label and in the link itself.
_TOPIC = re.compile(r" ?>[^\n]{1,200}?(?=\*\*|\]\(| \(https?:)")
_ZULIP_LINK = re.compile(r"narrow/(?:stream|channel)/(?:\d+-)?([^/\s)]{1,400})[^\s)]{0,1000}")


@dataclass(frozen=True)
class Conversation:
    id: str
    name: str
    visibility: Visibility


def list_conversations(connection: Connection, owner: SharingSettings) -> list[Conversation]:
    """Return all conversations that have messages, sorted by name."""
    names = channel_names(connection)
    stated = places.load_privacy(connection, names)
    return [
        Conversation(id_, names[id_], visibility_of(id_, stated.get(id_), owner))
        for id_ in sorted(names, key=lambda id_: (names[id_].casefold(), id_))
    ]


class Screen:
    """Filters and masks messages for all of these audiences, by the archive's current state."""

    def __init__(
        self, connection: Connection, owner: SharingSettings, audiences: Sequence[Audience]
    ) -> None:
        def is_shown(id_: str, visibility: Visibility) -> bool:
            return all(audience.may_see(id_, visibility) for audience in audiences)

        known = list_conversations(connection, owner)
        self.withheld_conversations = {c.id for c in known if not is_shown(c.id, c.visibility)}
        gets_everything = all(audience.gets_everything for audience in audiences)
        self.withheld_keys = set() if gets_everything else places.private_keys(connection)

        # A channel with no messages here is known only by the hash of its id.
        by_hash = {text_hash(one.id): one for one in known}
        named = [(one, text_hash(one.name.lstrip("#").lower())) for one in known]
        for id_hash, name_hash, is_private in places.names(connection):
            unread = Conversation(id_hash, "", "private" if is_private else "public")
            named.append((by_hash.get(id_hash, unread), name_hash))
        shown = {name for one, name in named if is_shown(one.id, one.visibility)}
        self._private_names = {name for one, name in named if one.visibility == "private"} - shown
        self._shown_names = shown

    @property
    def masks_names(self) -> bool:
        return bool(self._private_names)

    def shows(self, message: Message) -> bool:
        return not (
            message.conversation_id in self.withheld_conversations
            or message.key in self.withheld_keys
        )

    def shown(self, messages: Iterable[Message]) -> list[Message]:
        """Return the visible messages, masked."""
        return [
            replace(
                message,
                content=self.masked(message.content),
                thread_title=message.thread_title and self.masked(message.thread_title),
            )
            for message in messages
            if self.shows(message)
        ]

    def masked(self, text: str) -> str:
        """Return the text without its secrets and the names of withheld private channels."""
        return self.without_names(mask_secrets(text))

    def without_names(self, text: str) -> str:
        return replace_spans(text, self.find_names(text), PRIVATE_NAME)

    def find_names(self, text: str) -> Iterator[tuple[int, int]]:
        """Yield the span of each private channel's name, with any topic that follows it."""
        done = 0
        for mention in re.finditer(MENTION, text) if self._private_names else ():
            if (start := mention.start(1)) >= done and (end := self._end_of_name(text, start)):
                done = end
                yield start, end

    def _end_of_name(self, text: str, start: int) -> int | None:
        """Return where a private name ends. Only hashes are known, so each end is tried."""
        if link := _ZULIP_LINK.match(text, start):
            name = unquote(link[1].replace(".", "%")).lower()
            hashes = {text_hash(name), text_hash(name.replace("-", " "))}
            return link.end() if hashes & self._private_names else None
        rest = text[start : start + _LONGEST_NAME + 1]
        ends = chain(
            islice(_WORD_END.finditer(rest), _MOST_WORDS),
            islice(_OTHER_END.finditer(rest), _MOST_OTHER_ENDS),
        )
        for length in sorted((found.end() for found in ends), reverse=True):
            name = text_hash(rest[:length].lower())
            if name in self._private_names:
                topic = _TOPIC.match(text, start + length)
                return topic.end() if topic else start + length
            if name in self._shown_names:
                break
        return None
