"""Tells English words from misspellings, and lists what a misspelling may have meant."""

import re
from functools import cache

from spellchecker import SpellChecker

from stack_pipeline.text.lexicon import common_english_words

_QUOTED = r'["“][^"“”]*["”]|`[^`]*`'
# A word that stands alone. One with a digit, a sign or an inner capital is an identifier.
_PLAIN_WORD = re.compile(rf"{_QUOTED}|(?<![^\s(])([A-Za-z][a-z]{{3,23}})(?=[,.;:!?)]*(?:\s|$))")
_DOUBLED = re.compile(r"(.)\1")
_SHORT = 5  # letters. Nearly any such word is one letter from another, as "wifi" is from "wife".
_LONG = 8


def doubtful_words(text: str) -> list[re.Match[str]]:
    """Return the plain words outside quotation marks, less the common English ones."""
    found = _PLAIN_WORD.finditer(text)
    return [word for word in found if word[1] and word[1].lower() not in common_english_words()]


def is_english(word: str) -> bool:
    """Return whether a lower-case word is in the dictionary, which has well-known names too."""
    return word in common_english_words() or word in _dictionary()


def respellings(word: str) -> set[str]:
    """Return the strings that are one slip from a lower-case word, and begin like it.

    A long word may also have the wrong letter doubled, as "tommorow" has.
    """
    slips = _dictionary().edit_distance_1
    near = slips(word)
    if len(word) <= _SHORT:
        near = {one for one in near if len(one) > len(word) or sorted(one) == sorted(word)} | {
            _DOUBLED.sub(r"\1", word)
        }
    elif len(word) >= _LONG:
        near |= slips(_DOUBLED.sub(r"\1", word, count=1))
    start = (word[0], word[1] + word[0])
    return {
        one for one in near - {word} if one.startswith(start) and one.isascii() and one.isalpha()
    }


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(distance=1)
