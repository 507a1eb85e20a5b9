"""Picks the passages that fit a query best, by its words (BM25) and by its meaning."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from math import log

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.analysis.search.scanning import Scan
from stack_pipeline.analysis.search.terms import QueryWord

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]

SATURATION = 0.9  # BM25's k1
LENGTH_WEIGHT = 0.5  # BM25's b
FAMILY_SHARE = 0.4  # of a word's weight; the rest is for its own stem
FEWEST_MESSAGES = 500  # In a tiny archive every word that is there would seem common.
MEANING_WEIGHT = 0.7  # beside a word score that runs from 0 to 1


@dataclass(frozen=True, slots=True)
class Match:
    """How one message fits a query. Its scores run up to 1 for any query."""

    key: int
    day: date
    passage: int
    words: float
    coverage: float  # the share of the query that it has, rare words counting most
    passage_words: float
    passage_coverage: float
    meaning: float  # of its passage
    opens_unit: bool


def shares(scan: Scan, words: Sequence[QueryWord]) -> dict[int, float]:
    """Each term's share of the query, by its rarity in the archive."""
    weights: dict[int, float] = {}
    for word in words:
        for term, share in ((word.stem, 1 - FAMILY_SHARE), (word.family, FAMILY_SHARE)):
            holders = len(_runs(scan.occurrences[term])[0])
            rarity = log((max(len(scan.entries), FEWEST_MESSAGES) + 1) / (holders + 0.5))
            weights[term] = weights.get(term, 0) + share * rarity
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


class Scores:
    """How each message in scope, and each passage, fits a query."""

    def __init__(self, scan: Scan, share_of: Mapping[int, float]) -> None:
        self._scan = scan
        lengths = scan.entries["terms"].astype(np.float64)
        opens = scan.entries["opens_passage"]
        self._starts, self._passage_of = np.flatnonzero(opens), np.cumsum(opens) - 1
        # A filter keeps other people's words from counting, too.
        found = {term: held[scan.in_scope[held]] for term, held in scan.occurrences.items()}
        self._words, self._coverage = _bm25(found, share_of, lengths)
        self._passage_words, self._passage_coverage = _bm25(
            {term: self._passage_of[held] for term, held in found.items()},
            share_of,
            np.add.reduceat(lengths, self._starts),
        )

    def of_best_passages(self, count: int, meaning_weight: float = MEANING_WEIGHT) -> list[Match]:
        best_words = np.maximum.reduceat(self._words, self._starts)
        fit = (self._passage_words + best_words) / 2 + meaning_weight * self._scan.meaning
        fit[~np.logical_or.reduceat(self._scan.in_scope, self._starts)] = 0
        chosen = np.zeros(len(fit), np.bool_)
        chosen[_top(fit, count)] = True
        return self._matches(chosen[self._passage_of])

    def of_messages(self, keys: Collection[int]) -> list[Match]:
        return self._matches(np.isin(self._scan.entries["key"], list(keys)))

    def best_word_matches(self, count: int) -> dict[int, date]:
        """The messages that have as much of the query as any has, best first, with their days."""
        is_full = self._coverage >= self._coverage.max() - 1e-9
        entries = _top(self._words * is_full, count)[::-1]
        days = map(date.fromordinal, self._scan.days[entries].tolist())
        return dict(zip(self._scan.entries["key"][entries].tolist(), days, strict=True))

    def _matches(self, wanted: NDArray[np.bool_]) -> list[Match]:
        scan = self._scan
        return [
            Match(
                key=int(scan.entries["key"][entry]),
                day=date.fromordinal(scan.days[entry]),
                passage=(passage := int(self._passage_of[entry])),
                words=float(self._words[entry]),
                coverage=float(self._coverage[entry]),
                passage_words=float(self._passage_words[passage]),
                passage_coverage=float(self._passage_coverage[passage]),
                meaning=float(scan.meaning[passage]),
                opens_unit=bool(scan.entries["opens_unit"][entry]),
            )
            for entry in np.flatnonzero(wanted & scan.in_scope).tolist()
        ]


def _bm25(
    found: dict[int, Indexes], share_of: Mapping[int, float], lengths: Floats
) -> tuple[Floats, Floats]:
    scores, coverage = np.zeros(len(lengths)), np.zeros(len(lengths))
    usual = max(lengths.mean(), 1)
    for term, share in share_of.items():
        holders, counts = _runs(found[term])
        damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths[holders] / usual)
        scores[holders] += share * counts / (counts + damping)
        coverage[holders] += share
    return scores, coverage


def _runs(ordered: Indexes) -> tuple[Indexes, Indexes]:
    starts = np.flatnonzero(np.diff(ordered, prepend=-1))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _top(scores: Floats, count: int) -> Indexes:
    """The highest of the scores above zero. Among equals the later ones win."""
    cut = np.partition(scores, -count)[-count] if len(scores) > count else 0
    kept = np.flatnonzero((scores >= cut) & (scores > 0))
    return kept[np.argsort(scores[kept], kind="stable")[-count:]]
