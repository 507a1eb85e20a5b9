"""How likely each word of a topic's opening is to be in the name that a person would give it."""

import math
from collections import Counter
from collections.abc import Sequence

from stack_pipeline.analysis.points.lexicon import model
from stack_pipeline.analysis.points.sentences import Sentence

MESSAGES_READ = 30
_OPENING_WORDS = 110
_OPENING_MESSAGES = 5

Said = Sequence[Sequence[Sentence]]  # the sentences of each message


def opening(said: Said) -> list[Sentence]:
    """The first sentences that say something."""
    found: list[Sentence] = []
    size = messages = 0
    for own in said:
        telling = [sentence for sentence in own if sentence.terms]
        messages += bool(telling)
        for sentence in telling:
            if size >= _OPENING_WORDS or messages > _OPENING_MESSAGES:
                return found
            found.append(sentence)
            size += len(sentence.words)
    return found


def features(first: Sequence[Sentence], said: Said) -> dict[str, list[float]]:
    """For each stem of the opening."""
    uses: Counter[str] = Counter()
    by_others: Counter[str] = Counter()
    for own in said[:MESSAGES_READ]:
        for sentence in own:
            is_own = sentence.message.author == first[0].message.author
            (uses if is_own else by_others).update(sentence.terms.keys())
    asked = {stem for sentence in first if sentence.is_question for stem in sentence.terms}
    size = math.log(sum(len(sentence.terms) for sentence in first))
    rows: dict[str, list[float]] = {}
    for sentence in first:
        for stem, weight in sentence.terms.items():
            if stem not in rows:
                rows[stem] = [
                    1.0,
                    math.log(weight),
                    math.log1p(uses[stem]),
                    math.log1p(by_others[stem]),
                    math.log(3 + len(rows)),
                    sentence.message is first[0].message,
                    sentence.is_prose,
                    stem in asked,
                    size,
                    math.log(min(len(said), MESSAGES_READ)),
                ]
    return rows


def salience(first: Sequence[Sentence], said: Said) -> dict[str, float]:
    weights = model()["features"]
    return {
        stem: 1 / (1 + math.exp(-sum(map(float.__mul__, weights, row))))
        for stem, row in features(first, said).items()
    }
