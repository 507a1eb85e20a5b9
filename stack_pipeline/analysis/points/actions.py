"""Sentences in which someone takes on work, or is given it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stack_pipeline.analysis.points import action_wording as wording
from stack_pipeline.analysis.points.cues import DEADLINE, is_quoted, is_unsure
from stack_pipeline.analysis.points.lexicon import model, term
from stack_pipeline.analysis.points.sentences import BREAK, Names, Sentence, stems

_VAGUE = stems(
    "look bit later soon shortly minutes try go read shot check poke start time", lightest=0
)


class Task(NamedTuple):
    owner: str | None


def stated_task(sentence: Sentence, people: Names, was_asked: bool) -> Task | None:
    """The work that a sentence shows to be someone's. "I can" is a promise only when asked."""
    plain, task = sentence.plain, None
    if label := wording.LABEL.match(plain):
        return Task(_labelled_owner(label[1] or label[2], sentence, people))
    if sentence.named and _is_assignment(sentence):
        task = Task(sentence.named[0])
    elif sentence.is_question:
        return None
    elif wording.MAY_PROMISE.search(plain) and _is_promise(plain, was_asked):
        task = Task(sentence.message.author)
    elif wording.MAY_GIVE.search(plain) and (owner := _given_to(sentence, people)):
        task = Task(owner)
    return None if task and is_unsure(plain) else task


def asks_for_help(own: Sequence[Sentence]) -> bool:
    return any(s.is_question and wording.WHO_CAN.search(s.plain) for s in own)


def accepts(reply: Sentence) -> bool:
    return not reply.is_question and bool(
        wording.ACCEPTS.match(reply.plain) or wording.SAYS_YES.match(reply.plain)
    )


def is_accepted(request: Sentence, reply: Sentence) -> bool:
    """A bare yes may answer any question, so it accepts only what is plainly a request for work."""
    cue = wording.REQUEST if wording.ACCEPTS.match(reply.plain) else wording.ASKS_FOR_WORK
    return bool(request.telling and cue.search(request.plain))


def _is_assignment(sentence: Sentence) -> bool:
    plain = sentence.plain
    if len(sentence.named) > 1 or " someone " in plain:  # it is nobody's yet
        return False
    is_order = "@" in sentence.text and wording.ORDER.match(plain)
    return bool(is_order or (wording.REQUEST.search(plain) and DEADLINE.search(plain)))


def _is_promise(plain: str, was_asked: bool) -> bool:
    if wording.TAKEN.match(plain):
        return True
    promise = wording.PROMISE.search(plain) or wording.ERRAND.match(plain)
    if promise := promise or (wording.OFFER.match(plain) if was_asked else None):
        if is_quoted(plain[: promise.start() + 1]) or plain.endswith(":"):
            return False
        return bool(stems(plain[promise.end() :], lightest=0.15) - _VAGUE or DEADLINE.search(plain))
    is_offered = wording.OFFER_WHEN_DUE.search(plain) or wording.UNDER_WAY.match(plain)
    return bool(is_offered and DEADLINE.search(plain))


def _given_to(sentence: Sentence, people: Names) -> str | None:
    if not (found := wording.GIVEN.search(sentence.plain)):
        return None
    name, is_due = found[1] or found[4], DEADLINE.search(sentence.plain)
    if (found[2] or found[3]) and not is_due:
        return None
    if name == BREAK:
        return next(iter(sentence.named), None) if "@" in sentence.text else None
    return people.find(name) or (_stranger(name, sentence) if is_due and not found[3] else None)


def _labelled_owner(name: str, sentence: Sentence, people: Names) -> str | None:
    if name == "i":
        return sentence.message.author
    is_subject = re.search(rf"\b{name}(?: to | will |:)", sentence.plain)
    named = people.find(name) or next(iter(sentence.named), None)
    return named or (_stranger(name, sentence, lightest=0.5) if is_subject else None)


def _stranger(name: str, sentence: Sentence, lightest: float = 0.75) -> str | None:
    """Someone who has not written in this topic: a capitalised word that is not an everyday one."""
    is_name = name.isalpha() and name not in model()["words"] and term(name).weight >= lightest
    return name.title() if is_name and name.title() in sentence.bare else None
