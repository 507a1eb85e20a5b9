"""Sentences in which someone takes on work, or is given it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stack_pipeline.summarising.cues import (
    CLAUSE,
    DAY,
    DEADLINE,
    START,
    any_of,
    is_quoted,
    is_unsure,
)
from stack_pipeline.summarising.lexicon import model, term
from stack_pipeline.summarising.sentences import BREAK, People, Sentence, stems

_NOT_WORK = any_of(
    r"""be, have to, need, never, not, admit, say, bet, guess, assume, see, know, miss, die, cry,
    lie, leave (?:it|that|you|this), take (?:it(?=\W*$)|your word|that as|any|a guess|a nap),
    remember, forget, stop, wait, stick, stay, pass, live, survive, sleep, go (?:to|with|for), lose,
    want, get (?:an? error|the error|lost), like, love, believe, trust, agree, defer, note, mention,
    give up, shut, quit, use, think, hope, end, always, still, only, no, continue, keep, run into,
    ignore, blame, have(?! (?:a look|a go|it|them|(?:\S+ ){1,8}(?:ready|done|by|up))), eat, come,
    let (?!you)\w+, try (?:it|that|this|again|them|those),
    give (?:it|that|this) (?:a \w+|some time), speak, tell you, talk (?:about|to y\w+),
    start (?:just )?with, uh, um, caution, concede, re-?phrase, repeat, skip, drop (?:it|the idea),
    warn, point out, grant, kill, call it, check back, spare, just, also, then, explain, feel"""
)
_SOON = r"(?: (?:also|just|then|definitely|now|quickly|go ahead and|try (?:to|and)))*"
_WORK = any_of(
    """take, handle, own, write, draft, send, book, fix, review, update, prepare, set up, file,
    ring, look into, pick up, follow up, organi[sz]e, schedule, call, email, order, cover, deploy,
    merge, publish, design, finish, investigate, submit, bring, circulate, renew, chase, contact,
    arrange, check with, reach out, lead, present, finali[sz]e, refund"""
)
_LIGHT_WORK = any_of("do, put, make, add, open, create, get, run, test, check, ask, share, have")
_PROMISE = re.compile(
    rf"{CLAUSE}(?:i'?ll|i will|i(?:'m| am) (?:going to|gonna)){_SOON} (?!{_NOT_WORK})[a-z]+"
)
_OFFER = re.compile(rf"{START}i can{_SOON} (?={_WORK})\w+")
_ERRAND = re.compile(
    rf"{START}let me (?:check with|contact|reach out to|follow up|book|look into)\b"
)
_OFFER_WHEN_DUE = re.compile(
    rf"{CLAUSE}(?:i can|let me|will|i need to){_SOON} (?:{_WORK}|{_LIGHT_WORK})"
)
_UNDER_WAY = re.compile(
    rf"{START}i(?:'m| am) (?!looking f|taking off)\w+ing\b[^,(]*"
    rf"\b(?:tomorrow|next week|(?:on|by) {DAY})"
)
_TAKEN = re.compile(
    rf"{START}(?:i(?: can|'ll| will) (?:take|own|handle) (?:that|this|care of)"
    r"|leave (?:\S+ ){1,5}(?:with|to) me)\b"
)
_LABEL = re.compile(
    r"^\W*(?:action(?: item| point)?s?|to-?do|next steps?|ai(?=: \S+ to ))"
    r" ?(?:for (\w+))?: *(?=\S)(\w*)"
)
_GIVEN = re.compile(
    rf"(?:^\W*|[,;:] |\band )(\w+|{BREAK})(?:(?: will| is going to|'ll| (to)){_SOON}"
    rf" (?:{_WORK}|({_LIGHT_WORK}))| (?:owns|is taking over|is in charge of|volunteered to)\b)"
    rf"|{START}(?:i'm |i've )?assign(?:ing|ed) (?:\S+ ){{1,8}}to (\w+|{BREAK})"
)
_ASK = r"(?:(?:can|could|will) (?:you|some\w+|anyone)(?: please)?|please|pls|need someone to)"
_ONLY_TALK = any_of(r"help, elaborate, clarify, paste\w*, post, don't, do not, try to keep")
_REQUEST = re.compile(rf"\b{_ASK} (?!{_NOT_WORK}|{_ONLY_TALK})[a-z]+")
_ORDER = re.compile(rf"^\W*{_ASK} {_WORK}")
_WILL_DO = any_of(
    r"""will do, (?:i'm )?on it, can do, consider it done, leave it (?:to|with) me, i will\W*$,
    i(?:'ll| will| can) (?:do|take|handle|own) (?:it|that|this)"""
)
_ACCEPTS = re.compile(START + _WILL_DO)
_SAYS_YES = re.compile(
    r"^\W*(?:yes|yep|sure|ok|okay|sure thing|of course)(?:\W*$|\W+(?:by|after|before|will)\b)"
)
_ASKS_FOR_WORK = re.compile(rf"\b{_ASK} {_WORK}")
_WHO_CAN = re.compile(r"\b(?:who (?:can|wants|will)|(?:can|could) (?:you|some|any)|volunteer)")
# Nearly all sentences lack these, which spares trying the long patterns on them.
_MAY_PROMISE = re.compile(r"\bi'?ll |will |i need to|i'm |i am |i can |let me|leave ")
_MAY_GIVE = re.compile(
    r"will |'ll |is going|owns|taking over|in charge|volunteered|assign|^\S+ to "
)
_VAGUE = stems(
    "look bit later soon shortly minutes try go read shot check poke start time", lightest=0
)


class Task(NamedTuple):
    owner: str | None


def stated_task(sentence: Sentence, people: People, was_asked: bool) -> Task | None:
    """The work that a sentence shows to be someone's. "I can" is a promise only when asked."""
    plain, task = sentence.plain, None
    if label := _LABEL.match(plain):
        return Task(_labelled_owner(label[1] or label[2], sentence, people))
    if sentence.named and _is_assignment(sentence):
        task = Task(sentence.named[0])
    elif sentence.is_question:
        return None
    elif _MAY_PROMISE.search(plain) and _is_promise(plain, was_asked):
        task = Task(sentence.message.author)
    elif _MAY_GIVE.search(plain) and (owner := _given_to(sentence, people)):
        task = Task(owner)
    return None if task and is_unsure(plain) else task


def asks_for_help(own: Sequence[Sentence]) -> bool:
    return any(s.is_question and _WHO_CAN.search(s.plain) for s in own)


def accepts(reply: Sentence) -> bool:
    return not reply.is_question and bool(
        _ACCEPTS.match(reply.plain) or _SAYS_YES.match(reply.plain)
    )


def is_accepted(request: Sentence, reply: Sentence) -> bool:
    """A bare yes may answer any question, so it accepts only what is plainly a request for work."""
    cue = _REQUEST if _ACCEPTS.match(reply.plain) else _ASKS_FOR_WORK
    return bool(request.telling and cue.search(request.plain))


def _is_assignment(sentence: Sentence) -> bool:
    plain = sentence.plain
    if len(sentence.named) > 1 or " someone " in plain:  # it is nobody's yet
        return False
    is_order = "@" in sentence.text and _ORDER.match(plain)
    return bool(is_order or (_REQUEST.search(plain) and DEADLINE.search(plain)))


def _is_promise(plain: str, was_asked: bool) -> bool:
    if _TAKEN.match(plain):
        return True
    promise = _PROMISE.search(plain) or _ERRAND.match(plain)
    if promise := promise or (_OFFER.match(plain) if was_asked else None):
        if is_quoted(plain[: promise.start() + 1]) or plain.endswith(":"):
            return False
        return bool(stems(plain[promise.end() :], lightest=0.15) - _VAGUE or DEADLINE.search(plain))
    is_offered = _OFFER_WHEN_DUE.search(plain) or _UNDER_WAY.match(plain)
    return bool(is_offered and DEADLINE.search(plain))


def _given_to(sentence: Sentence, people: People) -> str | None:
    if not (found := _GIVEN.search(sentence.plain)):
        return None
    name, is_due = found[1] or found[4], DEADLINE.search(sentence.plain)
    if (found[2] or found[3]) and not is_due:
        return None
    if name == BREAK:
        return next(iter(sentence.named), None) if "@" in sentence.text else None
    return people.find(name) or (_stranger(name, sentence) if is_due and not found[3] else None)


def _labelled_owner(name: str, sentence: Sentence, people: People) -> str | None:
    if name == "i":
        return sentence.message.author
    is_subject = re.search(rf"\b{name}(?: to | will |:)", sentence.plain)
    named = people.find(name) or next(iter(sentence.named), None)
    return named or (_stranger(name, sentence) if is_subject else None)


def _stranger(name: str, sentence: Sentence) -> str | None:
    """Someone who has not written in this topic: a capitalised word that is not an everyday one."""
    is_name = name.isalpha() and name not in model()["words"] and term(name).weight >= 0.75
    return name.title() if is_name and name.title() in sentence.bare else None
