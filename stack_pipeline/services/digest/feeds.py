"""Rolls the posts of each bot or feed up into one line, such as the bugs opened and closed."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest import wording
from stack_pipeline.services.digest.records import Citation, DigestPoint, ListedPoint
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries.digest import feed_posts
from stack_pipeline.store.queries.period import Period

_FEWEST_POSTS = 5  # Fewer are read like any message, as one alert can be the day's news.
_MOST_FEEDS = 5
_EVENTS = {
    "opened": r"opened|created|filed|new (?:bug|issue|ticket|pull request)|new(?=:)",
    "closed": "closed|resolved",
    "merged": "merged",
    "failed": "failed",
}
# A post's first such word is its event, as a title that follows may have any word.
_EVENT = re.compile(
    "|".join(rf"\b(?P<{name}>{words})\b" for name, words in _EVENTS.items()), re.IGNORECASE
)


def roll_up_feeds(
    connection: Connection, period: Period, muted: Collection[str]
) -> dict[str, ListedPoint]:
    """Return a line for each of the conversations with the most such posts, by its id."""
    posts: dict[str, list[Row]] = defaultdict(list)
    for row in feed_posts(connection, period):
        if row["stack_id"] not in muted:
            posts[row["conversation_id"]].append(row)
    busiest = sorted(posts.values(), key=len, reverse=True)[:_MOST_FEEDS]
    feeds = [own for own in busiest if len(own) >= _FEWEST_POSTS]
    latest = fetch_messages(connection, [own[-1]["key"] for own in feeds])
    lines = {}
    for own in feeds:
        message = latest[own[-1]["key"]]
        name = wording.format_names([message.conversation_name])
        bots = wording.format_names(list(dict.fromkeys(row["author"] for row in own)))
        text = f"{bots} in {name}: {_counts(own)}."
        point = DigestPoint("key_point", text, (Citation.of(message),))
        lines[message.conversation_id] = ListedPoint(own[-1]["stack_id"], name, point)
    return lines


def _counts(posts: Sequence[Row]) -> str:
    subjects: dict[str | None, set[int]] = defaultdict(set)
    for post in posts:
        if event := _EVENT.search(post["start"]):
            subjects[event.lastgroup].add(post["feed_subject"] or post["key"])
    events = ", ".join(f"{len(subjects[name]):,} {name}" for name in _EVENTS if name in subjects)
    size = counted(len(posts), "post")
    return f"{events}, in {size}" if events else size
