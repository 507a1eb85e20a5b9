"""The people of a stack: whom a name stands for, and their messages' sentences without names."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from stack_pipeline.core.records import Message
from stack_pipeline.text.lexicon import learned_weights
from stack_pipeline.text.parsing import BREAK, Mention, Sentence, overall_language, parse
from stack_pipeline.text.words import stem, words

_ADDRESS = re.compile(r"([^\s:,]{2,32})( ?[:,])? ?")


class Utterance(NamedTuple):
    """A message with the sentences of its prose, in which people's names are no terms."""

    message: Message
    sentences: Sequence[Sentence]


def language_of(utterances: Iterable[Utterance]) -> str:
    return overall_language([parse(one.message.content) for one in utterances])


class People:
    def __init__(self, authors: Iterable[str]) -> None:
        distinct = list(dict.fromkeys(authors))
        self._by_name: dict[str, str] = {}
        for author in distinct:
            first = author.lower().partition(" ")[0]
            self._by_name[first] = first.title() if first in self._by_name else author
        self._by_name |= {author.lower(): author for author in distinct}
        self.stems: set[str] = set().union(*map(_name_stems, distinct))

    def find(self, name: str) -> str | None:
        """The author with this name or first name."""
        return self._by_name.get(name.lower())

    def named_in(self, sentences: Iterable[Sentence]) -> list[str]:
        """Whom an utterance's sentences address or mention, by their full name if it is known."""
        mentions = (mention for sentence in sentences for mention in sentence.mentions)
        return [self.find(name + rest) or self.find(name) or name for name, rest in mentions]

    def utterance(self, message: Message) -> Utterance:
        return Utterance(message, [*map(self._without_names, parse(message.content).sentences)])

    def _without_names(self, sentence: Sentence) -> Sentence:
        bare, mentions = sentence.bare, sentence.mentions
        for name, rest in mentions:
            if rest and self.find(name + rest):  # a surname that is also a common word
                bare = bare.replace(BREAK + rest, BREAK, 1)
        address = _ADDRESS.match(bare)
        # "ana will" has the name as its subject, where "ana: ..." and "ana_99 ..." address her.
        if address and (address[2] or not address[1].isalpha()) and self.find(address[1]):
            bare, mentions = (
                f"{BREAK} {bare[address.end() :]}",
                (Mention(address[1], ""), *mentions),
            )
        if bare is sentence.bare and self.stems.isdisjoint(sentence.terms):
            return sentence
        kept = sentence.words if bare is sentence.bare else words(bare)
        content = [
            one for one in sentence.content if one.stem not in self.stems and one.word in kept
        ]
        terms = {one.stem: one.weight for one in content}
        return Sentence(
            sentence.start, sentence.end, sentence.text, bare, kept, content, terms, mentions
        )


@lru_cache(maxsize=10_000)
def _name_stems(author: str) -> frozenset[str]:
    """The stems of those words of a name that are not common English words too."""
    return frozenset(stem(word) for word in words(author) if word not in learned_weights())
