"""What a stack is about: how likely a person would be to name it with each of its words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest

from stack_pipeline.analysis.points.classifying import Classified
from stack_pipeline.analysis.points.people import Utterance, language_of
from stack_pipeline.text.language import foreign_stop_words
from stack_pipeline.text.parsing import Sentence

_STEMS_KEPT = 30
_HALF_LIFE = 12  # messages, after which what earlier days said counts half
_REPLY = 0.2  # beside the opening, which was written to say what the matter is
_USELESS = 0.4  # a message that is surely no point, beside one that surely is
_PEOPLE_POWER = 0.5  # of the number of people who use a word
_ENCODER_SHARE = 0.5  # The encoder learned its titles from talk of software.
_USUAL = 0.25  # the chance of a term of art that opens a message
_WORDS_IN_A_TITLE = 5

Subject = Mapping[str, float]  # each stem's chances of being in the title, summed over messages


def update_subject(
    earlier: Subject, utterances: Sequence[Utterance], classified: Sequence[Classified] = ()
) -> Subject:
    """The subject after these messages. Those that are also in `classified` are weighed by it."""
    by_key = {one.message.key: one for one in classified}
    with_terms = [one for one in utterances if any(sentence.terms for sentence in one.sentences)]
    stop_words = foreign_stop_words(language_of(utterances))
    added: dict[str, float] = {}
    authors = defaultdict(set)
    for at, (message, sentences) in enumerate(with_terms):
        share, by_encoder = _REPLY if earlier else _REPLY + (1 - _REPLY) / (1 + at) ** 2, {}
        if one := by_key.get(message.key):
            share *= _USELESS + (1 - _USELESS) * one.chances["useful"]
            encoding = one.encoding
            by_encoder = dict(zip(encoding.title_words.split(), encoding.title_scores, strict=True))
        for stem, chance in _title_chances(sentences, by_encoder, stop_words).items():
            added[stem] = added.get(stem, 0) + share * chance
            authors[stem].add(message.author)
    fading = 0.5 ** (len(with_terms) / _HALF_LIFE)
    return {stem: fading * amount for stem, amount in earlier.items()} | {
        stem: fading * earlier.get(stem, 0) + amount * len(authors[stem]) ** _PEOPLE_POWER
        for stem, amount in added.items()
    }


def salience(subject: Subject) -> dict[str, float]:
    """Each stem's chance of being in the title, which is no longer where more is said."""
    scale = -_WORDS_IN_A_TITLE / (sum(sorted(subject.values())[-_STEMS_KEPT:]) or 1)
    return {stem: -math.expm1(scale * own) for stem, own in subject.items()}


def leading_stems(subject: Subject) -> dict[str, float]:
    """The part of a subject that is kept for the next day."""
    leading = nlargest(_STEMS_KEPT, list(subject), subject.__getitem__)
    return {stem: round(subject[stem], 4) for stem in leading}


def _title_chances(
    sentences: Sequence[Sentence], by_encoder: Mapping[str, int], stop_words: frozenset[str]
) -> dict[str, float]:
    """For each stem of one message, its chance of being in the title.

    That comes from its weight, its place and its capital, and from the encoder if that read it.
    """
    chances: dict[str, float] = {}
    uses: dict[str, int] = {}
    place = 0
    for sentence in sentences:
        if not sentence.content:
            continue
        capitals = {
            one.lower().strip(",.?!") for one in filter(str.istitle, sentence.bare.split()[1:])
        }
        base = _USUAL if sentence.is_prose else 0.4 * _USUAL
        for word, stem, weight in sentence.content:
            if word in stop_words:
                continue
            chance = base * weight * (1.5 if word in capitals else 1) / (1 + place / 8)
            level = by_encoder.get(word, -1)
            if "_" in word:
                level = max(by_encoder.get(part, -1) for part in word.split("_"))
            if level >= 0:
                chance += _ENCODER_SHARE * (level / 255 - chance)
            uses[stem] = count = uses.get(stem, 0) + 1
            chances[stem] = chances.get(stem, 0) + chance / count**2  # A pasted log repeats itself.
            place += 1
    return chances
