"""Tells whether a later statement reverses a decision: the same subject, and a real conflict."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from stack_pipeline.text.cleaning import without_links
from stack_pipeline.text.dates import MONTHS, WEEKDAYS
from stack_pipeline.text.lexicon import term_of
from stack_pipeline.text.words import stem, word_set, words

_TIMES = frozenset(map(stem, f"{WEEKDAYS}|{MONTHS}|today|tonight|tomorrow|week|next|pm".split("|")))
# These say that something is decided or changed, and not what.
_NO_SUBJECT = frozenset(
    stem(word)
    for word in word_set(
        """decision decided agreed final update change plan instead correction thoughts second
        revised reversing scratch minds actually use go goes keep make get gets put move switch new
        old"""
    )
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
_CLAUSE_END = re.compile(r"[.,;:!?](?:\s|$)|[\n()—–]| - |\b(?:and|but|so|because|since)\b")
_TENTATIVE = re.compile(r"\b(?:if|unless|maybe|perhaps|might|could|would|whether)\b|\?")
_NEGATION = re.compile(r"\b(?:not|never|no|without)\b|n't\b")
_ENDS_NEGATED = re.compile(rf"(?:{_NEGATION.pattern})(?: \w+){{0,2}} $")
_CHANGE_OF_MIND = re.compile(
    r"\b(?:change of plans?|new plan|second thoughts?|scratch that|revers(?:ing|ed|al)|correction:"
    r"|revis(?:ing|ed decision)|after all|instead(?! of)|changed (?:my|our) minds?)(?!\w)"
    r"|\b(?:we|i|we'll|let's) (?:reverse|overrule|withdraw)\b"
    rf"|, not (?:the |on |at )?(?:[$£€\d]|{WEEKDAYS})"
)
_DROPS_WHAT_FOLLOWS = re.compile(
    r"\b(?:no longer|no more|instead of|rather than|scrap(?:ping)?|cancel(?:l?ing)?|forget"
    r"|(?:drop|stop)(?:ping)?(?! (?:off|by|in|round)\b)|ditch(?:ing)?|abandon(?:ing)?"
    r"|replac(?:e|ing)|call(?:ing)? off|(?:mov|switch)\w+ (?:\w+ ){0,3}?(?:from|off)"
    r"|(?:we're|we are) not|we won't|we will not)\b"
)
_DROPS_WHAT_PRECEDES = re.compile(
    r"(?:'s|\b(?:is|are|was|were|will be|has been|have been)) (?:now )?"
    r"(?:off(?: then)?\s*$|(?:cancell?ed|called off|scrapped|dropped|dead|terminated|postponed)\b)"
)
_MOVES_WHAT_PRECEDES = re.compile(
    r"\b(?:moves|moved|switches|changes|pushed|put back|postponed|rescheduled|brought forward)"
    rf"(?: \w+)? to\b|\b(?:is|are) now(?=(?: on| at| the)? (?:[$£€\d]|{WEEKDAYS}))"
)
_MOVES_WHAT_FOLLOWS = re.compile(
    r"\b(?:mov(?:e|ing)|switch(?:ing)?|postpon(?:e|ing)) (?P<what>(?:\S+ ){1,4}?)to\b"
)
_WHERE_DECIDED = re.compile(r"\b(?:in|at|on|during|per) (?:the|our|today's) (?:meeting|call)\b")
_PREPOSITION = re.compile(r"\b(?:to|for|as|on|in|at|with|until)\b")
_PURPOSE = re.compile(r"\bfor ((?:[\w-]+ ?){1,3})")
_CHOSEN_FOR = re.compile(r"\b(?:us(?:e|ing)|keep(?:ing)?|go(?:ing)? with) (?:\S+ ){1,2}for (.+)")
_FIGURE_OR_UNIT = re.compile(r"(?<![\w/#.-])\d+(?:[.,:]\d+)*|[^\W\d]+|[$£€%]")
# Such a number says which thing is meant, and not how much or when.
_NUMBERED_THING = re.compile(
    r"(?:#|\b(?:pr|issue|ticket|bug|invoice|order|room|floor|unit|tank|table|number|version) )\d\S*"
)
_WORDS_NAMING = 2  # a thing, after a word such as "scrap" or "not"
_DAYS_IN_FORCE = {"today": 0, "tonight": 0, "tomorrow": 1}
_DAYS_TO_REFIGURE = 7  # Later, the same words with another figure are the next time round.


class _Statement(NamedTuple):
    terms: frozenset[str]  # the stems of all but its function words
    standing: frozenset[str]  # those that it neither drops nor denies
    subject: frozenset[str]  # those that are no figures or times
    purpose: frozenset[str]  # what it is said to be for
    chosen_for: frozenset[str]  # what it picks something for, as in "we use Postgres for billing"
    qualifiers: dict[str, str]  # the term that stands directly before another
    lead: str  # the first thing that it names
    dropped: tuple[frozenset[str], ...]  # the things that it gives up
    moved: tuple[tuple[str, str], ...]  # the things that it moves, each with where to
    is_change_of_mind: bool
    figures: dict[str, set[str]]
    numbered: list[str]


def may_reverse(text: str) -> bool:
    """Return whether the text could reverse any decision at all."""
    own = _read(text)
    return bool(own.dropped or own.moved or own.is_change_of_mind or own.figures)


def reverses(later: str, decision: str, days_apart: int) -> bool:
    """Return whether the later text gives up, moves or replaces the thing that was decided."""
    new, old = _read(later), _read(decision)
    if _are_for_other_ends(new, old):
        return False
    if any(word in old.terms and days_apart > days for word, days in _DAYS_IN_FORCE.items()):
        return False
    # Only what still stands counts: to drop what the decision dropped is to carry it out.
    return (
        any(_names(old, thing, new) for thing in new.dropped)
        or any(_names(old, {thing}, new) and to not in old.standing for thing, to in new.moved)
        or (new.is_change_of_mind and _is_other_choice(new, old))
        or (days_apart <= _DAYS_TO_REFIGURE and _changes_a_figure(new, old))
    )


def _names(old: _Statement, thing: Set[str], new: _Statement) -> bool:
    """Whether the decision stands on the thing. A design meeting is not a billing meeting."""
    qualified = thing & old.qualifiers.keys() & new.qualifiers.keys()
    return thing <= old.standing and all(
        new.qualifiers[one] in old.terms or old.qualifiers[one] in new.terms for one in qualified
    )


def _are_for_other_ends(new: _Statement, old: _Statement) -> bool:
    """Whether each is for something that the other never names, as billing and search."""
    are_apart = new.purpose.isdisjoint(old.terms) and old.purpose.isdisjoint(new.terms)
    return bool(new.purpose and old.purpose) and are_apart


def _is_other_choice(new: _Statement, old: _Statement) -> bool:
    shared, fewest = len(new.subject & old.subject), min(len(new.subject), len(old.subject))
    is_same_need = bool(new.chosen_for) and new.chosen_for == old.chosen_for
    is_same_subject = shared >= max(2, fewest / 2) or new.lead in old.subject or is_same_need
    is_same_subject |= bool(shared) and new.lead in old.terms - _TIMES  # as in "release 3.3"
    denies = not old.standing.isdisjoint(new.terms - new.standing)
    restates = new.standing <= old.standing or old.standing <= new.standing
    return is_same_subject and (denies or not restates)


def _changes_a_figure(new: _Statement, old: _Statement) -> bool:
    """Whether only a date or an amount differs. A word of its own makes it another matter."""
    units = new.figures.keys() & old.figures.keys()
    is_changed = any(new.figures[unit].isdisjoint(old.figures[unit]) for unit in units)
    is_same_subject = (new.subject, new.numbered) == (old.subject, old.numbered)
    return is_changed and is_same_subject and bool(new.subject)


@lru_cache(maxsize=5000)
def _read(text: str) -> _Statement:
    plain = _WHERE_DECIDED.sub("", without_links(text).lower().replace("’", "'"))
    stated = " ".join(one for one in _SENTENCE_END.split(plain) if not _TENTATIVE.search(one))
    clauses = _CLAUSE_END.split(stated)
    terms = frozenset(_terms(plain))
    dropped = tuple(filter(None, (thing for one in clauses for thing in _dropped(one))))
    denied = (_thing_after(cue) for one in clauses for cue in _NEGATION.finditer(one))
    return _Statement(
        terms=terms,
        standing=terms.difference(*dropped, *denied),
        subject=_without_figures(terms),
        purpose=_without_figures(_terms(" ".join(_PURPOSE.findall(plain)))),
        chosen_for=_without_figures(_terms(" ".join(_CHOSEN_FOR.findall("\n".join(clauses))))),
        qualifiers={
            thing: before
            for clause in clauses
            for before, thing in pairwise(map(_stem_if_term, words(clause)))
            if thing and _without_figures([before])
        },
        lead=next(filter(None, map(_first_thing, clauses)), ""),
        dropped=dropped,
        moved=tuple(move for one in clauses for move in _moved(one)),
        is_change_of_mind=bool(_CHANGE_OF_MIND.search(stated)),
        figures=_figures(_NUMBERED_THING.sub("", stated)),
        numbered=_NUMBERED_THING.findall(plain),
    )


def _dropped(clause: str) -> Iterator[frozenset[str]]:
    yield from map(_thing_after, _affirmed(_DROPS_WHAT_FOLLOWS, clause))
    for cue in _affirmed(_DROPS_WHAT_PRECEDES, clause):
        yield frozenset(_terms(clause[: cue.start()])[-1:])


def _moved(clause: str) -> Iterator[tuple[str, str]]:
    for pattern in (_MOVES_WHAT_PRECEDES, _MOVES_WHAT_FOLLOWS):
        for cue in _affirmed(pattern, clause):
            thing = _terms(cue.groupdict().get("what") or clause[: cue.start()])
            destination = _terms(clause[cue.end() :])
            if thing and thing[-1].isalpha() and destination:
                yield thing[-1], destination[0]


def _affirmed(pattern: re.Pattern[str], clause: str) -> Iterator[re.Match[str]]:
    """The pattern's matches, but for those such as "we won't cancel"."""
    cues = pattern.finditer(clause)
    return (cue for cue in cues if not _ENDS_NEGATED.search(clause[: cue.start()]))


