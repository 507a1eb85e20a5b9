"""Parses a message once into its sentences, words, terms, mentions and language."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from operator import attrgetter
from typing import NamedTuple

from stack_pipeline.text.cleaning import NOT_PROSE, without_links
from stack_pipeline.text.language import (
    UNKNOWN,
    WORDS_TO_JUDGE,
    detect_language,
    foreign_stop_words,
    mostly_latin,
)
from stack_pipeline.text.lexicon import CONTENT_WORD_WEIGHT, Term, common_english_words, term_of
from stack_pipeline.text.words import words

BREAK = "¦"  # stands where a link or a mention was
MOST_CHARACTERS = 50_000  # of a message, that are split into words
MOST_PROSE_CHARACTERS = 6000  # and into sentences
_MOST_SENTENCES = 40
_TEXTS_TO_JUDGE = 40
_LONGEST_SENTENCE = 640  # characters; only half as many are kept of a longer one
_SENTENCE_END = re.compile(
    r"[\n.!?。！？؟।](?:(?<=\n)|(?<=[。！？؟।])[。！？؟।]*"
    # Not after "e.g.", "approx.", "St." or "...", the number of a row, or a name such as "useR!".
    r"|(?<!\b[A-Za-z]\.[A-Za-z]\.)(?<!\b(?:vs|cf|eg|ie|Mr|Ms|Dr|St)\.)(?<!\b(?:etc|esp|Mrs|Fig)\.)"
    r"(?<!\b(?:incl|excl|resp|Prof)\.)(?<!\bapprox\.)(?<!\bвул\.)(?<!\bул\.)"
    r"(?<!\.\.)(?<!(?m:^)\d\.)(?<![a-z][A-Z]!)"
    # Nor between a short form or a name and its figure: "Jan. 5", "Go! 2026", "15. Mai".
    r"(?!(?<=\b(?:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\.) \d"
    r"|(?<=\bSept\.) \d|(?<=\w!) 20\d\d\b"
    r"|(?<=\d\.) (?:Januar|Februar|März|April|Mai|Ju[nl]i|August|September|Oktober|[ND]\w+ember)\b)"
    r"[!?]{0,9}[\"”')]{0,2}(?=\s))"
)
_BULLET = re.compile(r"\s*(?:(?:[-*•]|#{1,6}) +)?")
_MENTION = re.compile(r"(?<![\w/])@([\w.-]*\w)( [A-ZÀ-ÞА-ЯІЇЄ][\w-]+)?")
_CODE_SIGN = re.compile(r"[{}=;|\\<>$\[\]_/]")
_QUESTION_MARK = re.compile(r"[?？؟](?![\w=\"”`)])")
_weight, _stem_and_weight = attrgetter("weight"), attrgetter("stem", "weight")


class Mention(NamedTuple):
    name: str
    following: str  # a capitalised word after it, with its space, that may yet be a surname


@dataclass(slots=True)
class Sentence:
    """It is shared by all who parse the same text, so never change one."""

    start: int
    end: int
    text: str  # word for word
    bare: str  # with `BREAK` for each link and mention
    words: tuple[str, ...]  # of that
    content: list[Term]  # those of them that are not function words
    terms: dict[str, float]  # the weight of each of their stems
    mentions: tuple[Mention, ...]

    @property
    def is_question(self) -> bool:
        return bool(_QUESTION_MARK.search(self.bare))

    @property
    def is_prose(self) -> bool:
        """False for a line of code or of a log."""
        signs = len(_CODE_SIGN.findall(self.bare))
        return bool(self.words) and ":~" not in self.bare and 2 * signs <= self.bare.count(" ") + 2

    @property
    def content_stems(self) -> set[str]:
        return {stem for stem, weight in self.terms.items() if weight >= CONTENT_WORD_WEIGHT}

    @property
    def total_weight(self) -> float:
        return sum(self.terms.values())


@dataclass(frozen=True, slots=True)
class ParsedText:
    sentences: tuple[Sentence, ...]  # of its prose: no code blocks and no quoted lines
    prose_words: tuple[str, ...]  # of those
    all_words: tuple[str, ...]  # also those of code, quotations, links and mentions
    language: str
    is_latin: bool


@lru_cache(maxsize=20_000)  # a batch of days, with its context
def parse(text: str) -> ParsedText:
    """Everything that the analysis reads in a message's text."""
    sentences = tuple(_sentence(text, *span) for span in islice(_spans(text), _MOST_SENTENCES))
    prose_words = tuple(chain.from_iterable(sentence.words for sentence in sentences))
    language = detect_language(prose_words)
    stop_words = foreign_stop_words(language)
    for sentence in sentences:
        content = list(filter(_weight, map(term_of, sentence.words)))
        sentence.content = (
            [one for one in content if one.word not in stop_words] if stop_words else content
        )
        sentence.terms = dict(map(_stem_and_weight, sentence.content))
    is_all_prose = len(sentences) == 1 and sentences[0].bare == text
    all_words = prose_words if is_all_prose else words(text[:MOST_CHARACTERS])
    is_latin = text.isascii() or mostly_latin(prose_words or all_words)
    return ParsedText(sentences, prose_words, all_words, language, is_latin)


