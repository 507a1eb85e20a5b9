"""What the learned grouping reads from the text of one message."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple
from zlib import crc32

import numpy as np

from stack_pipeline.analysis.networks.signals import Floats, Indexes
from stack_pipeline.core.records import Message
from stack_pipeline.models.embedding import Embedder
from stack_pipeline.models.embedding.transformer import WIDTH
from stack_pipeline.models.memo import Memo
from stack_pipeline.text.cleaning import prose
from stack_pipeline.text.words import words

TERMS = 1 << 18  # words are hashed into this many terms
PHRASES = 1 << 15  # and everyday words and pairs of them into this many rows of the role table
# What the wording of a message says of its part in an exchange: the role table's columns.
ROLES = (
    *("opens", "closes", "continues_own", "is_continued", "is_answered"),
    *("answers_question", "answers_opening", "is_by_opener", "comes_late"),
)
CUES = (
    *ROLES,
    *("is_readable", "everyday_share", "asks", "quotes", "addresses", "has_at_sign"),
    *("is_aside", "starts_upper", "starts_bang", "starts_symbol", "ends_question", "ends_stop"),
    *("ends_bare", "ends_open", "exclaims", "has_url", "has_code", "has_lines"),
    *("length", "substance"),
)
_MAX_CHARACTERS = 1500
_MAX_TERMS = 100
_STEM = 6
_SENTENCE_TOKENS = 40
_SMALL_TEAM, _SHORT_MESSAGE = 12, 80  # people, and characters
_QUOTED = re.compile(r"^> ?([^\n>]{8,60})", re.MULTILINE)
_AT_NAME = re.compile(r"(?<![\w/])@(\w[\w.-]*)( \w+)?")
_LEADING_NAME = re.compile(r"([^\s:,]{2,30}) ?[:,>;](?!//)")
_ASIDE = re.compile(
    r"\W*(?:\w+\W+)?(?:btw|by the way|unrelated|separately|off.?topic"
    r"|on an(?:other| unrelated) note"
    r"|(?:different|new|separate|other) (?:topic|subject|question|thing)|in other news"
    r"|chang(?:e of|ing(?: the)?) (?:subject|topic)|до речі|кстат[иі])\b",
    re.IGNORECASE,
)
_QUESTION_MARKS = "?？؟"


class Traits(NamedTuple):
    terms: Indexes
    weights: Floats  # of each term
    substance: float  # how much it says: the root of its terms' weight
    vector: Floats
    cues: Floats  # a value for each of `CUES`; those of `ROLES` are logits
    said: str  # its prose, without the names that it addresses
    words: tuple[str, ...]  # of that
    addressed: tuple[str, ...]  # words that stand where a name would: "@ann", "ann: ..."
    quoted: str  # the start of what it quotes
    asks: bool


class TraitExtractor:
    """Traits are a function of the text alone, so that it is safe to remember them."""

    def __init__(
        self, embedder: Embedder, role_table: Floats, filters: Floats, remember: int = 25_000
    ) -> None:
        """`filters` holds the embedder's filter for word vectors, then that for sentences."""
        self.embedder = embedder
        self._role_table = role_table
        self._word_filter, self._sentence_filter = filters
        self._remembered = lru_cache(maxsize=remember)(self._traits)
        self._sentences = Memo(self._encoded, remember)
        self._term = lru_cache(maxsize=100_000)(self._weighted_term)
        self._codes = {word: code(word) % PHRASES for word in embedder.common}

    @classmethod
    def untrained(cls, embedder: Embedder) -> "TraitExtractor":
        """One that knows no roles and leaves vectors as they are."""
        role_table, filters = np.zeros((PHRASES, len(ROLES)), "f4"), np.zeros((2, 1, WIDTH), "f4")
        return cls(embedder, role_table, filters)

    def traits(self, content: str) -> Traits:
        return self._remembered(content[:_MAX_CHARACTERS])

    def sentence_vectors(self, contents: Iterable[str]) -> list[Floats]:
        """The transformer's vectors, each of which costs as much as ten messages' traits."""
        return self._sentences([self.traits(content).said for content in contents])

    def _encoded(self, said: Sequence[str]) -> list[Floats]:
        vectors = self.embedder.encode(said, _SENTENCE_TOKENS)
        return [_filtered(vector, self._sentence_filter) for vector in vectors]

    def phrases(self, text: str) -> list[int]:
        """The rows of the role table that a text's wording selects."""
        said = self._without_names(prose(text[:_MAX_CHARACTERS]))[0]
        return self._phrases(said, words(said))

    def _traits(self, content: str) -> Traits:
        own = prose(content)
        said, addressed = self._without_names(own)
        spoken = words(said)
        counts = Counter(spoken)
        if len(own) < len(content.strip()):  # code and quotations count once, and come last
            for word in words(self._without_names(content)[0]):
                counts.setdefault(word, 1)
        kept = list(counts)[:_MAX_TERMS]
        terms: dict[int, float] = {}
        for word in kept:
            term, rarity = self._term(word)
            terms[term] = rarity * (1.3 if counts[word] > 1 or term in terms else 1)
        readable = self.embedder.can_read(said)
        phrases = self._phrases(said, spoken)
        roles = self._role_table[phrases].sum(axis=0) / len(phrases) ** 0.35
        quoted = _QUOTED.search(content)
        asks = any(mark in said for mark in _QUESTION_MARKS)
        known = sum(map(self._codes.__contains__, spoken)) / (len(spoken) or 1)
        marks = (readable, known, asks, bool(quoted), bool(addressed), "@" in own)
        length, substance = math.log1p(len(spoken)), math.sqrt(sum(terms.values()))
        return Traits(
            terms=np.array(list(terms), np.int32),
            weights=np.array(list(terms.values()), np.float32),
            substance=substance,
            vector=_filtered(
                self.embedder.embed_words(kept if readable else ()), self._word_filter
            ),
            cues=np.array([*roles, *marks, *_form(said), length, substance], np.float32),
            said=said,
            words=spoken,
            addressed=addressed,
            quoted=quoted[1].strip() if quoted else "",
            asks=asks,
        )

    def _without_names(self, text: str) -> tuple[str, tuple[str, ...]]:
        names: list[str] = []

        def drop(found: re.Match[str]) -> str:
            following = found[2] or ""
            is_surname = following.istitle() and following[1:].lower() not in self._codes
            names.extend(words(found[0] if is_surname else found[1]))
            return "" if is_surname else following

        if "@" in text:
            text = _AT_NAME.sub(drop, text).lstrip(" :,")
        if leading := _LEADING_NAME.match(text):
            names.extend(words(leading[1]))
            if leading[1].lower() not in self._codes:
                text = text[leading.end() :]
        return text.strip(), tuple(names)

    def _weighted_term(self, word: str) -> tuple[int, float]:
        # Cutting a word short is a stemmer for any language. Identifiers stay whole.
        stem = word[:_STEM].removesuffix("s") if word.isalpha() and len(word) < 13 else word
        return code(stem) % TERMS, self.embedder.rarity(word)

    def _phrases(self, text: str, found: Sequence[str]) -> list[int]:
        # Any word that is not an everyday one is the same blank, so the table learns no names.
        ends = (*found[:24], *found[24:][-6:])
        last = 3 + ord(text[-1]) % 4096 if text and not text[-1].isalnum() else 2
        codes = [1, *[self._codes.get(word, 0) for word in ends], last]
        return codes + [
            (31 * first + 17 * second + 5) % PHRASES for first, second in pairwise(codes)
        ]


