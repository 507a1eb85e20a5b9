"""A subject line: the phrase of a stack's messages that best covers its salient words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from itertools import accumulate
from typing import NamedTuple

from stack_pipeline.analysis.points.lexicon import TELLING, learned_weights, term, word_set
from stack_pipeline.analysis.points.salience import Said
from stack_pipeline.analysis.points.sentences import BREAK, Sentence
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.text.words import words

_USUAL_WORDS = 8  # more than people's titles have, as a quoted phrase needs more to be clear
_FUNCTION_WORD = 0.11  # its chance of being in one
_LATER_MESSAGE = 0.7  # a reply mostly names a detail, not the subject
_SENTENCES_TRIED = 12
_TERM = 0.55  # lighter words are mostly verbs and adjectives
_LONGEST_LABEL = 2  # words
_WORTH_A_LABEL = 1.2  # how much better a title must fit to be given two parts
_CLAUSE_END = re.compile(
    rf"[,;:.!?]+(?:\s|$)|\s[-–—]+\s|\s\(|(?<!\()\)(?:\s|$)|\.\.+|[{BREAK}—…，。！？、：；¿¡؟،]"
    r"|[\u2600-\u27bf\U0001f000-\U0001faff]\ufe0f?"
)
_MARKUP = re.compile(r"[`*\"“”«»]|(?<!\w)'|'(?!\w)")
_ARTICLES = word_set("a an the my our your their his her its some any this these those another")
_PREPOSITIONS = word_set(
    """of for to in on at with without from by into as about via between over under after before
    during through across inside against around like than per vs within until"""
)
_AUXILIARIES = word_set(
    """is are was were be been being am has have had do does did will would can could should may
    might must isn't aren't doesn't don't didn't won't can't cannot seems seem keeps"""
)
_JOINERS = word_set("and or but because since so if when while where which that who whether then")
_PERSONS = word_set(
    """i i'm i've i'd i'll im me we we're we've we'll we'd us you you're he she they they're it
    it's them there there's that's anyone someone anybody somebody everyone let's here please"""
)
_QUESTION_WORDS = word_set("how why what what's where which who when is are does do can should")
_NEGATIONS = word_set(
    "no not can't cannot don't doesn't won't never isn't didn't не nicht kein non não"
)
_LAST_WORDS = word_set("down up out off again")


class _Token(NamedTuple):
    text: str
    word: str
    size: int
    weight: float
    stems: tuple[str, ...]


class _Phrase(NamedTuple):
    score: float
    tokens: Sequence[_Token]
    asks: bool


def choose_title(said: Said, chances: Mapping[str, float], limit: int) -> str:
    """The best phrase, after a label if it leaves out a recurring term. Empty if there is none."""
    telling = [sentence for own in said for sentence in own if sentence.terms]

    def fitness(sentence: Sentence) -> float:
        is_first = sentence.message is telling[0].message
        return (1.0 if sentence.is_prose else 0.6) * (1.0 if is_first else _LATER_MESSAGE)

    tried = nlargest(_SENTENCES_TRIED, telling, lambda one: fitness(one) * _most(one, chances))
    leading, short = _Phrase(-1, (), False), []
    for sentence in tried:
        worth, asks = fitness(sentence), sentence.is_question
        for tokens in _clauses(sentence, chances):
            for score, start, end in _phrases(tokens, chances, limit, asks, leading.score / worth):
                if end - start <= _LONGEST_LABEL:
                    short.append(_Phrase(worth * score, tokens[start:end], asks))
                if worth * score > leading.score:
                    leading = _Phrase(worth * score, tokens[start:end], asks)
    if not leading.tokens:
        return ""
    title = shorten(_written(leading), limit)
    uses = Counter(stem for own in said for stem in {stem for one in own for stem in one.terms})
    spare = {stem for stem, count in uses.items() if count > 1}.difference(_token(title).stems)
    labels = dict.fromkeys(_written(phrase) for phrase in short if _is_label(phrase, spare))
    labelled = (f"{label}: {title}" for label in labels if len(label) + 2 + len(title) <= limit)
    best = max(labelled, key=lambda text: fit(text, chances), default=title)
    return best if fit(best, chances) > _WORTH_A_LABEL * fit(title, chances) else title


def fit(title: str, chances: Mapping[str, float]) -> float:
    """The share of its words that it can be expected to have in common with a person's title."""
    found = words(title)
    stems = dict.fromkeys(term(word).stem for word in found)
    return sum(chances.get(stem, 0) for stem in stems) / (len(found) + _USUAL_WORDS)


def _most(sentence: Sentence, chances: Mapping[str, float]) -> float:
    """About the score of its best phrase, which spares trying most sentences."""
    sums = accumulate(nlargest(_USUAL_WORDS, (chances.get(stem, 0) for stem in sentence.terms)))
    return max(hits / (size + _USUAL_WORDS) for size, hits in enumerate(sums, 1))


def _is_label(phrase: _Phrase, spare: set[str]) -> bool:
    """Whether it is all terms, with only these stems."""
    return all(
        token.weight >= _TERM and spare.issuperset(token.stems) and not token.word.endswith("ed")
        for token in phrase.tokens
    )


