"""The words of a message that a point quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stack_pipeline.analysis.points.classifying import Classified
from stack_pipeline.text.parsing import Sentence

_WHOLE_MESSAGE = 200  # characters, up to which a message is quoted whole
_WITH_NEIGHBOUR = 240  # characters, up to which a quotation takes in a neighbouring sentence
_STANDS_ALONE = 1.5  # the weight of terms with which a quotation makes sense by itself
_COURTESIES = frozenset({"hi", "hey", "hello", "morning", "thanks", "thank", "cheers", "sorry"})
_FILE_NAME = re.compile(r"\W*\S+\.\w{2,4}\W*")
_POINTS_BACK = re.compile(r"\W*(?:(?:and|but|so) )?(?:it|its|that|this|they|those|these|he|she)\b")


class Quotation(NamedTuple):
    text: str
    sentences: list[Sentence]

    @property
    def total_weight(self) -> float:
        return sum(sentence.total_weight for sentence in self.sentences)

    @property
    def stands_alone(self) -> bool:
        return self.total_weight >= _STANDS_ALONE


def choose_quotation(classified: Classified) -> Quotation | None:
    """The best sentence, with the neighbours that it needs. None if only code or files are said."""
    own = classified.sentences
    scores = np.frombuffer(classified.encoding.quotation_scores, "<f2").tolist()
    if not (kept := worth_quoting(own)):
        return None
    if whole := _join(classified, kept[0], kept[-1], _WHOLE_MESSAGE):
        return whole
    if scored := [at for at in kept if at < len(scores)]:
        first = last = max(scored, key=lambda at: scores[at])
    else:
        first = last = max(kept[:4], key=lambda at: (own[at].is_question, own[at].total_weight))
    quote = Quotation(own[first].text, [own[first]])
    needs_more = points_back(own[first]) or not quote.stands_alone
    if (
        needs_more
        and first - 1 in kept
        and (wider := _join(classified, first - 1, last, _WITH_NEIGHBOUR))
    ):
        quote, first = wider, first - 1
    if (quote.text.endswith(":") or not quote.stands_alone) and last + 1 in kept:
        quote = _join(classified, first, last + 1, _WITH_NEIGHBOUR) or quote
    return quote


def with_its_question(quote: Quotation, classified: Classified) -> Quotation:
    """The quotation with the next sentence, if only that one asks the question."""
    own = classified.sentences
    first, last = own.index(quote.sentences[0]), own.index(quote.sentences[-1])
    if any(one.is_question for one in quote.sentences) or last + 1 == len(own):
        return quote
    return (
        own[last + 1].is_question and _join(classified, first, last + 1, _WITH_NEIGHBOUR)
    ) or quote


def _join(classified: Classified, first: int, last: int, limit: int) -> Quotation | None:
    """These sentences as one quotation, if they fit and no code or quoted line is between."""
    own = classified.sentences
    text = classified.message.content[own[first].start : own[last].end]
    if len(text) > limit or "```" in text or "\n>" in text:
        return None
    return Quotation(text, list(own[first : last + 1]))


def has_quotation(classified: Classified) -> bool:
    return any(map(_is_quotable, classified.sentences))


def worth_quoting(sentences: Sequence[Sentence]) -> list[int]:
    """The places of the quotable sentences, less any courtesies, unless that is all there is."""
    usable = [at for at, sentence in enumerate(sentences) if _is_quotable(sentence)]
    # "No." may be the whole answer, where "Hi all!" and "Thanks!" add nothing.
    return [at for at in usable if not _is_courtesy(sentences[at])] or usable


def points_back(sentence: Sentence) -> bool:
    """Whether it begins with a word that stands for something in the sentence before."""
    return bool(_POINTS_BACK.match(sentence.bare.lower()))


def _is_courtesy(sentence: Sentence) -> bool:
    return not sentence.terms and not _COURTESIES.isdisjoint(sentence.words)


def _is_quotable(sentence: Sentence) -> bool:
    has_link = "://" in sentence.text
    return has_link or (bool(sentence.words) and not _FILE_NAME.fullmatch(sentence.bare))
