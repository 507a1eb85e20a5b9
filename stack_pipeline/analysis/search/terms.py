"""From words to the terms that the index holds, so that a word finds its other forms."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from stack_pipeline.text.words import STOP_WORDS, script_of, stable_hash, stem, word_family, words

MOST_QUERY_WORDS = 32
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_RUN = re.compile("([0-9A-Za-z]+)")
# A version, an address or a date is a word as a whole too, as its parts are everywhere.
_JOINED_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]*+(?:[.:/-][0-9]+)+")


@dataclass(frozen=True, slots=True)
class QueryWord:
    """A word of a query: its own term, and the looser one that its relatives have too."""

    text: str
    stem: int
    family: int


def query_words(query: str) -> list[QueryWord]:
    """The query's distinct words, less those that nearly every message has."""
    found: dict[int, QueryWord] = {}
    for text in _words(query):
        if not _is_stop_word(text):
            word = QueryWord(text, stable_hash(stem(text)), stable_hash(word_family(text)))
            found.setdefault(word.stem, word)
    longest = sorted(found.values(), key=lambda word: -len(word.text))[:MOST_QUERY_WORDS]
    return [word for word in found.values() if word in longest]


def is_form_of(text: str, word: QueryWord) -> bool:
    """Stricter than a family: "config" is a form of "configure", but "contrast" no "contract"."""
    found = _words(text)
    if len(found) != 1 or word.family not in term_set(text):
        return False
    ours, theirs = stem(found[0]), stem(word.text)
    return not ours.isascii() or ours.startswith(theirs) or theirs.startswith(ours)


def stem_hashes(text: str) -> list[bytes]:
    """The text's words in order, each as the hash of its stem, without function words."""
    return [packed[:4] for packed in map(_packed_word, _words(text)) if packed]


def packed_terms(text: str, found: Sequence[str]) -> bytes:
    """The terms of a text whose words are `found`, as little-endian 32-bit numbers."""
    return b"".join(map(_packed_word, (*found, *_JOINED_NUMBER.findall(text))))


def term_set(text: str) -> set[int]:
    packed = packed_terms(text, words(text))
    return set(struct.unpack(f"<{len(packed) // 4}I", packed))


def _words(text: str) -> tuple[str, ...]:
    return (*words(text), *_JOINED_NUMBER.findall(text))


@lru_cache(maxsize=200_000)
def _packed_word(word: str) -> bytes:
    """The hashes of the stem and the family of a word and of its parts."""
    forms: dict[str, None] = {}
    for part in (word, *_parts(word)):
        if not _is_stop_word(part):
            forms |= {stem(part): None, word_family(part): None}
    return b"".join(stable_hash(form).to_bytes(4, "little") for form in forms)


def _parts(word: str) -> list[str]:
    """What else should find this word: the words of `snake_case`, or one Han character."""
    if "_" in word:
        return word.split("_")
    if word.isascii():
        return []
    if script_of(word[-1]) == "HANGUL":  # Particles are joined on, to Latin words too.
        return _LATIN_RUN.split(word)
    return _HAN.findall(word) or word.split("'")[1:]  # French and Italian join on the article.


def _is_stop_word(word: str) -> bool:
    return word in STOP_WORDS or not word.strip("_")
