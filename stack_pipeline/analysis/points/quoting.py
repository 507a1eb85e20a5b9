"""The words of a message that a point quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stack_pipeline.analysis.points.reading import Reading
from stack_pipeline.analysis.points.sentences import Sentence

_WHOLE_MESSAGE = 200  # characters, up to which a message is quoted whole
_ROOMY = 240  # characters, up to which a quotation takes in a neighbouring sentence
_STANDS_ALONE = 1.5  # the substance with which a quotation makes sense by itself
_COURTESIES = frozenset({"hi", "hey", "hello", "morning", "thanks", "thank", "cheers", "sorry"})
_FILE_NAME = re.compile(r"\W*\S+\.\w{2,4}\W*")
_POINTS_BACK = re.compile(r"\W*(?:(?:and|but|so) )?(?:it|its|that|this|they|those|these|he|she)\b")


class Quotation(NamedTuple):
    text: str
    sentences: list[Sentence]

    @property
    def substance(self) -> float:
        return sum(sentence.substance for sentence in self.sentences)

    @property
    def stands_alone(self) -> bool:
        return self.substance >= _STANDS_ALONE


def quotation(reading: Reading) -> Quotation | None:
    """The best sentence, with the neighbours that it needs. None if only code or files are said."""
    own, scores = reading.sentences, reading.encoding.quotability
    usable = [at for at, sentence in enumerate(own) if _is_quotable(sentence)]
    if not usable:
        return None
    # "No." may be the whole answer, where "Hi all!" and "Thanks!" add nothing.
    telling = [at for at in usable if not _is_courtesy(own[at])] or usable
    if whole := _stretch(own, telling[0], telling[-1], _WHOLE_MESSAGE):
        return whole
    if scored := [at for at in telling if at < len(scores)]:
        first = last = max(scored, key=lambda at: scores[at])
    else:
        first = last = max(telling[:4], key=lambda at: (own[at].is_question, own[at].substance))
    quote = Quotation(own[first].text, [own[first]])
    needs_more = _POINTS_BACK.match(own[first].plain) or not quote.stands_alone
    if needs_more and first - 1 in telling and (wider := _stretch(own, first - 1, last, _ROOMY)):
        quote, first = wider, first - 1
    if (quote.text.endswith(":") or not quote.stands_alone) and last + 1 in telling:
        quote = _stretch(own, first, last + 1, _ROOMY) or quote
    return quote


def with_its_question(quote: Quotation, reading: Reading) -> Quotation:
    """The best sentence of a request often gives the matter, and the next one asks."""
    own = reading.sentences
    first, last = own.index(quote.sentences[0]), own.index(quote.sentences[-1])
    if any(one.is_question for one in quote.sentences) or last + 1 == len(own):
        return quote
    return (own[last + 1].is_question and _stretch(own, first, last + 1, _ROOMY)) or quote


def _stretch(own: Sequence[Sentence], first: int, last: int, limit: int) -> Quotation | None:
    """From one sentence to another, if no code or quoted line lies between them."""
    text = own[first].message.content[own[first].start : own[last].end]
    if len(text) > limit or "```" in text or "\n>" in text:
        return None
    return Quotation(text, list(own[first : last + 1]))


def _is_courtesy(sentence: Sentence) -> bool:
    return not sentence.terms and not _COURTESIES.isdisjoint(sentence.words)


def _is_quotable(sentence: Sentence) -> bool:
    has_link = "://" in sentence.text
    return has_link or (bool(sentence.words) and not _FILE_NAME.fullmatch(sentence.bare))
