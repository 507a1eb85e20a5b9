"""The encoder's head for titles: it scores each run of a message's words as its headline.

`python -m training.headlines` fits it to the encoder's token vectors, which it leaves as they are.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stack_pipeline.models.transformer import Matrix, Weights

LONGEST = 9  # words
DILATIONS = (1, 2, 4)  # of its layers, each of which reads a word and the two at that distance
_KEPT = 4
_LEAST_CHANCE = 0.01
_SHAPES = tuple(
    map(
        re.compile,
        (
            r"^\W*[A-Z]", r"[a-zA-Z][A-Z]", r"\d", r"\w[-_./:]+\w", r"^\W*$", r"^[\"“‘'(\[]",
            r"^[`*_]", r"[\"”’')\]]\W*$", r"[`*_]\W*$", r"[,;]$", r":$", r"[.!?]$",
        ),
    )
)  # fmt: skip
SHAPES = len(_SHAPES) + 2
# A channel's # stays, as a private channel's name is masked by it.
_MARKUP = re.compile(r"[`*\"“”«»]|(?<!\w)['‘_~]+|['’_~]+(?!\w)|(?<!\w)#+(?![\w#])")
_EDGES = re.compile(r"^[^\w$£€.(#]+|^\.+(?!\w)|(?:[^\w)%+#!]|(?<![a-z][A-Z])!)+$")


class Word(NamedTuple):
    """What stands between two spaces."""

    text: str
    token: int  # its first
    sentence: int
    is_usable: bool  # unlike a link, a mention or an emoji


class Headline(NamedTuple):
    text: str
    chance: float  # that someone who read the message would choose just these words


def find_headlines(weights: Weights, words: Sequence[Word], state: Matrix) -> list[Headline]:
    """Return a message's likeliest headlines, the best first. `state` has a row for each token."""

    def dense(x: Matrix, name: str) -> Matrix:
        result: Matrix = x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]
        return result

    if not (allowed := allowed_spans(words)).any():
        return []
    x = dense(word_vectors(words, state), "input")
    x = np.maximum(x + dense(x.max(axis=0), "whole"), 0)
    for at, step in enumerate(DILATIONS):
        before, own, after = np.split(dense(x, f"layers.{at}"), 3, axis=1)
        own[step:] += before[:-step]
        own[:-step] += after[step:]
        x = x + np.maximum(own, 0)
    start, end, inside = dense(x, "roles").T
    through = np.cumsum(inside)
    last = np.minimum(np.arange(len(words))[:, None] + np.arange(LONGEST), len(words) - 1)
    pairs = np.take_along_axis(dense(x, "opens") @ dense(x, "closes").T, last, axis=1)
    scores = (
        (start - through + inside)[:, None] + (end + through)[last] + pairs + weights["lengths"]
    )
    scores = np.append(np.where(allowed, scores, -np.inf), dense(x.max(axis=0), "none"))
    chances = np.exp(scores - scores.max())
    chances = chances[:-1] / chances.sum()
    found = []
    for at in np.argsort(-chances)[:_KEPT].tolist():
        first, more = divmod(at, LONGEST)
        if chances[at] >= _LEAST_CHANCE:
            text = as_title(" ".join(word.text for word in words[first : first + more + 1]))
            found += [Headline(text, float(chances[at]))] if text else []
    return found


def word_vectors(words: Sequence[Word], state: Matrix) -> Matrix:
    """Return the mean of each word's tokens, with its shape and whether it opens a sentence."""
    starts = [word.token for word in words]
    sizes = np.diff([*starts, len(state) - 1]).astype(np.float32)
    before = [-1, *(word.sentence for word in words)]
    shapes = [
        (*_shape(word.text), word.sentence != sentence, word.is_usable)
        for word, sentence in zip(words, before, strict=False)
    ]
    means = np.add.reduceat(state[:-1], starts) / sizes[:, None]
    return np.hstack([means, np.array(shapes, np.float32)])


def allowed_spans(words: Sequence[Word]) -> NDArray[np.bool_]:
    """Return, by first word and by length less one, the runs of usable words in one sentence."""
    runs = [0] * (len(words) + 1)
    for at in reversed(range(len(words))):
        goes_on = at + 1 < len(words) and words[at + 1].sentence == words[at].sentence
        runs[at] = words[at].is_usable * (1 + goes_on * runs[at + 1])
    return np.arange(LONGEST) < np.array(runs[:-1])[:, None]


def as_title(phrase: str) -> str:
    """Return a phrase without markup, and without the punctuation of the sentence around it."""
    phrase = _MARKUP.sub("", phrase)
    if phrase.count("(") != phrase.count(")") or (phrase[:1], phrase[-1:]) == ("(", ")"):
        phrase = phrase.replace("(", "").replace(")", "")
    return " ".join(_EDGES.sub("", phrase).split())


@lru_cache(maxsize=50_000)
def _shape(word: str) -> tuple[bool, ...]:
    return tuple(bool(shape.search(word)) for shape in _SHAPES)
