"""A subject line: the phrase of a stack's messages that best covers its salient words."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from stack_pipeline.analysis.points.people import Utterance
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.text.lexicon import CONTENT_WORD_WEIGHT, learned_weights, term_of
from stack_pipeline.text.parsing import BREAK, Sentence
from stack_pipeline.text.words import word_set, words

_USUAL_WORDS = 8  # more than people's titles have, as a quoted phrase needs more to be clear
_FUNCTION_WORD = 0.11  # its chance of being in one
_LATER_MESSAGE = 0.7  # a reply mostly names a detail, not the subject
_SENTENCES_TRIED = 12
_ESTIMATE_NEEDED = 0.9  # beside the best score so far; function words can add to an estimate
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
_weight = attrgetter("weight")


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


class _Candidate(NamedTuple):
    """A sentence that may hold the title."""

    estimate: float  # of its best phrase's score
    factor: float  # on the score of each of its phrases
    sentence: Sentence


def choose_title(utterances: Sequence[Utterance], chances: Mapping[str, float], limit: int) -> str:
    """The best phrase, after a label if it leaves out a recurring term. Empty if there is none.

    `chances` has each stem's chance of being in a title that a person would give.
    """
    candidates = _candidates(utterances, chances)
    best = _Phrase(0, (), False)
    for estimate, factor, sentence in candidates:
        if estimate < _ESTIMATE_NEEDED * best.score:
            break
        asks = sentence.is_question
        for tokens in _clauses(sentence, chances):
            for score, start, end in _phrases(tokens, chances, limit, asks, best.score / factor):
                if factor * score > best.score:
                    best = _Phrase(factor * score, tokens[start:end], asks)
    if not best.tokens:
        return ""
    title = shorten(_format_phrase(best), limit)
    labelled = (f"{label}: {title}" for label in _labels(title, utterances, candidates, chances))
    fitting = (text for text in labelled if len(text) <= limit)
    longer = max(fitting, key=lambda text: fit(text, chances), default=title)
    return longer if fit(longer, chances) > _WORTH_A_LABEL * fit(title, chances) else title


def fit(title: str, chances: Mapping[str, float]) -> float:
    """The share of its words that it can be expected to have in common with a person's title."""
    token = _token(title)
    return sum([chances.get(one, 0) for one in dict.fromkeys(token.stems)]) / (
        token.size + _USUAL_WORDS
    )


def best_possible_fit(chances: Iterable[float]) -> float:
    """The `fit` of a title that is made of just the best of the words with these chances."""
    hits, size = 0.0, _USUAL_WORDS
    for chance in sorted(chances, reverse=True):
        if chance * size <= hits:
            break
        hits, size = hits + chance, size + 1
    return hits / size


def _candidates(utterances: Sequence[Utterance], chances: Mapping[str, float]) -> list[_Candidate]:
    """The sentences that are likeliest to hold the title, the best first."""
    found: list[_Candidate] = []
    for _, sentences in utterances:
        base = _LATER_MESSAGE if found else 1.0
        for sentence in sentences:
            if sentence.terms:
                factor = base if sentence.is_prose else 0.6 * base
                estimate = best_possible_fit([chances.get(one, 0) for one in sentence.terms])
                found.append(_Candidate(factor * estimate, factor, sentence))
    return sorted(found, key=lambda one: -one.estimate)[:_SENTENCES_TRIED]


def _labels(
    title: str,
    utterances: Sequence[Utterance],
    candidates: Sequence[_Candidate],
    chances: Mapping[str, float],
) -> Iterator[str]:
    """Phrases of one or two terms that several messages use and that the title lacks."""
    seen: set[str] = set()
    spare: set[str] = set()
    for _, sentences in utterances:
        own: set[str] = set().union(*(sentence.terms for sentence in sentences))
        spare |= seen & own
        seen |= own
    spare.difference_update(_token(title).stems)
    needed = (_WORTH_A_LABEL - 1) * fit(title, chances) * (_token(title).size + _USUAL_WORDS)
    for *_, sentence in candidates:
        if sum(chances.get(one, 0) for one in sentence.terms if one in spare) <= needed:
            continue
        for tokens in _clauses(sentence, chances):
            for start, first in enumerate(tokens):
                if _is_label(first, spare) and _starts_well(tokens, start):
                    for end, last in enumerate(tokens[start : start + _LONGEST_LABEL], start):
                        if _is_label(last, spare) and _ends_well(tokens, end):
                            yield _format_phrase(_Phrase(0, tokens[start : end + 1], False))


