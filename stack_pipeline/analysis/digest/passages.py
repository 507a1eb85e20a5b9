"""Chooses the sentences of a message that a digest quotes."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from stack_pipeline.analysis.digest.logistic import Features, chance, log_odds
from stack_pipeline.analysis.digest.threads import Turn
from stack_pipeline.analysis.points.quoting import points_back, worth_quoting
from stack_pipeline.text.cleaning import with_link_labels
from stack_pipeline.text.dates import dates_named
from stack_pipeline.text.parsing import Sentence
from stack_pipeline.text.words import word_set

GAP = " … "  # stands for what is left out between two sentences
_NEEDED = 0.25  # the chance from which a sentence is quoted, if there is room
_WHOLE = 0.6  # A message that takes no more than this share of the room is quoted whole.
_SMALL_GAP = 5  # words, which are quoted rather than left out
_LONGEST_SENTENCE, _LONGEST_LIST = 55, 90  # words
_THANKS = word_set("thanks thank sorry appreciated appreciate")
_ROW = re.compile(r"[ \t]*(?:[-*•◦▪–]|\d\d?[.)]|:[\w+-]+:) ")
_SHORT_CODE = re.compile(r"\s*```\w*\n([^`\n]{1,100})\n```")  # a command, or an error
_CLAUSES = re.compile(r".*\w[,;:)](?= )|.* (?=[-–—(]|(?:and|but|because|so|which) )", re.DOTALL)


def choose_passage(turn: Turn, room: int, is_context: bool = False) -> str:
    """Return about `room` words of a message, as whole sentences in its own order.

    A list keeps its rows, and an announcement its dates and its link, though they need more room.
    It is empty if the message has only code or files.
    """
    own = turn.classified.sentences
    usable = worth_quoting(own)
    scores = log_odds("sentences", sentence_features(turn, is_context))
    is_short = _size(own, usable) <= _WHOLE * room
    kept: set[int] = set()
    for at in sorted(usable, key=lambda at: -scores[at]):
        wider = kept | _with_what_it_needs(turn, at, usable)
        is_needed = is_short or chance(scores[at]) >= _NEEDED or _size(own, kept) < room / 4
        if not kept or (is_needed and _size(own, wider) <= room):
            kept = wider
    if not is_context and turn.is_notice:
        for at in _particulars(turn, usable):
            wider = kept | _with_what_it_needs(turn, at, usable)
            kept = wider if _size(own, wider) <= _LONGEST_LIST else kept
    kept |= {at for at in usable if {at - 1, at + 1} <= kept and _size(own, [at]) <= _SMALL_GAP}
    return _join(turn, sorted(kept))


def sentence_features(turn: Turn, is_context: bool) -> Iterator[Features]:
    """Yield what the model is told of each of a message's sentences."""
    sentences, encoding = turn.classified.sentences, turn.classified.encoding
    scores = np.frombuffer(encoding.quotation_scores, "<f2").tolist()
    headlines = dict(zip(encoding.headlines.splitlines(), encoding.headline_scores, strict=True))
    for at, sentence in enumerate(sentences):
        yield {
            "is_scored": at < len(scores),  # The encoder reads only a message's start.
            "score": max(-6, scores[at] - max(scores)) if at < len(scores) else 0,
            "position": math.log1p(at),
            "sentences": math.log(len(sentences)),
            "weight": math.log1p(sentence.total_weight),
            "headline": sum(own for text, own in headlines.items() if text in sentence.text) / 255,
            "asks": sentence.is_question and not is_context,
            "asks_as_context": sentence.is_question and is_context,
            "is_context": is_context,
            "announcement": turn.classified.chances["announcement"],
            "has_link": "://" in sentence.text,
            "thanks": not _THANKS.isdisjoint(sentence.words),
        }


def _with_what_it_needs(turn: Turn, at: int, usable: Sequence[int]) -> set[int]:
    """Return a sentence with the one that it points back to, and with the list that it is of."""
    own = turn.classified.sentences
    first = last = at
    while first - 1 in usable and _is_in_row(turn, first):
        first -= 1
    if first - 1 in usable and (points_back(own[first]) or own[first - 1].text.endswith(":")):
        first -= 1
    while last + 1 in usable and (
        _is_in_row(turn, last + 1)
        or (own[last].text.endswith(":") and not _between(turn, last).strip())
        or (not own[last + 1].words and "://" in own[last + 1].text)
    ):
        last += 1
    while first < at and _size(own, range(first, at + 1)) > _LONGEST_LIST:
        first += 1
    while last > at and _size(own, range(first, last + 1)) > _LONGEST_LIST:
        last -= 1
    return set(range(first, last + 1))


def _is_in_row(turn: Turn, at: int) -> bool:
    """Return whether a sentence's line has a bullet, or is a short one under a colon."""
    content, sentence = turn.message.content, turn.classified.sentences[at]
    start = content.rfind("\n", 0, sentence.start) + 1
    above = content[:start].rpartition("\n\n")[2].splitlines()
    is_under_colon = any(line.rstrip("* ").endswith(":") for line in above)
    return bool(_ROW.match(content, start)) or (is_under_colon and len(sentence.words) <= 12)


def _particulars(turn: Turn, usable: Sequence[int]) -> list[int]:
    """Return the first two sentences that name a date, and the first that has a link."""
    own = turn.classified.sentences
    dated = [at for at in usable if dates_named(own[at].text, turn.day)]
    return [*dated[:2], *[at for at in usable if "://" in own[at].text][:1]]


def _between(turn: Turn, at: int) -> str:
    """Return what stands between a sentence and the next: spaces, a bullet, or some code."""
    own = turn.classified.sentences
    return turn.message.content[own[at].end : own[at + 1].start]


def _join(turn: Turn, kept: Sequence[int]) -> str:
    own, text = turn.classified.sentences, ""
    for at in kept:
        text += _separator(turn, at - 1) if at - 1 in kept else GAP * bool(text)
        text += _shortened(own[at].text)
        code = _SHORT_CODE.match(turn.message.content, own[at].end)
        text += f" `{code[1].strip()}`" if code else ""
    if kept and _is_in_row(turn, kept[-1]):
        rest = turn.message.content[own[kept[-1]].end :].partition("\n")[2]
        text += GAP.rstrip() * bool(_ROW.match(rest))  # or a list that is cut would seem whole
    return text.replace(f"…{GAP}", GAP)


def _separator(turn: Turn, at: int) -> str:
    """Return what a passage has between a sentence and the next, where it quotes both."""
    between = _between(turn, at)
    if _SHORT_CODE.fullmatch(between.rstrip()):  # It is quoted with the sentence before.
        return "\n"
    return GAP if between.strip(" \t\r\n-*•#") else between


def _shortened(sentence: str) -> str:
    """Cut a very long sentence after a clause."""
    if len(words := sentence.split(" ")) <= _LONGEST_SENTENCE:
        return sentence
    start = " ".join(words[: _LONGEST_SENTENCE - 10])
    clauses = _CLAUSES.match(start, len(start) // 2)
    return start[: clauses.end() if clauses else None].rstrip(" ,;:") + "…"


def count_words(text: str) -> int:
    """Return how many words a reader sees. In Chinese and the like, three letters are one."""
    shown = with_link_labels(text)
    unspaced = 0 if shown.isascii() else sum(letter >= "\u2e80" for letter in shown)
    return len(shown.split()) + unspaced // 3


def _size(sentences: Sequence[Sentence], chosen: Iterable[int]) -> int:
    return sum(count_words(sentences[at].text) for at in chosen)
