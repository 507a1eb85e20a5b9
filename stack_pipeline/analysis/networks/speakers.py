"""Who speaks to whom in a stretch of one conversation."""

from collections.abc import Container, Iterable, Sequence
from functools import lru_cache

import numpy as np

from stack_pipeline.analysis.networks.features import Indexes
from stack_pipeline.analysis.networks.text_features import TextFeatures
from stack_pipeline.text.words import words

NOBODY = -1
_MID_SENTENCE = 0.5  # a name in the middle of a sentence, beside 1 for one that is addressed


@lru_cache(maxsize=20_000)
def aliases(author: str) -> tuple[str, ...]:
    """The words by which others may call an author, the likeliest first."""
    parts = words(author)[:4]
    bare = (part.strip("_0123456789") for part in parts)
    found = dict.fromkeys((*parts, "".join(parts), *bare))
    return tuple(name for name in found if len(name) > 1) or (author.lower(),)


class Speakers:
    """Who writes and who is named in each message. People are numbered, and each array has a row
    for each message."""

    def __init__(
        self, authors: Sequence[str], texts: Sequence[TextFeatures], common_words: Container[str]
    ) -> None:
        numbers: dict[str, int] = {}
        who = [numbers.setdefault(author.rstrip("_"), len(numbers)) for author in authors]
        self._by_alias: dict[str, list[int]] = {}
        for author, person in numbers.items():
            for alias in aliases(author):
                self._by_alias.setdefault(alias, []).append(person)
        self._common_words = common_words
        self._distinctive = {alias for alias in self._by_alias if alias not in common_words}
        self.author = np.array(who)
        self.wrote = np.eye(len(numbers), dtype=np.float32)[self.author]
        self.spoken = self.wrote.cumsum(axis=0)  # each person's messages so far
        # The spare last column is what NOBODY selects.
        self.names = np.zeros((len(who), len(numbers) + 1), np.float32)
        targets = []
        for index, own in enumerate(texts):
            named = self._named_in(own)
            named.pop(who[index], None)
            for person, strength in named.items():
                self.names[index, person] = strength
            targets.append(max(named, key=named.__getitem__) if named else NOBODY)
        self.target = np.array(targets)
        self.before = Neighbours(who, targets, range(len(who)))
        self.after = Neighbours(who, targets, reversed(range(len(who))))

    def _named_in(self, text: TextFeatures) -> dict[int, float]:
        """The people whom a text names, each with how surely it addresses them."""
        named: dict[int, float] = {}
        for word in text.addressed:
            for person in self._by_alias.get(word) or self._with_similar_name(word):
                named[person] = 1
        for word in sorted(self._distinctive.intersection(text.words)):
            at_an_end = word in (text.words[0], text.words[-1])
            for person in self._by_alias[word]:
                named.setdefault(person, 1 if at_an_end else _MID_SENTENCE)
        if not named and text.words and text.words[0] not in self._common_words:
            named = dict.fromkeys(self._with_similar_name(text.words[0]), _MID_SENTENCE)
        return named

    def _with_similar_name(self, word: str) -> list[int]:
        """The people whose name the word shortens, misspells at its end, or declines."""
        if len(word) < 3 or word in self._common_words:
            return []
        start = word[: max(4, len(word) - 2)]
        return [
            person
            for alias, persons in self._by_alias.items()
            if alias.startswith(start)
            for person in persons
        ]


class Neighbours:
    """For each message, the nearest others on one side of it that involve its author, or NOBODY."""

    def __init__(
        self, authors: Sequence[int], targets: Sequence[int], order: Iterable[int]
    ) -> None:
        spoke: dict[int, int] = {}
        named: dict[int, int] = {}
        was_named: dict[int, int] = {}
        rows = [(NOBODY, NOBODY, NOBODY)] * len(authors)
        for index in order:
            author, target = authors[index], targets[index]
            rows[index] = (
                spoke.get(author, NOBODY),
                named.get(author, NOBODY),
                was_named.get(author, NOBODY),
            )
            spoke[author] = index
            if target != NOBODY:
                named[author] = was_named[target] = index
        self.all: Indexes = np.array(rows).T
        self.own, self.naming, self.named = self.all
        self.partner = np.array([*targets, NOBODY])[self.naming]  # whom the author names there
        self.caller = np.array([*authors, NOBODY])[self.named]  # who names the author there
