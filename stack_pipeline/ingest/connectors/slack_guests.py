"""Names the people of other organisations, whom Slack's list of members leaves out."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from stack_pipeline.core.post import Post
from stack_pipeline.ingest.connectors.client import FatalServiceError, RefusalError, ServiceError
from stack_pipeline.ingest.formats.slack.directory import Directory, name_of
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.store.archive.unnamed import MENTIONED_ID, USER_ID
from stack_pipeline.store.db.database import Row

_MENTION = re.compile(r'<@(\w+)[>|]|"user_id": "(\w+)"')  # in a message's JSON
_MOST_FAILURES = 3  # Each has been tried five times.


class Guests:
    """Asks for each unknown person once a sync, and puts the name in the directory.

    Someone who cannot be looked up keeps their id, until a later sync can name them.
    """

    def __init__(self, directory: Directory, call: Callable[..., Any]) -> None:
        self._directory, self._call = directory, call
        self._asked = {"", "USLACKBOT"}
        self._failures = 0

    def name(self, user: str) -> str | None:
        """Return a person's name, if Slack tells it."""
        is_known = user in self._directory.members or user in self._asked
        if not is_known and self._failures < _MOST_FAILURES:
            self._asked.add(user)
            try:
                if name := name_of(at(self._call("users.info", user=user), "user")):
                    self._directory.names[user] = name
            except RefusalError:
                pass
            except ServiceError as error:
                self._failures += _MOST_FAILURES if isinstance(error, FatalServiceError) else 1
        return self._directory.names.get(user)

    def learn_names(self, message: Any) -> None:
        """Name whoever a message mentions, and its author, unless it does so itself."""
        if not (name_of(at(message, "user_profile")) or label(message, "username")):
            self.name(label(message, "user") or label(message, "comment", "user"))
        for in_text, in_block in _MENTION.findall(json.dumps(message)):
            self.name(in_text or in_block)

    def renamed(self, stored: Iterable[Row], conversation: str, channel: str) -> Iterator[Post]:
        """Yield stored messages again with the names that are known now.

        They are not fetched, as Slack may no longer have them.
        """
        for row in stored:
            author, author_id = row["author"], row["author_id"]
            if re.fullmatch(USER_ID, author) and author_id in (None, f"slack-{author}"):
                author, author_id = self.name(author) or author, f"slack-{author}"
            content = re.sub(MENTIONED_ID, self._named_mention, row["content"])
            if (author, content, channel) != (
                row["author"],
                row["content"],
                row["conversation_name"],
            ):
                yield Post(
                    id=row["id"],
                    created_at=row["created_at"],
                    author=author,
                    content=content,
                    conversation_id=conversation,
                    conversation_name=channel,
                    edited_at=row["edited_at"],
                    is_bot=row["is_bot"],
                    author_id=author_id,
                )

    def _named_mention(self, mention: re.Match[str]) -> str:
        # A mention of a member has always been named, so this id was typed as it stands.
        name = mention[1] not in self._directory.members and self.name(mention[1])
        return f"@{name}" if name else mention[0]
