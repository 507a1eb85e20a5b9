"""Sentences that settle something, or propose to. In doubt, a sentence does neither."""

import re
from collections.abc import Iterable, Iterator, Sequence

from stack_pipeline.analysis.points import decision_wording as wording
from stack_pipeline.analysis.points.cues import any_of, is_quoted, is_unsure
from stack_pipeline.analysis.points.lexicon import term
from stack_pipeline.analysis.points.reversals import overturned, subject, takes_back, undoes
from stack_pipeline.analysis.points.sentences import Names, Sentence, passage, sentences
from stack_pipeline.core.records import Message, Point
from stack_pipeline.core.text import words

_LONG_AGO = re.compile(
    r"\b" + any_of("originally, initially, previously, at the time, back (?:in|then), why, when")
)
_NOT_NOW = re.compile(
    r"\b" + any_of("ago, last year, pending, tbd, undecided, not yet, to be (?:made|decided)")
)
_ABOUT_THE_TALK = re.compile(
    r"\b"
    + any_of(
        """topic, agenda, next? item, discussion, conversation, thread, channel, dms?, private,
        case of, example, once, as soon as"""
    )
)


def is_decision(sentence: Sentence) -> bool:
    plain = sentence.plain
    if sentence.is_question:
        return False
    if " it is" in plain and (picked := wording.PICKED.match(plain)):
        return all(term(word).weight >= 0.2 for word in words(picked[1]))
    cue = wording.IN_OTHER_LANGUAGES.search(plain) if sentence.is_foreign else None
    if cue and wording.UNSETTLED_IN_OTHER_LANGUAGES.search(plain, 0, cue.end()):
        return False
    if not cue and wording.MAY_DECLARE.search(plain):
        cue = wording.DECLARED.search(plain)
    if not cue and wording.MAY_ANNOUNCE.search(plain):
        cue = wording.ANNOUNCED.search(plain)
        cue = cue if cue and _is_firm(plain) else None
    if not cue:
        return False
    before = plain[: cue.end()]
    is_stale = _LONG_AGO.search(before) or _NOT_NOW.search(plain)
    return not (is_stale or is_unsure(before) or is_quoted(before))


def withdraws(sentence: Sentence, standing: Sequence[str]) -> bool:
    """Whether it takes back one of these decisions, though it declares none in so many words."""
    return _is_withdrawal(sentence) and bool(overturned(sentence.plain, standing))


def withdrawals(messages: Iterable[Message]) -> Iterator[Point]:
    """What would be decisions, if another topic turns out to hold one that they take back."""
    for message in messages:
        content = message.content.lower()
        if message.is_bot or not any(cue in content for cue in wording.MAY_WITHDRAW):
            continue
        own = sentences(message, Names([message.author]))
        texts = (decided(own, at) for at, sentence in enumerate(own) if _is_withdrawal(sentence))
        if text := next(filter(None, texts), None):
            yield Point("decision", text, (message.key,), message.author)


def is_proposal(sentence: Sentence) -> bool:
    """It becomes a decision when somebody else agrees."""
    plain = sentence.plain
    is_choice = sentence.is_question and " or " in plain  # "agreed" would not say to which
    return bool(wording.PROPOSED.search(plain)) and _is_firm(plain) and not is_choice


def decided(own: Sequence[Sentence], at: int) -> str | None:
    """A decision's words. "Decided then." needs its neighbours, and so can a reversal."""
    first = at - 1 if at and takes_back(own[at - 1].text) and len(own[at - 1].words) < 6 else at
    last = at
    if at + 1 < len(own) and not own[at + 1].is_question:
        is_replaced = undoes(own[at].text) and bool(wording.IN_ITS_PLACE.search(own[at + 1].plain))
        last += len(subject(own[at].text)) < 2 or is_replaced or is_decision(own[at + 1])
    text = passage(own[first], own[last]) or own[at].text
    if not subject(text) and at:
        text = passage(own[at - 1], own[at]) or text
    return text if subject(text) else None


def _is_withdrawal(sentence: Sentence) -> bool:
    plain = sentence.plain
    if sentence.is_question or not wording.WITHDRAWN.search(plain) or is_unsure(plain):
        return False
    return bool(subject(plain))


def _is_firm(plain: str) -> bool:
    is_doubtful = is_unsure(plain) or plain.endswith(":") or _ABOUT_THE_TALK.search(plain)
    return not is_doubtful and bool(subject(plain))
