"""Splits text into words, and words into stems, in any script."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from sys import intern
from zlib import crc32

import Stemmer


def word_set(text: str) -> frozenset[str]:
    """The words of a list that is written with spaces between them."""
    return frozenset(text.split())


STOP_WORDS = word_set(
    """a about after again all also am an and any are as at be because been before being both but
    by can can't could did didn't do does doesn't doing don't down each even for from get got had
    has have having he her here him his how i i'd i'll i'm i've if in into is isn't it it's its
    just let's like me more most much my no not now of off oh ok okay on once one only or other our
    out over really same she should so some still such than that that's the their them then there
    there's these they they're this those through to too up us very was we we'll we're we've well
    were what what's when where which while who why will with won't would yeah yes yet you you're
    your"""
)

# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# `\w` leaves out combining marks, which would cut Indic, Hebrew and Arabic words apart.
_LETTER = r"[\w\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]"
_WORD = re.compile(rf"{_LETTER}+(?:'{_LETTER}+)?")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_ASCII_WORD = re.compile(r"\w+(?:'\w+)?", re.ASCII)  # the same on ASCII, and much faster
_UNSPACED_OR_WORD = re.compile(f"{_UNSPACED_RUN.pattern}|{_WORD.pattern}")
_FAMILY_LETTERS = 6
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
_stemming = threading.Lock()  # A stemmer has state.


def words(text: str) -> tuple[str, ...]:
    """The text's words in lower case. Scripts without spaces give pairs of characters."""
    # Interned, as the parses of a batch then take far less memory.
    if text.isascii():
        return tuple(map(intern, _ASCII_WORD.findall(text.lower())))
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    text, runs = _UNSPACED_RUN.subn(_spaced_pairs, text)
    return tuple(map(intern, (_UNSPACED_OR_WORD if runs else _WORD).findall(text)))


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """A lower-case word without its ending and accents, by the stemmer for its script."""
    word = word[:_LONGEST_WORD]
    if word.isascii():
        return _run_stemmer("english", _PRESENT_OF.get(word, word))
    script = script_of(word[0])
    if script == "CYRILLIC":
        word = word.translate(_UKRAINIAN_VOWELS)
    elif script in ("LATIN", "HEBREW"):
        word = _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())) or word
    language = _STEMMER_OF_SCRIPT.get(script)
    return _run_stemmer(language, word) if language else word


def word_family(word: str) -> str:
    """The start of a lower-case word's stem, which "config" and "configuration" share.

    It also stands in for a stemmer in the languages that share the Latin script with English.
    """
    own = stem(word)
    if not own.isascii() and script_of(own[0]) == "HANGUL":
        return own[:2]
    return own[:_FAMILY_LETTERS] if own.isalpha() else own


def script_of(character: str) -> str:
    """The first word of its name in Unicode, such as "LATIN"."""
    return unicodedata.name(character, "").partition(" ")[0]


def stable_hash(text: str) -> int:
    """A hash of 32 bits that is the same in every process."""
    return crc32(text.encode(errors="surrogatepass"))


def _spaced_pairs(run: re.Match[str]) -> str:
    characters = run.group()
    pairs = (characters[i : i + 2] for i in range(max(1, len(characters) - 1)))
    return f" {' '.join(pairs)} "


def _run_stemmer(language: str, word: str) -> str:
    with _stemming:
        return str(_stemmer(language).stemWord(word)) or word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)