def _clauses(sentence: Sentence, chances: Mapping[str, float]) -> Iterator[list[_Token]]:
    """People's names and the function words of other languages weigh nothing in them."""
    telling = sentence.terms.keys() & chances.keys()
    for clause in _CLAUSE_END.split(_MARKUP.sub("", sentence.bare)):
        tokens = map(_token, clause.split())
        yield [one._replace(weight=0) if telling.isdisjoint(one.stems) else one for one in tokens]


@lru_cache(maxsize=50_000)
def _token(text: str) -> _Token:
    found = words(text)
    terms = [term(word) for word in found]
    weight = max((weight for _, weight in terms), default=0.0)
    return _Token(text, text.lower(), len(found), weight, tuple(stem for stem, _ in terms))


def _phrases(
    tokens: Sequence[_Token], chances: Mapping[str, float], limit: int, asks: bool, to_beat: float
) -> Iterator[tuple[float, int, int]]:
    """Each phrase that fits, with the F score to expect of it, less for a ragged edge.

    Those that are too long for a label and cannot reach `to_beat` are passed over.
    """
    worths = [sum(chances.get(stem, _FUNCTION_WORD) for stem in token.stems) for token in tokens]
    to_come = list(accumulate(reversed(worths)))[::-1]
    ends = [_ends_well(tokens, at) for at in range(len(tokens))]
    for start in range(len(tokens)):
        if not (form := _starts_well(tokens, start)):
            continue
        is_question = not tokens[start].weight and tokens[start].word in _QUESTION_WORDS
        if is_question and not asks and tokens[start].word in _AUXILIARIES:
            continue
        length, size, hits, seen = -1, 0, 0.0, set()
        for at in range(start, len(tokens)):
            text, word, count, _, stems = tokens[at]
            length += len(text) + 1
            if length > limit and at > start:
                break
            size += count
            at_most = form * (hits + to_come[at]) / (size + _USUAL_WORDS)
            if at_most < to_beat and at - start >= _LONGEST_LABEL:
                break
            for stem in stems:
                hits += 0 if stem in seen else chances.get(stem, _FUNCTION_WORD)
                seen.add(stem)
            if at > start and word in _PERSONS:
                form *= 0.9 if is_question else 0.7
            elif at > start and word in _JOINERS:
                form *= 0.9 if word in ("and", "or", "when") else 0.75
            is_half = is_question or ("between" in seen and "and" not in seen)
            if ends[at] == 1 or (ends[at] and not is_half):
                brevity = (0.4, 0.4, 0.8, 1.0)[min(size, 3)]
                yield form * ends[at] * brevity * hits / (size + _USUAL_WORDS), start, at + 1


def _starts_well(tokens: Sequence[_Token], at: int) -> float:
    word, before = tokens[at].word, tokens[at - 1] if at else None
    if not tokens[at].weight:
        if word == "how" or (word in _QUESTION_WORDS and not before):
            return 1.0
        return 0.9 if word in _NEGATIONS and (not before or before.word in _PERSONS) else 0.0
    if word in _PREPOSITIONS or word in _AUXILIARIES or word in _JOINERS:
        return 0.0
    if before and before.word in _ARTICLES:
        return 1.0
    if before and (_is_one_name(before, tokens[at]) or (before.weight and word[0].isdigit())):
        return 0.4
    if tokens[at].weight < 0.15 or word.endswith("ly"):  # "looking at", "briefly"
        return 0.7
    if before is None:
        return 1.0
    if before.word in _NEGATIONS:  # the phrase would say the opposite
        return 0.4
    if before.word in _PREPOSITIONS or before.word in _JOINERS:
        return 0.92
    if before.word in _AUXILIARIES or before.word in _PERSONS:
        return 0.8
    return 0.85 if before.weight < TELLING else 0.6


def _ends_well(tokens: Sequence[_Token], at: int) -> float:
    word, after = tokens[at].word, tokens[at + 1] if at + 1 < len(tokens) else None
    if not tokens[at].weight:
        return float(after is None and word in _LAST_WORDS)
    if word in _PREPOSITIONS or word in _AUXILIARIES or word in _JOINERS:
        return 0.0
    if after is None:
        return 1.0
    is_amount = word.isdigit() and len(word) < 3 and after.weight  # "4" needs its "hours"
    if is_amount or _is_one_name(tokens[at], after):
        return 0.3
    # A light word is mostly a verb or an adjective, which needs what follows it.
    heavy = 1.0 if tokens[at].weight >= TELLING and not word.endswith(("ing", "ed", "er")) else 0.7
    if after.word in _JOINERS or after.word in _PREPOSITIONS:
        return heavy * (0.7 if after.word == "of" else 0.88)
    if after.word in _AUXILIARIES:
        return heavy * 0.82
    if after.word in _ARTICLES:
        return heavy * 0.5
    return heavy * (0.75 if after.weight < TELLING else 0.5)


def _is_one_name(first: _Token, second: _Token) -> bool:
    return bool(first.weight and second.weight) and first.text.istitle() and second.text.istitle()


def _written(chosen: _Phrase) -> str:
    first = chosen.tokens[0]
    phrase = " ".join(token.text for token in chosen.tokens).strip("#_~- ")
    if phrase.count("(") != phrase.count(")"):
        phrase = phrase.replace("(", " ").replace(")", " ").strip()
    is_english = first.word.partition("-")[0] in learned_weights()
    if first.text.islower() and (is_english or first.text.replace("'", "").isalpha()):
        phrase = phrase[:1].upper() + phrase[1:]
    return phrase + "?" * (chosen.asks and first.word in _QUESTION_WORDS)
