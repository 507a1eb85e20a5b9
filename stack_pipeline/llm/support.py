"""Checks whether the messages that a model's sentence cites support it.

It compares figures, names and words. That catches what is invented or wrongly cited, but not the
right words with their sense reversed.
"""

import re
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from stack_pipeline.core.records import Message
from stack_pipeline.text.language import ENGLISH, detect_language
from stack_pipeline.text.words import STOP_WORDS, stem, words

# Of a sentence's content words, the share that the cited messages must have, alone and with what
# stands around them.
_CITED, _AROUND = 0.3, 0.45
_PREFIX_LETTERS = 4  # of each stem that are compared, which suits most languages
_FIGURE = re.compile(r"\d+(?:[.,]\d+)*")
_DATE = re.compile(r"\b(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)|\d(?:st|nd|rd|th)|\d{4}")
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
# A summary says these of any chat.
_REPORTING_WORDS = frozenset(
    """advised agreed announced answer answered asked asks confirmed decided explained found noted
    nobody offered open proposed question replied reported reports said says suggested unanswered
    wants""".split()  # noqa: SIM905
)


class Context(NamedTuple):
    """Text that a sentence may draw on beside the messages that it cites."""

    given: str  # the user's question or the stack's title, whose figures count too
    around: str = ""  # the rest of the stack, of which only the words count


def is_supported(
    cited: Sequence[Message], text: str, original: str, people: Collection[str], context: Context
) -> bool:
    """Return whether the cited messages have the figures, names and enough words of `text`.

    `original` is the sentence in its messages' language, if `text` is a translation. Any of
    `people` that it names must have written, or be named in, a cited message.
    """
    said = " ".join(f"{m.author} {m.conversation_name} {m.content}" for m in cited)
    may_give_a_date = _DATE.search(text) or not _is_english(text)
    if not has_figures(
        f"{said} {context.given} {_nearby_dates(cited) if may_give_a_date else ''}", text
    ):
        return False
    names = {word for person in people for word in words(person) if len(word) > 2} - STOP_WORDS
    named = {word.lower() for word in re.findall(r"\w+", text) if word.istitle()} & names
    if named - {word.removesuffix("'s") for word in words(said)}:
        return False
    is_translated = original.strip() and not (_is_english(text) and _is_english(said))
    claimed = _stem_prefixes(original if is_translated else text, but=_REPORTING_WORDS | names)
    own = _stem_prefixes(said)
    return bool(cited) and (
        len(claimed & own) >= _CITED * len(claimed)
        and len(claimed & (own | _stem_prefixes(" ".join(context)))) >= _AROUND * len(claimed)
    )


def shares_a_word(text: str, other: str) -> bool:
    return not _stem_prefixes(text).isdisjoint(_stem_prefixes(other))


def has_figures(source: str, text: str) -> bool:
    """Return whether every figure of `text` is in `source`.

    1,000 matches 1000 and 1.000, 07 matches 7, and 2.1 matches the start of 2.1.0.
    """
    known = {str(number) for number, word in enumerate(_NUMBERS, 1) if word in words(source)}
    for figure in _FIGURE.findall(source):
        parts = re.split("[.,]", figure)
        known.update(parts, ("".join(parts[:end]) for end in range(1, len(parts[:5]) + 1)))
    known = {figure.lstrip("0") for figure in known} | {""}
    return all(re.sub("[.,]", "", one).lstrip("0") in known for one in _FIGURE.findall(text))


def _nearby_dates(cited: Sequence[Message]) -> str:
    """Return each message's year and day, and the days around it: time zones differ."""
    days = (m.created_at + timedelta(days=away) for m in cited for away in (-1, 0, 1))
    return " ".join(f"{day:%Y %d}" for day in days)


def _stem_prefixes(text: str, but: Collection[str] = ()) -> set[str]:
    content = (word for word in words(text.replace("_", " ")) if word not in STOP_WORDS)
    return {stem(word)[:_PREFIX_LETTERS] for word in content if word not in but}


def _is_english(text: str) -> bool:
    return detect_language(words(text)) == ENGLISH
