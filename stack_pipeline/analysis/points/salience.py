"""What a stack is about: how likely a person would be to name it with each of its words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from stack_pipeline.analysis.points.lexicon import everyday_words, term
from stack_pipeline.analysis.points.reading import Reading
from stack_pipeline.analysis.points.sentences import Sentence

_STEMS_KEPT = 30
_HALF_LIFE = 12  # messages, after which what earlier days said counts half
_REPLY = 0.2  # beside the opening, which was written to say what the matter is
_IDLE = 0.4  # a message that tells nothing, beside one that is surely a point
_SHARED = 0.5  # the power of the number of people who use a word
_TRUST = 0.5  # in the encoder, which learned its names from talk of software
_USUAL = 0.25  # the chance of a term of art that opens a message
_WORDS_IN_A_NAME = 5

Said = Sequence[Sequence[Sentence]]  # the sentences of each message
Subject = Mapping[str, float]  # each stem's chances of naming it, summed over the messages


def subject_of(said: Said, readings: Sequence[Reading], earlier: Subject) -> Subject:
    """The subject after these messages, of which the encoder may have read none."""
    read = {reading.message.key: reading for reading in readings}
    telling = [own for own in said if any(sentence.terms for sentence in own)]
    everyday = everyday_words(word for own in telling for one in own for word in one.words)
    added: defaultdict[str, float] = defaultdict(float)
    users = defaultdict(set)
    for at, own in enumerate(telling):
        message, title_words = own[0].message, {}
        share = _REPLY if earlier else _REPLY + (1 - _REPLY) / (1 + at) ** 2
        if reading := read.get(message.key):
            share *= _IDLE + (1 - _IDLE) * reading.chances["useful"]
            title_words = reading.encoding.title_words
        uses: Counter[str] = Counter()
        for stem, chance in _chances(own, title_words, everyday):
            uses[stem] += 1
            added[stem] += share * chance / uses[stem] ** 2  # a pasted log repeats itself
            users[stem].add(message.author)
    fading = 0.5 ** (len(telling) / _HALF_LIFE)
    return {stem: fading * amount for stem, amount in earlier.items()} | {
        stem: fading * earlier.get(stem, 0) + amount * len(users[stem]) ** _SHARED
        for stem, amount in added.items()
    }


def salience(subject: Subject) -> dict[str, float]:
    """Each stem's chance of being in the name, which is no longer where more is said."""
    total = sum(carried(subject).values()) or 1
    return {stem: -math.expm1(-_WORDS_IN_A_NAME * own / total) for stem, own in subject.items()}


def carried(subject: Subject) -> dict[str, float]:
    """The part of it that is kept for the next day."""
    leading = sorted(subject, key=lambda stem: -subject[stem])[:_STEMS_KEPT]
    return {stem: round(subject[stem], 4) for stem in leading}


def _chances(
    own: Sequence[Sentence], title_words: Mapping[str, float], everyday: frozenset[str]
) -> Iterator[tuple[str, float]]:
    """For each use of a word. One that was not read goes by its weight, place and capital."""
    place = 0
    for sentence in own:
        capitals = {one.lower().strip(",.?!") for one in sentence.bare.split()[1:] if one.istitle()}
        for word in sentence.words:
            stem, weight = term(word)
            if weight and stem in sentence.terms and word not in everyday:
                usual = _USUAL * weight * (1.5 if word in capitals else 1) / (1 + place / 8)
                usual *= 1 if sentence.is_prose else 0.4
                parts = [title_words[part] for part in word.split("_") if part in title_words]
                yield stem, _TRUST * max(parts, default=usual) + (1 - _TRUST) * usual
                place += 1
