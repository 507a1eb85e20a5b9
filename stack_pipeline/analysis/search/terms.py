"""From words to the terms that the index holds, so that a word finds its other forms."""

import re
import struct
import threading
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

import Stemmer

from stack_pipeline.text.words import STOP_WORDS, words

# Stems that begin with the same letters are a family: "config" and "configuration". It also
# stands in for a stemmer in the languages that share the Latin script with English.
FAMILY_LETTERS = 6
MOST_QUERY_WORDS = 32
_LONGEST_WORD = 80
_STEMMER_OF_SCRIPT = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}
# No stemmer knows these, and "did she send it?" is answered by "I sent it".
_PRESENT_OF = {
    past: forms.split("/")[0]
    for forms in """begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught choose/chose/chosen come/came find/found forget/forgot/forgotten give/gave/given
    go/went/gone grow/grew/grown hold/held keep/kept leave/left lose/lost make/made meet/met
    pay/paid run/ran see/saw/seen sell/sold send/sent speak/spoke spend/spent take/took/taken
    think/thought win/won write/wrote/written""".split()  # noqa: SIM905
    for past in forms.split("/")[1:]
}
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd]")
_UKRAINIAN_VOWELS = str.maketrans("іїєґ", "ииег")
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_RUN = re.compile("([0-9A-Za-z]+)")
# A version, an address or a date is a word as a whole too, as its parts are everywhere.
_JOINED_NUMBER = re.compile(r"[0-9](?<![0-9]{2})[0-9]*+(?:[.:/-][0-9]+)+")
_stemming = threading.Lock()  # a stemmer has state


@dataclass(frozen=True, slots=True)
class Word:
    """A word of a query: its own term, and the looser one that its relatives have too."""

    text: str
    stem: int
    family: int


def query_words(query: str) -> list[Word]:
    """The query's distinct words, less those that nearly every message has."""
    found: dict[int, Word] = {}
    for text in _words(query):
        if not _is_stop_word(text):
            stem = _stem(text)
            found.setdefault(term(stem), Word(text, term(stem), term(_family(stem))))
    longest = sorted(found.values(), key=lambda word: -len(word.text))[:MOST_QUERY_WORDS]
    return [word for word in found.values() if word in longest]


def is_form_of(text: str, word: Word) -> bool:
    """Stricter than a family: "config" is a form of "configure", but "contrast" no "contract"."""
    found = _words(text)
    if len(found) != 1 or word.family not in terms_of(text):
        return False
    ours, theirs = _stem(found[0]), _stem(word.text)
    return not ours.isascii() or ours.startswith(theirs) or theirs.startswith(ours)


def stems(text: str) -> list[bytes]:
    """The text's words in order, each as the term of its stem."""
    return [packed[:4] for packed in map(_packed_word, _words(text)) if packed]


def packed_terms(text: str) -> bytes:
    """The terms of each word of the text, as little-endian 32-bit numbers."""
    return b"".join(map(_packed_word, _words(text)))


def terms_of(text: str) -> set[int]:
    packed = packed_terms(text)
    return set(struct.unpack(f"<{len(packed) // 4}I", packed))


def term(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _words(text: str) -> tuple[str, ...]:
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return (*words(text), *_JOINED_NUMBER.findall(text))


@lru_cache(maxsize=200_000)
def _packed_word(word: str) -> bytes:
    forms: dict[str, None] = {}
    for part in (word, *_parts(word)):
        if not _is_stop_word(part):
            stem = _stem(part)
            forms |= {stem: None, _family(stem): None}
    return b"".join(term(form).to_bytes(4, "little") for form in forms)


def _parts(word: str) -> list[str]:
    """What else should find this word: the words of `snake_case`, or one Han character."""
    if "_" in word:
        return word.split("_")
    if word.isascii():
        return []
    if _script(word[-1]) == "HANGUL":  # Particles are joined on, to Latin words too.
        return _LATIN_RUN.split(word)
    return _HAN.findall(word) or word.split("'")[1:]  # French and Italian join on the article.


def _is_stop_word(word: str) -> bool:
    return word in STOP_WORDS or not word.strip("_")


def _stem(word: str) -> str:
    word = word[:_LONGEST_WORD]
    if word.isascii():
        return _stemmed("english", _PRESENT_OF.get(word, word))
    script = _script(word[0])
    if script == "CYRILLIC":
        word = word.translate(_UKRAINIAN_VOWELS)
    elif script in ("LATIN", "HEBREW"):
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold()))
    language = _STEMMER_OF_SCRIPT.get(script)
    return _stemmed(language, word) if language else word


def _family(stem: str) -> str:
    if _script(stem[0]) == "HANGUL":
        return stem[:2]
    return stem[:FAMILY_LETTERS] if stem.isalpha() else stem


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0]


def _stemmed(language: str, word: str) -> str:
    with _stemming:
        return str(_stemmer(language).stemWord(word)) or word


@lru_cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
