"""The few sentences that say most of what a day added to a topic."""

import heapq
import math
import re
from collections.abc import Collection, Mapping, Sequence
from operator import itemgetter

from stack_pipeline.analysis.points.cues import CONTINUES, any_of
from stack_pipeline.analysis.points.lexicon import word_set
from stack_pipeline.analysis.points.salience import Said
from stack_pipeline.analysis.points.sentences import Sentence, quotation

_OUTCOME = re.compile(
    r"\b"
    + any_of(
        """fixed, solved, resolved, merged, released, shipped, deployed, published, reproduced,
        turn(?:s|ed) out, root cause, caused by, the (?:problem|issue|cause|fix|answer) (?:is|was),
        (?:is|are|went) (?:now )?(?:live|out|done|ready|booked|signed), approved, rejected,
        has (?:accepted|signed), in (?:short|summary), tl;dr"""
    )
)
_CENTRALITY = 1.2  # how much more a word counts for being used often
_SAID_BEFORE = 0.7  # what is left of a word's worth once it has been quoted
_BREVITY = 0.65
_FEWEST_WORDS = 4
_LONG = 240  # characters, beyond which a digest would cut it short
_ENOUGH_SUBSTANCE = 0.9
_WORTH_QUOTING = 0.24
_WORTH_ADDING = 0.4  # of the best sentence's score
_OPENS_A_QUESTION = word_set("is are does do can how why who which")
_CHATTY = word_set("uh um er erm hmm maybe guess know think i i'm my you your")
_ABOUT_THE_CHAT = word_set("thanks thank thx sorry lol haha hi hello hey")


def lead_sentence(
    first: Sequence[Sentence], chances: Mapping[str, float], said: Said
) -> tuple[Sentence, str]:
    """The sentence of the opening that best says what the topic is, and its quotation."""

    def score(sentence: Sentence) -> float:
        covered = sum(chances[stem] for stem in sentence.terms)
        return covered * _form(sentence) / math.sqrt(len(sentence.words) + 10)

    best = max(first, key=score)
    return best, _quoted(best, said)


def key_sentences(
    said: Said,
    uses: Mapping[str, int],
    quoted: Sequence[Sentence],
    answers: Collection[int],
    count: int,
) -> list[tuple[Sentence, str]]:
    """Best first. Each brings up what the topic dwells on and no quotation has yet."""
    worth = {stem: math.log1p(count) ** _CENTRALITY for stem, count in uses.items()}
    taken: set[int] = set()

    def take(sentence: Sentence) -> None:
        taken.add(sentence.message.key)
        for stem in sentence.terms:
            worth[stem] *= _SAID_BEFORE

    def density(sentence: Sentence) -> float:
        told = sum([weight * worth[stem] for stem, weight in sentence.terms.items()])
        return told / math.pow(len(sentence.words) + 10, _BREVITY)

    for sentence in quoted:
        take(sentence)
    candidates = (s for own in said for s in own if s.message.key not in taken and _is_quotable(s))
    shortlist = [
        (sentence, _merit(sentence) * (1.3 if sentence.message.key in answers else 1.0))
        for sentence in heapq.nlargest(5 * count, candidates, key=density)
    ]
    chosen: list[tuple[Sentence, str]] = []
    floor = _WORTH_QUOTING
    while shortlist and len(chosen) < count:
        score, best = max(((density(s) * merit, s) for s, merit in shortlist), key=itemgetter(0))
        if score < floor:
            break
        floor = max(floor, _WORTH_ADDING * score)
        chosen.append((best, _quoted(best, said)))
        take(best)
        shortlist = [(s, merit) for s, merit in shortlist if s.message is not best.message]
    return chosen


def _is_quotable(sentence: Sentence) -> bool:
    is_full = len(sentence.words) >= _FEWEST_WORDS and sentence.substance >= _ENOUGH_SUBSTANCE
    return is_full and sentence.is_prose


def _merit(sentence: Sentence) -> float:
    outcome = 1.8 if _OUTCOME.search(sentence.plain) else 1.0
    chattiness = sum(word in _CHATTY for word in sentence.words)
    return _form(sentence) * outcome * 0.82**chattiness * (0.4 if _asks(sentence) else 1.0)


def _asks(sentence: Sentence) -> bool:
    return sentence.is_question or sentence.words[0] in _OPENS_A_QUESTION


def _form(sentence: Sentence) -> float:
    """Less for what reads badly out of its place."""
    form = 1.0 if sentence.is_prose else 0.3
    if not _ABOUT_THE_CHAT.isdisjoint(sentence.words[:3]):
        form *= 0.8
    if sentence.plain.endswith(":") or sentence.end - sentence.start > _LONG:
        form *= 0.6
    return form


def _quoted(sentence: Sentence, said: Said) -> str:
    own = next(own for own in said if own and own[0].message is sentence.message)
    at = next(at for at, other in enumerate(own) if other is sentence)
    if at and CONTINUES.match(sentence.plain):
        return quotation(own, at, -1, sentence.substance + 0.01)
    return quotation(own, at, 1, 2.0)
