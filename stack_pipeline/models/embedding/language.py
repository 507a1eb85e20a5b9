"""Notices text that the English model cannot read."""

import re
from collections.abc import Iterable

from stack_pipeline.core.records import Message
from stack_pipeline.core.settings.grouping import EmbeddingSettings
from stack_pipeline.text.cleaning import prose
from stack_pipeline.text.words import STOP_WORDS, words

_OTHER_SCRIPT = re.compile(r"[^\x00-\u024f\u1e00-\u1eff]")
# English stop words that are everyday words of other languages too.
_AMBIGUOUS = frozenset({"a", "also", "am", "an", "as", "do", "he", "i", "in", "is", "me", "my"}) | {
    *("no", "of", "ok", "on", "so", "to", "was", "we", "will")
}
_ENGLISH = STOP_WORDS - _AMBIGUOUS
_WORDS_TO_JUDGE = 6
_FEWEST_FOREIGN = 5
_FOREIGN_SHARE = 0.3


def is_latin(word: str) -> bool:
    return word.isascii() or not _OTHER_SCRIPT.search(word)


def mostly_latin(text: str) -> bool:
    found = words(text)
    return text.isascii() or 2 * sum(map(is_latin, found)) >= len(found)


def language_hint(messages: Iterable[Message], settings: EmbeddingSettings) -> str | None:
    """A sentence that suggests the multilingual model, if much of the chat is not in English."""
    if settings.model == "multilingual":
        return None
    texts = (prose(message.content) for message in messages if not message.is_bot)
    verdicts = [
        not mostly_latin(text) or _ENGLISH.isdisjoint(words(text))
        for text in texts
        if sum(word.isalpha() or not word.isascii() for word in words(text)) >= _WORDS_TO_JUDGE
    ]
    foreign = sum(verdicts)
    if foreign < _FEWEST_FOREIGN or foreign < _FOREIGN_SHARE * len(verdicts):
        return None
    return (
        f"About {foreign / len(verdicts):.0%} of the longer messages do not look like English. "
        "To match them by meaning too, run `stacks config embedding.model multilingual` "
        "(a download of 480 MB)."
    )
