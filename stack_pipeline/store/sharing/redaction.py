"""Removes what an audience may not see from text that was derived from messages.

Masking such text by itself is not enough: a title or a quotation may hold a password without the
words that reveal it, or the first half of a token.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from stack_pipeline.core.records import Message, Point, Summary
from stack_pipeline.store.sharing.screen import Screen
from stack_pipeline.text.cleaning import prose, shorten
from stack_pipeline.text.markup import as_plain
from stack_pipeline.text.masking import MASK, find_secrets
from stack_pipeline.text.words import words

_TITLE, _LINE = 50, 240  # the characters of a message that can replace a title or a line
_FRAGMENT = 4  # A shorter piece of a secret occurs in many ordinary words.
_PIECE = re.compile(r"[^\W_]+")


class Secrets:
    """The secrets of some messages, to be masked in other text."""

    def __init__(self, messages: Sequence[Message]) -> None:
        values = {text[a:b] for text in _texts(messages) for a, b in find_secrets(text)}
        self._values = sorted(values, key=len, reverse=True)
        self._letters = ["".join(_pieces(value)) for value in values]

    def removed_from(self, text: str) -> str | None:
        """Return the text with each whole secret masked, or None if a part of one is left."""
        for value in self._values:
            text = text.replace(value, MASK)
        pieces = _pieces(text.replace(MASK, " "))
        fragments = [piece for piece in pieces if len(piece) >= _FRAGMENT]
        for secret in filter(None, self._letters):
            is_cut = text.endswith("…") and pieces and secret.startswith(pieces[-1])
            if is_cut or secret in "".join(pieces) or any(one in secret for one in fragments):
                return None
        return text


class Redaction:
    """Redacts one stack's summaries. `is_mixed` says that the stack also has withheld messages."""

    def __init__(self, screen: Screen, messages: Sequence[Message], is_mixed: bool) -> None:
        """`messages` are the stack's visible messages, in order and not yet masked."""
        self.messages = {message.key: message for message in screen.shown(messages)}
        self.masks_any = any(self.messages[one.key] != one for one in messages)
        self._screen, self._is_mixed = screen, is_mixed
        self._secrets = Secrets(messages)
        # A running summary repeats itself from day to day, so both are cached.
        self._text, self.point = cache(self._text_of), cache(self._redact_point)
        self._private_words = _private_name_words(screen, messages)

    def summary(self, summary: Summary) -> Summary:
        """Return the redacted summary. The start of a visible message replaces unsafe text."""
        first = next(iter(self.messages.values()))
        points = tuple(filter(None, map(self.point, summary.points)))
        return Summary(
            title=self._text(summary.title)
            or shorten(first.thread_title or _start_of(first), _TITLE),
            summary=self._text(summary.summary) or _start_of(first),
            news=self._text(summary.news),
            keywords=tuple(one for one in summary.keywords if self._text(one) == one),
            points=points,
            importance=summary.importance,
        )

    def line(self, text: str, key: int) -> str:
        """Return a redacted line about one message, or else the start of that message."""
        return self._text(text, key) or _start_of(self.messages[key])

    def _text_of(self, text: str, key: int | None = None) -> str:
        """Return the masked text, or an empty one if masking is not enough.

        In a mixed stack the text must quote the message with this key, or any visible message if no
        key is given.
        """
        sources = self.messages.values() if key is None else [self.messages[key]]
        masked = self._secrets.removed_from(self._screen.without_names(text))
        if masked is None or self._private_words.intersection(_pieces(masked)):
            return ""
        is_quoted = (_is_quoted(masked, source) for source in _texts(sources))
        return masked if not self._is_mixed or any(is_quoted) else ""

    def _redact_point(self, point: Point) -> Point | None:
        if not self._is_mixed:  # The point is kept even if its messages were not loaded.
            text = self._text(point.text)
            if not text and point.keys[0] in self.messages:
                text = _start_of(self.messages[point.keys[0]])
            return replace(point, text=text) if text else None
        if point.keys[0] not in self.messages:
            return None
        keys = tuple(key for key in point.keys if key in self.messages)
        text = self.line(point.text, keys[0])
        point = replace(point, text=text, keys=keys, due=None, is_written=False)
        if point.closed_by is not None and point.closed_by not in self.messages:
            point = replace(point, status="current", closed_by=None)
        if point.owner:
            cited = [self.messages[key] for key in keys]
            said = {word for one in cited for word in words(f"{one.author} {one.content}")}
            return point if said & set(words(point.owner)) else replace(point, owner=None)
        return point


def _texts(messages: Iterable[Message]) -> Iterator[str]:
    return (text for one in messages for text in (one.content, one.thread_title) if text)


def _pieces(text: str) -> list[str]:
    return _PIECE.findall(text.lower())


def _start_of(message: Message) -> str:
    return shorten(as_plain(prose(message.content) or message.content), _LINE)


def _private_name_words(screen: Screen, messages: Sequence[Message]) -> set[str]:
    """Return the words that these messages use only in names of private channels and topics."""
    named = [text[a:b] for text in _texts(messages) for a, b in screen.find_names(text)]
    left = map(screen.without_names, _texts(messages)) if named else ()
    return set(_pieces(" ".join(named))) - set(_pieces(" ".join(left)))


def _is_quoted(text: str, source: str) -> bool:
    """Return whether the source has the text's words in order. The last one may be cut short."""
    own = words(text.removesuffix("…"))
    for form in (source, as_plain(source)):
        left = iter(words(form))
        if all(word in left for word in own[:-1]) and any(
            word == own[-1] or (text.endswith("…") and word.startswith(own[-1]))
            for word in (left if own else ())
        ):
            return True
    return False
