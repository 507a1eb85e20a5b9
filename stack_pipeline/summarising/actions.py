"""Sentences in which someone takes on work, or is given it."""

import re
from typing import NamedTuple

from stack_pipeline.summarising.cues import CLAUSE, DEADLINE, START, any_of, is_quoted, is_unsure
from stack_pipeline.summarising.sentences import People, Sentence, stems

_NOT_WORK = any_of(
    """be, have to, need, never, not, admit, say, bet, guess, assume, see, know, miss, die, cry,
    leave (?:it|that|you|this), take (?:it(?=\\W*$)|your word|that as|any), keep (?:that|this|it) in mind,
    remember, forget, stop, wait, stick, stay, pass, live, survive, sleep, go to, go (?:with|for),
    get (?:an?|the) error, lose, want, like, love, believe, trust, agree, defer, note, mention,
    give up, shut, quit, use, think, hope, end, always, still, only, no, continue, keep, run into,
    have(?! (?:a look|a go|it|them|(?:\\S+ )+?(?:ready|done|by|up))), ignore, blame, eat, come,
    caution, concede, re-?phrase, repeat, skip, drop (?:it|the idea), warn, point out, grant, kill,
    talk to (?:ya|you), get back to (?:work|bed), call it, check back, miss, spare, take a (?:guess|nap),
    try (?:it|that|this|again|them|those), give (?:it|that|this) a (?:try|shot|go), let (?!you)\\w+"""
)
_SOON = r"(?: (?:also|just|then|definitely|now|quickly|go ahead and|try (?:to|and)))*"
_WORK = any_of(
    """take, handle, own, write, draft, send, book, fix, review, update, prepare, set up, file,
    open, create, add, do, put, make, look into, pick up, follow up, organi[sz]e, schedule, call,
    ring, email, order, cover, deploy, merge, publish, design, finish, investigate, submit, bring"""
)
_PROMISE = re.compile(
    rf"{CLAUSE}(?:i'll|i will|i shall|i(?:'m| am) (?:going to|gonna)){_SOON}"
    rf" (?!{_NOT_WORK}|just |also |then )[a-z]+"
)
_OFFER = re.compile(
    rf"{CLAUSE}(?:(?:i can|let me|will){_SOON} {_WORK}|i(?:'m| am) (?!\w*thing)\w+ing\b)"
)
_TAKEN = re.compile(rf"{START}i(?: can|'ll| will) (?:take|own|handle) (?:that|this|care of)\b")
_LABEL = re.compile(r"^\W*(?:action(?: item| point)?s?|to-?do|next steps?) ?(?:for (\w+))?: *(\w*)")
_THIRD_PERSON = re.compile(
    rf"(?:^\W*|[,;:] |\band )(\w+|¦)(?: (?:will|is going to|to)|'ll){_SOON} {_WORK}"
)
_REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) (?:you|someone|somebody|anyone)(?: please)?|please|pls)"
    rf" (?:{_WORK}|(?:check|get|have|run|test|ask|refund|confirm|share|finali[sz]e|chase)\b)"
)
_ACCEPTS = re.compile(
    START
    + any_of(
        r"""will do, (?:i'm )?on it, can do, consider it done, leave it (?:to|with) me,
        (?:yes|yep|sure|ok|okay|sure thing|no problem|of course)(?=\W*$|\W+(?:by|after|before)),
        i(?:'ll| will| can) (?:do|take|handle|own) (?:it|that|this), i will\W*$"""
    )
)
_FIRST_PERSON = frozenset({"i'll", "will", "shall", "gonna", "i'm", "am", "can", "let"})
_VAGUE = stems("look bit later soon shortly minutes try go read shot check poke", lightest=0)


class Task(NamedTuple):
    owner: str | None


def stated_task(sentence: Sentence, people: People) -> Task | None:
    """The work that a sentence alone shows to be someone's."""
    plain = sentence.plain
    if label := _LABEL.match(plain):
        named = people.find(label[1] or label[2]) or next(iter(sentence.named), None)
        return Task(sentence.message.author if label[2] == "i" else named)
    if sentence.named and _REQUEST.search(plain) and DEADLINE.search(plain):
        return None if is_unsure(plain) else Task(sentence.named[0])
    if sentence.is_question:
        return None
    task = None
    if not _FIRST_PERSON.isdisjoint(sentence.words) and _is_promise(sentence):
        task = Task(sentence.message.author)
    elif (" will " in plain or " to " in plain) and (owner := _third_person(sentence, people)):
        task = Task(owner)
    return None if task and is_unsure(plain) else task


def is_request(sentence: Sentence) -> bool:
    """It becomes an action when somebody accepts it."""
    return bool(_REQUEST.search(sentence.plain))


def accepts(sentence: Sentence) -> bool:
    return not sentence.is_question and bool(_ACCEPTS.match(sentence.plain))


def _is_promise(sentence: Sentence) -> bool:
    plain = sentence.plain
    if promise := _PROMISE.search(plain):
        if is_quoted(plain[: promise.start() + 1]) or plain.endswith(":"):
            return False
        what = stems(plain[promise.end() :], lightest=0.15) - _VAGUE
        return bool(what or DEADLINE.search(plain) or _TAKEN.match(plain))
    offer = _OFFER.search(plain)
    if offer and offer[0].endswith("ing"):  # "I'm seeing this today" promises nothing
        return bool(re.search(r"\b(?:tomorrow|next week|(?:on|by) \w+day)\b", plain))
    return bool((offer and DEADLINE.search(plain)) or _TAKEN.match(plain))


def _third_person(sentence: Sentence, people: People) -> str | None:
    if not (found := _THIRD_PERSON.search(sentence.plain)):
        return None
    is_due = DEADLINE.search(sentence.plain)
    if " to " in found[0] and "going" not in found[0] and not is_due:
        return None
    if found[1] == "¦":
        return next(iter(sentence.named), None) if "@" in sentence.text else None
    return people.find(found[1])
