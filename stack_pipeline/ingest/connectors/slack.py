"""Syncs Slack through its Web API. History comes newest first, and holds no replies."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

from stack_pipeline.core.post import Item, Post
from stack_pipeline.ingest.connectors.client import (
    FatalServiceError,
    PagingGuard,
    RefusalError,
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
from stack_pipeline.ingest.connectors.slack_guests import Guests
from stack_pipeline.ingest.formats.slack.directory import Directory
from stack_pipeline.ingest.formats.slack.message import posts
from stack_pipeline.ingest.parsing.fields import at, label
from stack_pipeline.store.db.database import Row

_PAGE = 999
_PAGES_SEARCHED = 3  # for a message that is older than a missing one
_KINDS = {"public_channel": "channels", "private_channel": "groups", "im": "im", "mpim": "mpim"}
_ADVICE = {
    "not_in_channel": "the app has not joined it; type /invite @{app} there",
    "missing_scope": "the token lacks the scope {needed}; add it and reinstall the app",
    "not_allowed_token_type": "Slack wants a user token (xoxp-) for this",
}


class Slack(Connector):
    default_url = "https://slack.com"
    api_path = "/api"
    _app = ""  # the name that the token goes by

    def list_channels(self) -> TokenAccess:
        me = self._call("auth.test")
        self._app, self._is_bot = label(me, "user"), bool(at(me, "bot_id"))
        self._directory = Directory(host=label(me, "url").partition("://")[2].strip("/"))
        self._directory.add_people(self._all("users.list", "members"))
        self._guests = Guests(self._directory, self._call)
        self._shared: set[str] = set()  # the channels that another organisation is in
        self._oldest_messages: dict[tuple[str, str | None], OldestMessage] = {}
        channels: list[Channel] = []
        notes = []
        for kind, scope in list(_KINDS.items())[: None if self.settings.direct else 2]:
            try:
                found = self._all("conversations.list", "channels", types=kind)
            except RefusalError as refusal:
                if kind == "public_channel" or at(refusal.answer, "error") != "missing_scope":
                    raise
                what = "Private channels" if scope == "groups" else "Direct messages"
                notes.append(f"{what} need the scopes {scope}:read and {scope}:history.")
            else:
                for one in found:
                    channel = self._channel(one, label(me, "user_id"))
                    is_closed = channel.obstacle and at(one, "is_archived")  # Nobody can join it.
                    (self.skipped_channels if is_closed else channels).append(channel)
        return TokenAccess(f"{self._app} in {label(me, 'team')}", channels, notes)

    def _channel(self, one: Any, own_user: str) -> Channel:
        own_id, is_direct = label(one, "id"), bool(at(one, "is_im") or at(one, "is_mpim"))
        if at(one, "is_im"):
            one = one | {"members": list({own_user, label(one, "user")})}
        elif is_direct:
            one = one | {"members": self._all("conversations.members", "members", channel=own_id)}
        for member in one["members"] if is_direct else ():
            self._guests.name(label(member))
        self._directory.add_conversation(one, is_direct)
        if at(one, "is_ext_shared"):
            self._shared.add(own_id)
        is_not_member = self._is_bot and not is_direct and not at(one, "is_member")
        obstacle = _ADVICE["not_in_channel"].format(app=self._app) if is_not_member else ""
        name = self._directory.names[own_id]
        return Channel(own_id, name, is_direct or bool(at(one, "is_private")), is_direct, obstacle)

    def conversation(self, channel_id: str) -> str:
        return f"slack-{channel_id}"

    def check(self, channel: Channel) -> None:
        self._call("conversations.history", channel=channel.id, limit=1)

    def pages(self, channel: Channel) -> Iterator[Page]:
        """Yield pages from the newest message to the window's start, then one page of older ones.

        That page moves on with each sync, which is how a reply to a very old thread is found.
        """
        state, own_id = self.state, channel.id
        conversation = self.conversation(own_id)
        renamed = self._guests.renamed(state.unnamed(conversation), conversation, channel.name)
        yield Page(renamed, updates_stored=True)
        saved = dict(state.cursors.get(own_id, {}))
        # A walk that was cut short goes on first, and is followed by one from the top.
        for began, latest in [*saved.pop("unfinished", []), (state.now, None)]:
            start = state.window_before(saved.get("read_at", 0))
            older = None
            for messages, older in self._history(own_id, latest):
                yield from self._page(own_id, messages, start, latest, older)
                if not older or float(older) < start:
                    break
                latest = older
                yield Page(cursors={own_id: saved | {"unfinished": [(began, latest)]}})
            saved["read_at"] = began
            yield Page(cursors={own_id: dict(saved)})
        if older:
            latest = min(saved.get("swept_to") or older, older, key=float)
            messages, older = next(self._history(own_id, latest))
            yield from self._page(own_id, messages, start, latest, older)
            yield Page(cursors={own_id: saved | {"swept_to": older}})

    def _history(self, channel: str, latest: str | None) -> Iterator[tuple[list[Any], str | None]]:
        """Yield each page before `latest` with its oldest ts, or with None if it is the last."""
        walk = self._walk("conversations.history", "messages", channel=channel, latest=latest)
        for messages, has_more in walk:
            if not has_more:
                yield messages, None
            elif messages:
                yield messages, min((label(one, "ts") for one in messages), key=float)

    def _page(
        self, channel: str, messages: list[Any], start: float, top: str | None, bottom: str | None
    ) -> Iterator[Page]:
        """Yield the changes in the page of history from `bottom` to `top`, and its threads."""
        state, conversation = self.state, self.conversation(channel)
        between = (float(bottom or 0), float(top or state.now))
        stored = {_ts(row["id"]): row for row in state.stored(conversation, *between)}
        changed = [
            one
            for one in messages
            if label(one, "ts") not in stored
            or float(label(one, "edited", "ts") or label(one, "ts")) >= start
            or at(one, "subtype") == "tombstone"
        ]
        shown = {label(one, "ts"): one for one in messages}
        missing = [
            row
            for ts, row in stored.items()
            if ts not in shown and row["thread_id"] in (None, row["id"])
        ]
        deleted = [inferred_deletion(row) for row in missing if self._is_deleted(channel, row)]
        yield Page([*self._posts(channel, changed, list(stored.values())), *deleted])
        threads = {}
        for ts in [*shown, *(_ts(row["id"]) for row in missing)]:
            place, active_at = f"{channel}/{ts}", label(shown.get(ts), "latest_reply")
            mark = f"{active_at} {label(shown.get(ts), 'reply_count')}"
            has_replies = at(shown.get(ts), "reply_count") or place in state.cursors
            is_too_old = active_at and float(active_at) < state.since
            if has_replies and not is_too_old and state.should_read_thread(place, mark):
                threads[f"{conversation}-{ts}"] = state.thread_cursor(mark, float(active_at or 0))
        replies = state.stored_in_threads(conversation, threads)
        for thread, cursor in threads.items():
            own = [row for row in replies if row["thread_id"] == thread]
            yield self._thread(channel, _ts(thread), own, cursor)

    def _thread(self, channel: str, ts: str, stored: Sequence[Row], cursor: dict[str, Any]) -> Page:
        messages = self._replies(channel, ts) or []
        shown = {label(one, "ts") for one in messages}
        items = self._posts(channel, messages, stored)
        for row in stored:
            # Replies can go with their parent, so then it is the parent's age that counts.
            if _ts(row["id"]) not in shown and self._is_deleted(
                channel, row, messages, None if messages else ts
            ):
                items.append(inferred_deletion(row))
        # If the newest reply was not among them, the next sync asks again.
        is_whole = max(map(float, shown), default=0) >= cursor["active_at"]
        return Page(items, {f"{channel}/{ts}": cursor} if is_whole else {})

    def _is_deleted(
        self, channel: str, row: Row, thread: Sequence[Any] = (), root: str | None = None
    ) -> bool:
        """Check whether an unlisted stored message was deleted. `thread` is its current thread."""
        state, ts = self.state, _ts(row["id"])
        return (
            float(ts) > state.deletable_from(state.cursors.get(channel, {}))
            and self._has_older_message(channel, root or ts, row["author"], thread)
            and self._replies(channel, ts) is None
        )

    def _has_older_message(
        self, channel: str, ts: str, author: str, thread: Sequence[Any] = ()
    ) -> bool:
        """Check whether Slack shows a message that would have expired before this one.

        In a shared channel each organisation's policy takes only its own people's messages.
        """
        only_author = author if channel in self._shared else None
        if any(age < float(ts) for age in self._expiry_times(thread, only_author)):
            return True
        search = partial(self._expiry_times_before, channel, only_author)
        return self._oldest_messages.setdefault(
            (channel, only_author), OldestMessage(search)
        ).is_before(float(ts))

    def _expiry_times_before(
        self, channel: str, only_author: str | None, latest: float
    ) -> Iterator[float]:
        for messages, _ in islice(self._history(channel, f"{latest:.6f}"), _PAGES_SEARCHED):
            if ages := [age for age in self._expiry_times(messages, only_author) if age < latest]:
                yield from ages
                return

    def _expiry_times(self, messages: Sequence[Any], only_author: str | None) -> Iterator[float]:
        """Yield the latest time that a retention policy could count from, for each message."""
        for one in messages:
            is_notice = label(one, "subtype") not in ("", "bot_message")
            is_spared = is_notice or at(one, "pinned_to") or at(one, "is_starred")
            if not is_spared and (
                only_author is None or only_author == self._guests.name(label(one, "user"))
            ):
                times = (label(one, "ts"), label(one, "edited", "ts"), label(one, "latest_reply"))
                yield max(float(time or 0) for time in times)

    def _replies(self, channel: str, ts: str) -> list[Any] | None:
        """Return a message and its replies, or None if there is no such message."""
        try:
            return self._all("conversations.replies", "messages", channel=channel, ts=ts)
        except RefusalError as refusal:
            if at(refusal.answer, "error") == "thread_not_found":
                return None
            raise

    def _posts(self, channel: str, messages: Sequence[Any], stored: Sequence[Row]) -> list[Item]:
        items: list[Item] = []
        for message in messages:
            self._directory.learn_names(message)
            self._guests.learn_names(message)
        authors = {row["id"]: row["author"] for row in stored}
        for message in messages:
            for item in posts(message, channel, self._directory):
                # A parent that expires before its replies leaves the same tombstone.
                if (
                    not isinstance(item, Post)
                    or item.kind != "deletion"
                    or self._has_older_message(channel, _ts(item.id), authors.get(item.id, ""))
                ):
                    items.append(item)
        return items

    def _all(self, method: str, key: str, **query: str) -> list[Any]:
        return [one for page, _ in self._walk(method, key, **query) for one in page]

    def _walk(self, method: str, key: str, **query: str | None) -> Iterator[tuple[list[Any], bool]]:
        """Yield each page, and whether another follows. A short or empty page is not the end."""
        cursor, guard = None, PagingGuard()
        while True:
            answer = self._call(method, **query, limit=_PAGE, cursor=cursor)
            page, cursor = (
                require_list(answer, key),
                label(answer, "response_metadata", "next_cursor"),
            )
            yield page, bool(cursor)
            if not cursor:
                return
            guard.step(cursor, is_empty=not page)

    def _call(self, method: str, **query: str | int | None) -> Any:
        try:
            answer = self.client.get(method, **query)
        except RefusalError as refusal:
            if advice := _ADVICE.get(label(refusal.answer, "error")):
                needed = label(refusal.answer, "needed")
                refusal.args = (advice.format(app=self._app, needed=needed),)
            raise
        if at(answer, "ok") is not True:
            raise FatalServiceError(f"{self.settings.url} does not answer as Slack does")
        return answer


def _ts(message_id: str) -> str:
    return message_id.rpartition("-")[2]
