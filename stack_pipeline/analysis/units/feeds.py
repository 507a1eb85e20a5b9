"""Notices the accounts that post notices rather than talk, and what each notice is about."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from stack_pipeline.core.ids import message_key
from stack_pipeline.core.records import Link, Message, Transcript
from stack_pipeline.text.parsing import parse
from stack_pipeline.text.words import word_set, words

_FEWEST_POSTS, _FEWEST_OF_A_BOT = 6, 3
_NEARLY_ALL = 0.9
_MOST_PERSONAL = 1 / 3  # a headline may say "I" or "we" now and then
_CHARACTERS = 1500
_URL = re.compile(r"https?://[^\s<>()\[\]#|]+")
# "PROJ-12", "#12" and "Bug 12"
_TICKET = re.compile(
    r"\b([A-Z][A-Z\d]{1,9}-\d+)\b|(?:#|\b(?i:bug|issue|ticket|case|order|incident|pr) #?)(\d+)\b"
)
_PERSONAL = word_set("i i'm i've i'll my me we we're we've our please pls ptal anyone thanks")


def feed_subjects(transcript: Transcript) -> dict[int, int]:
    """For each of the day's posts of a feed, a number that the posts on the same subject share."""
    posts: dict[str, list[Message]] = defaultdict(list)
    previous = ""
    for message in (*transcript.context, *transcript.messages):
        if not previous.startswith(("!", "/")):  # what answers a command is part of the talk
            posts[message.author].append(message)
        previous = message.content
    today = dict.fromkeys(message.author for message in transcript.messages)
    feeds = (posts[author] for author in today if _is_feed(posts[author]))
    subjects = dict(pair for feed in feeds for pair in _subjects(feed))
    return {m.key: subjects[m.key] for m in transcript.messages if m.key in subjects}


def feed_posts_among(links: Iterable[Link]) -> set[int]:
    """The keys of the messages that were found to be a feed's posts."""
    return {link.key for link in links if link.feed_subject}


def with_feeds_as_bots(messages: Iterable[Message], feed_posts: Container[int]) -> list[Message]:
    """The messages, with those that have these keys marked as a bot's."""
    return [replace(m, is_bot=True) if m.key in feed_posts else m for m in messages]


def _is_feed(posts: Sequence[Message]) -> bool:
    is_bot = all(post.is_bot for post in posts)
    if len(posts) < (_FEWEST_OF_A_BOT if is_bot else _FEWEST_POSTS):
        return False
    texts, most = [post.content[:_CHARACTERS] for post in posts], _NEARLY_ALL * len(posts)
    linked = sum("://" in text for text in texts) >= most
    starts = Counter(text.partition(" ")[0].rstrip("0123456789:") for text in texts)
    formulaic = max(starts.values()) >= most
    if not (is_bot or linked or formulaic):
        return False
    if is_bot:
        return formulaic or sum("://" in t or bool(_TICKET.search(t)) for t in texts) >= most
    personal = sum(
        post.content.startswith("@") or not _PERSONAL.isdisjoint(parse(post.content).all_words)
        for post in posts
    )
    # People fill in forms too, such as a stand-up's, but not of one line and one ticket.
    terse = sum("\n" not in text and len(_tickets(text)) == 1 for text in texts) >= most
    return (linked or terse) and personal <= _MOST_PERSONAL * len(posts)


def _subjects(posts: Sequence[Message]) -> Iterator[tuple[int, int]]:
    """A post is about its first ticket, else its first link that most others lack, else about
    its wording without the numbers."""
    texts = [post.content[:_CHARACTERS] for post in posts]
    uses = Counter(url for text in texts for url in set(_URL.findall(text)))
    for post, text in zip(posts, texts, strict=True):
        own = (url for url in _URL.findall(text) if 2 * uses[url] <= len(posts))
        marks = [*_tickets(text), *own]
        wording = (word for word in words(_URL.sub("", text)) if not word.isdigit())
        subject = marks[0] if marks else " ".join(wording)
        yield post.key, message_key(post.author, subject) or 1


def _tickets(text: str) -> list[str]:
    found = _TICKET.finditer(_URL.sub("", text))
    return list(dict.fromkeys(ticket[1] or ticket[2] for ticket in found))