def overall_language(texts: Sequence[ParsedText]) -> str:
    """The language of most of these texts' words. Where they are too short, they count as one."""
    votes: dict[str, int] = defaultdict(int)
    for text in texts:
        size = len(text.prose_words)
        votes[text.language if size >= WORDS_TO_JUDGE else UNKNOWN] += size
    joined = chain.from_iterable(text.prose_words for text in texts[:_TEXTS_TO_JUDGE])
    return max(votes, key=votes.__getitem__, default=UNKNOWN) or detect_language(joined)


@lru_cache(maxsize=5000)
def content_stems(text: str, least_weight: float = CONTENT_WORD_WEIGHT) -> frozenset[str]:
    """The stems of a short text's words that weigh at least so much, without its links."""
    distinct = set(words(without_links(text)))
    found = map(term_of, distinct - foreign_stop_words(detect_language(distinct)))
    return frozenset(stem for _, stem, weight in found if weight and weight >= least_weight)


def sentence_ends(text: str) -> list[int]:
    """The position after each sentence that is followed by more text, or by a line break."""
    return [found.end() for found in _SENTENCE_END.finditer(text)]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each sentence of the text's prose starts and ends."""
    text = text[:MOST_PROSE_CHARACTERS]
    if "\n" in text or "```" in text or text[:1] in ">\t ":
        text = NOT_PROSE.sub(lambda block: "\n" + " " * (len(block[0]) - 1), text)
    start = 0
    for end in (*sentence_ends(text), len(text)):
        bullet = _BULLET.match(text, start, end)
        start = bullet.end() if bullet else start
        sentence = text[start:end].rstrip()
        if len(sentence) > _LONGEST_SENTENCE:
            sentence = sentence[: _LONGEST_SENTENCE // 2].rsplit(" ", 1)[0]
        if sentence:
            yield start, start + len(sentence)
        start = end


def _sentence(message: str, start: int, end: int) -> Sentence:
    """A sentence without its terms, which depend on the language of the whole message."""
    text, mentions = message[start:end], []

    def take_out(found: re.Match[str]) -> str:
        name, following = found[1], found[2] or ""
        is_word = following.isupper() or following[1:].lower() in common_english_words()
        if name[0].isupper() and not is_word:
            name, following = name + following, ""
        mentions.append(Mention(name, following))
        return BREAK + following

    bare = without_links(text.replace("’", "'"), BREAK)
    if "@" in bare:
        bare = _MENTION.sub(take_out, bare)
    return Sentence(start, end, text, bare, words(bare), [], {}, tuple(mentions))