def _is_label(token: _Token, spare: set[str]) -> bool:
    """Whether it is a term, with only these stems."""
    is_term = token.weight >= _TERM and not token.word.endswith("ed")
    return is_term and spare.issuperset(token.stems)


def _clauses(sentence: Sentence, chances: Mapping[str, float]) -> Iterator[list[_Token]]:
    """The tokens of each clause. Names and other languages' function words weigh nothing."""
    counted = sentence.terms.keys() & chances.keys()
    for clause in _tokens_by_clause(sentence.bare):
        tokens = [
            _weightless(one) if one.weight and counted.isdisjoint(one.stems) else one
            for one in clause
        ]
        if any(map(_weight, tokens)):
            yield tokens


@lru_cache(maxsize=15_000)  # A title and its label read a sentence, for a stack and for an episode.
def _tokens_by_clause(text: str) -> tuple[tuple[_Token, ...], ...]:
    clauses = _CLAUSE_END.split(_MARKUP.sub("", text))
    return tuple(tuple(map(_token, clause.split())) for clause in clauses)


def _weightless(token: _Token) -> _Token:
    return _Token(token.text, token.word, token.size, 0, token.stems)


@lru_cache(maxsize=50_000)
def _token(text: str) -> _Token:
    found = words(text)
    terms = [term_of(word) for word in found]
    weight = max((term.weight for term in terms), default=0.0)
    return _Token(text, text.lower(), len(found), weight, tuple(term.stem for term in terms))


def _phrases(
    tokens: Sequence[_Token], chances: Mapping[str, float], limit: int, asks: bool, to_beat: float
) -> Iterator[tuple[float, int, int]]:
    """Each phrase that fits, with the F score to expect of it, less for a ragged edge.

    Those that cannot reach `to_beat` are passed over.
    """
    worths = [sum(chances.get(stem, _FUNCTION_WORD) for stem in token.stems) for token in tokens]
    to_come = list(accumulate(reversed(worths)))[::-1]
    if best_possible_fit(worths) < to_beat:
        return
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
            if at_most < to_beat:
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
    """From 0 to 1: how natural it is for a phrase to start at this token."""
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
    return 0.85 if before.weight < CONTENT_WORD_WEIGHT else 0.6


def _ends_well(tokens: Sequence[_Token], at: int) -> float:
    """From 0 to 1: how natural it is for a phrase to end at this token."""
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
    heavy = (
        1.0
        if tokens[at].weight >= CONTENT_WORD_WEIGHT and not word.endswith(("ing", "ed", "er"))
        else 0.7
    )
    if after.word in _JOINERS or after.word in _PREPOSITIONS:
        return heavy * (0.7 if after.word == "of" else 0.88)
    if after.word in _AUXILIARIES:
        return heavy * 0.82
    if after.word in _ARTICLES:
        return heavy * 0.5
    return heavy * (0.75 if after.weight < CONTENT_WORD_WEIGHT else 0.5)


def _is_one_name(first: _Token, second: _Token) -> bool:
    return bool(first.weight and second.weight) and first.text.istitle() and second.text.istitle()


def _format_phrase(chosen: _Phrase) -> str:
    first = chosen.tokens[0]
    phrase = " ".join(token.text for token in chosen.tokens).strip("#_~- ")
    if phrase.count("(") != phrase.count(")"):
        phrase = phrase.replace("(", " ").replace(")", " ").strip()
    is_english = first.word.partition("-")[0] in learned_weights()
    if first.text.islower() and (is_english or first.text.replace("'", "").isalpha()):
        phrase = phrase[:1].upper() + phrase[1:]
    return phrase + "?" * (chosen.asks and first.word in _QUESTION_WORDS)
