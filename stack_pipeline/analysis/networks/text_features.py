"""The features that the learned grouping takes from one message's text and its encoding."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stack_pipeline.analysis.networks.features import Floats, Indexes
from stack_pipeline.core.records import Encode, Message
from stack_pipeline.models.embedder import Embedder
from stack_pipeline.models.encoder import unpack_vector
from stack_pipeline.models.transformer import WIDTH
from stack_pipeline.text.language import ENGLISH, UNKNOWN
from stack_pipeline.text.parsing import BREAK, ParsedText, parse
from stack_pipeline.text.words import stable_hash, word_family, words

TERMS = 1 << 18  # Words are hashed into this many terms,
PHRASES = 1 << 15  # and common words and pairs of them into this many rows of the role table.
# What the wording of a message says of its part in an exchange: the role table's columns.
ROLES = (
    *("opens", "closes", "continues_own", "is_continued", "is_answered"),
    *("answers_question", "answers_opening", "is_by_opener", "comes_late"),
)
CUES = (
    *ROLES,
    *("is_readable", "common_share", "asks", "quotes", "addresses", "has_at_sign"),
    *("is_aside", "starts_upper", "starts_bang", "starts_symbol", "ends_question", "ends_stop"),
    *("ends_bare", "ends_open", "exclaims", "has_url", "has_code", "has_lines"),
    *("length", "term_weight"),
)
_MOST_TERMS = 100
_MOST_WORDS = 300
_LONGEST_WORD = 12  # letters; a longer one is an identifier, and is not cut to its family
_QUOTED = re.compile(r"^> ?([^\n>]{8,60})", re.MULTILINE)
_LEADING_NAME = re.compile(r"([^\s:,]{2,30}) ?[:,>;](?!//)")
_ASIDE = re.compile(
    r"\W*(?:\w+\W+)?(?:btw|by the way|unrelated|separately|off.?topic"
    r"|on an(?:other| unrelated) note"
    r"|(?:different|new|separate|other) (?:topic|subject|question|thing)|in other news"
    r"|chang(?:e of|ing(?: the)?) (?:subject|topic)|до речі|кстат[иі])\b",
    re.IGNORECASE,
)
_QUESTION_MARK = re.compile("[?？؟]")
_NO_VECTOR = np.zeros(WIDTH, np.float32)


class TextFeatures(NamedTuple):
    terms: Indexes
    weights: Floats  # of each term
    term_weight: float  # how much it says: the root of its terms' total weight
    vector: Floats  # of its meaning, filtered; zeros if the models cannot read it
    cues: Floats  # a value for each of `CUES`; those of `ROLES` are logits
    body: str  # its prose, without links and the names that it addresses
    words: tuple[str, ...]  # of that
    addressed: tuple[str, ...]  # words that stand where a name would: "@ann", "ann: ..."
    quoted: str  # the start of what it quotes
    asks: bool


class FeatureExtractor:
    def __init__(
        self,
        embedder: Embedder,
        encode: Encode,
        role_table: Floats,
        vector_filter: Floats,
        cache_size: int = 20_000,
    ) -> None:
        """`vector_filter` has the mean of chat's sentence vectors as its first row. The others are
        the directions in which the messages of one topic differ, which are damped."""
        self.common_words = embedder.common_words
        self._embedder, self._encode = embedder, encode
        self._role_table, self._filter = role_table, vector_filter
        self._features = lru_cache(maxsize=cache_size)(self._compute)
        self._term = lru_cache(maxsize=100_000)(self._hash_and_weigh)
        self._rows = {word: stable_hash(word) % PHRASES for word in self.common_words}

    def of_messages(self, messages: Sequence[Message]) -> list[TextFeatures]:
        pairs = zip(messages, self._encode(messages), strict=True)
        return [self._features(message.content, own.sentence_vector) for message, own in pairs]

    def of_text(self, text: str) -> TextFeatures:
        """The features without a vector, which take no encoder."""
        return self._features(text, b"")

    def phrase_rows(self, body: str, found: Sequence[str]) -> list[int]:
        """The rows of the role table for a text, given with its words."""
        # Any word that is not a common one is the same blank, so the table learns no names.
        ends = (*found[:24], *found[24:][-6:])
        last = 3 + ord(body[-1]) % 4096 if body and not body[-1].isalnum() else 2
        rows = [1, *[self._rows.get(word, 0) for word in ends], last]
        return rows + [(31 * first + 17 * second + 5) % PHRASES for first, second in pairwise(rows)]

    def _compute(self, text: str, sentence_vector: bytes) -> TextFeatures:
        parsed = parse(text)
        body, spoken, addressed = self._take_out_names(parsed)
        terms = self._weigh_terms(spoken, addressed, parsed)
        phrases = self.phrase_rows(body, spoken)
        roles = self._role_table.take(phrases, 0).sum(axis=0) / len(phrases) ** 0.35
        quoted = _QUOTED.search(text) if ">" in text else None
        asks = bool(_QUESTION_MARK.search(body))
        common_share = sum(map(self._rows.__contains__, spoken)) / (len(spoken) or 1)
        # To an English model, any two texts in another language look alike.
        is_english = parsed.is_latin and parsed.language in (ENGLISH, UNKNOWN)
        is_readable = is_english or self._embedder.is_multilingual
        marks = (is_readable, common_share, asks, bool(quoted), bool(addressed), "@" in text)
        length, term_weight = math.log1p(len(spoken)), math.sqrt(sum(terms.values()))
        cues = [*roles.tolist(), *marks, *_form_cues(body, text), length, term_weight]
        return TextFeatures(
            terms=np.fromiter(terms, np.int32, len(terms)),
            weights=np.fromiter(terms.values(), np.float32, len(terms)),
            term_weight=term_weight,
            vector=self._filtered(sentence_vector)
            if sentence_vector and is_readable
            else _NO_VECTOR,
            cues=np.fromiter(cues, np.float32, len(cues)),
            body=body,
            words=spoken,
            addressed=addressed,
            quoted=quoted[1].strip() if quoted else "",
            asks=asks,
        )

    def _take_out_names(self, parsed: ParsedText) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        """The prose and its words without the names that it addresses, and those names' words."""
        sentences, spoken = parsed.sentences, parsed.prose_words[:_MOST_WORDS]
        names = [word for one in sentences for name, _ in one.mentions for word in words(name)]
        body = " ".join([sentence.bare for sentence in sentences]).lstrip(f"{BREAK} :,")
        if leading := _LEADING_NAME.match(body):
            names += (own := words(leading[1]))
            if leading[1].lower() not in self._rows:
                body, spoken = body[leading.end() :].lstrip(), spoken[len(own) :]
        return body, spoken, tuple(names)

    def _weigh_terms(
        self, spoken: Sequence[str], addressed: Sequence[str], parsed: ParsedText
    ) -> dict[int, float]:
        """The weight of each term. The words of code, links and quotations come last, and once."""
        counts = Counter(spoken)
        others = parsed.all_words[:_MOST_WORDS] if len(parsed.all_words) > len(spoken) else ()
        kept = [
            *counts,
            *(w for w in dict.fromkeys(others) if w not in counts and w not in addressed),
        ]
        terms: dict[int, float] = {}
        for word in kept[:_MOST_TERMS]:
            term, rarity = self._term(word)
            terms[term] = rarity * 1.3 if term in terms or counts.get(word, 0) > 1 else rarity
        return terms

    def _hash_and_weigh(self, word: str) -> tuple[int, float]:
        family = word_family(word) if len(word) <= _LONGEST_WORD else word
        return stable_hash(family) % TERMS, self._embedder.rarity(word)

    def _filtered(self, packed: bytes) -> Floats:
        mean, directions = self._filter[0], self._filter[1:]
        vector: Floats = unpack_vector(packed) - mean
        vector -= directions @ vector @ directions
        vector /= math.sqrt(vector @ vector)
        return vector


def _form_cues(body: str, text: str) -> tuple[bool, ...]:
    """The values of `CUES` from "is_aside" to "has_lines"."""
    first, last = body[:1], body[-1:]
    return (
        bool(_ASIDE.match(body)),
        first.isupper(),
        first == "!",  # a command to a bot
        not first.isalnum(),
        bool(_QUESTION_MARK.match(last)),
        last == ".",
        last.isalnum(),
        last in (":", ",") or body.endswith(("..", "…")),
        "!" in body,
        "://" in text,
        "`" in text or "/" in body,
        "\n" in text,
    )