def _thing_after(cue: re.Match[str]) -> frozenset[str]:
    return frozenset(_terms(_PREPOSITION.split(cue.string[cue.end() :])[0])[:_WORDS_NAMING])


def _first_thing(clause: str) -> str:
    """The last word of the first run of terms, as "billing docs" are docs and not billing."""
    stems = map(_stem_if_term, words(clause))
    return ["", *takewhile(bool, dropwhile(lambda one: not one, stems))][-1]


def _terms(text: str) -> list[str]:
    return list(filter(None, map(_stem_if_term, words(text))))


def _stem_if_term(word: str) -> str:
    term = term_of(word.removesuffix("'s"))
    return term.stem if term.weight and term.stem not in _NO_SUBJECT else ""


def _without_figures(terms: Iterable[str]) -> frozenset[str]:
    return frozenset(term for term in terms if term.isalpha()) - _TIMES


def _figures(text: str) -> dict[str, set[str]]:
    """The figures by the word or sign beside them, as 45 minutes cannot replace 2 o'clock."""
    found = defaultdict(set)
    for pair in pairwise(_FIGURE_OR_UNIT.findall(text)):
        for figure, unit in (pair, pair[::-1]):
            if figure[0].isdigit() and not unit[0].isdigit():
                found[unit].add(figure)
    return dict(found)