def is_small_team(messages: Sequence[Message]) -> bool:
    """Whether these are short messages of a few people. Names and shared words say little there,
    so sentence vectors are worth their cost."""
    few = len({message.author for message in messages}) <= _SMALL_TEAM
    return few and median(len(message.content) for message in messages) <= _SHORT_MESSAGE


def _filtered(vector: Floats, rows: Floats) -> Floats:
    """A unit vector without the first row, which all chat has in common, and damped along the
    others, in which the messages of one topic differ. Zeros stay zeros."""
    if not vector.any():
        return vector
    filtered: Floats = vector - rows[0]
    filtered -= rows[1:] @ filtered @ rows[1:]
    filtered /= math.sqrt(filtered @ filtered)
    return filtered


def code(text: str) -> int:
    """A hash that is the same in every process."""
    return crc32(text.encode(errors="replace"))


def _form(text: str) -> tuple[bool, ...]:
    first, last = text[:1], text[-1:]
    return (
        bool(_ASIDE.match(text)),
        first.isupper(),
        first == "!",  # a command to a bot
        not first.isalnum(),
        bool(last) and last in _QUESTION_MARKS,
        last == ".",
        last.isalnum(),
        last in (":", ",") or text.endswith(("..", "…")),
        "!" in text,
        "://" in text,
        "`" in text or "/" in text,
        "\n" in text,
    )
