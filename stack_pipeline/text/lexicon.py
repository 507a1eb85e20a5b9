"""How much a word says about the subject of a chat."""

import json
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from stack_pipeline.text.words import STOP_WORDS, stem, word_set

WORD_WEIGHTS_FILE = Path(__file__).with_name("word_weights.json")
CONTENT_WORD_WEIGHT = 0.3  # From here up, two texts that share a word have something in common.
_FILLERS = word_set(
    """hi hey hello heya hiya morning afternoon evening folks guys everyone everybody anyone anybody
    someone somebody nobody thanks thank thx ty cheers please pls plz sorry lol lmao haha hahaha
    hehe hmm hm mm uh um ah ooh huh wow yep yup yea nope nah sure btw fyi imo tbh im ive ill dont
    cant doesnt didnt isnt thats whats u ur gonna wanna something anything nothing everything thing
    things stuff lovely awesome cool great nice alright anyway whatever unrelated separately
    attachment"""
)
_TIMES = word_set(
    """today tomorrow tonight yesterday week weeks weekend day days month monday tuesday wednesday
    thursday friday saturday sunday minutes hour hours last next two three four five six"""
)
_ENDINGS = (("ly", 0.15), ("n't", 0.0), ("'ll", 0.0), ("'re", 0.0), ("ed", 0.55), ("ing", 0.75))


class Term(NamedTuple):
    word: str
    stem: str
    weight: float  # from 0, a function word, to 1, a name or a term of art


@lru_cache(maxsize=200_000)
def term_of(word: str) -> Term:
    """A lower-case word with its stem and its weight."""
    if word in STOP_WORDS or word in _FILLERS:
        return Term(word, stem(word), 0.0)
    if word in _TIMES:
        return Term(word, stem(word), 0.2)
    return Term(word, stem(word), learned_weights().get(word) or weight_by_shape(word))


@cache
def learned_weights() -> dict[str, float]:
    """The weights of common English words, which `training/titles.py` learns from topics' names."""
    learned: dict[str, float] = json.loads(WORD_WEIGHTS_FILE.read_bytes())
    return learned


@cache
def common_english_words() -> frozenset[str]:
    return frozenset({*STOP_WORDS, *_FILLERS, *_TIMES, *learned_weights()})


def weight_by_shape(word: str) -> float:
    """The weight of a word that training never saw, from its length and its ending."""
    if word.isdigit():
        return 0.3
    if word >= "\u0e00" and len(word) <= 2:  # a pair of characters from a script without spaces
        return 0.1 if all("\u3040" <= letter <= "\u309f" for letter in word) else 0.6
    for ending, weight in _ENDINGS:
        if word.endswith(ending):
            return weight
    return min(1.0, len(word) * (0.25 if word.isascii() else 0.15))
