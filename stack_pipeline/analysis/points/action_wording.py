"""The ways in which work is promised, asked for and accepted. All match `Sentence.plain`."""

import re

from stack_pipeline.analysis.points.cues import CLAUSE, DAY, DEADLINE, START, any_of
from stack_pipeline.analysis.points.sentences import BREAK

_NOT_WORK = any_of(
    r"""be, have to, need, never, not, admit, say, bet, guess, assume, see, know, miss, remember,
    forget, stop, wait, stay, want, like, love, believe, think, hope, always, still, only, no, keep,
    feel, tell, explain, just, also, then, however, \w{4,}ly, take (?:it(?=\W*$)|your word|that as),
    have(?! (?:a look|a go|it|them|(?:\S+ ){1,8}(?:ready|done|by|up))), get (?:an? error|lost),
    (?:try|give) (?:it|that|this|again|them|those), try (?:to|and), go (?:to|with|for),
    let (?!you)\w+, do it \w+er, drop (?:it|the idea), call it, check back, start (?:just )?with,
    run into"""
)
_SOON = r"(?: (?:also|just|then|definitely|now|quickly|go ahead and|try (?:to|and)))*"
_WORK = any_of(
    """take, handle, own, write, draft, send, book, fix, review, update, prepare, set up, file,
    ring, look into, pick up, follow up, organi[sz]e, schedule, call, email, order, cover, deploy,
    merge, publish, design, finish, investigate, submit, bring, circulate, renew, chase, contact,
    arrange, check with, reach out, lead, present, finali[sz]e, refund"""
)
_LIGHT_WORK = any_of("do, put, make, add, open, create, get, run, test, check, ask, share, have")
_OTHER_WORK = any_of(
    """try, look, work, start, give, post, read, set, follow, install, move, paste, dig, figure,
    pick, comment, push, copy, drop, cancel, remove, download, summari[sz]e, change, double-check,
    build, tag, forward, ping, provide, confirm, plan, talk to, commit, restart, clean, attach,
    explore, show, answer, grab, switch, revert, swap, discuss, experiment, apply, buy, respond,
    disable, audit, patch, split, replace, sync, resolve, setup, mail, rebase, bump, print, approve,
    modify, coordinate, include, port, invite, spin up, debug, mark, report, close, upload, tackle,
    find, evaluate, pull, document, amend, simplify, package, enable, implement, assign, reply,
    transfer, delete, compare, pay, ship, release, migrate, rotate, upgrade, refactor, benchmark,
    edit, measure, monitor, mock up, sketch, host, cook, drive, collect, message, text, notify,
    remind, escalate, raise, negotiate, interview, record, translate, proofread, sign, reserve,
    export, sort, lend, limit, freeze, walk, rehearse, verify, research, complete, configure, tidy,
    let you, re-?(?:run|write|test|do|build|open|send|work|base|add|check|install|schedule)"""
)
PROMISE = re.compile(
    rf"{CLAUSE}(?:i'?ll|i will|i(?:'m| am) (?:going to|gonna)){_SOON} (?!{_NOT_WORK})"
    rf"(?:{_WORK}|{_LIGHT_WORK}|{_OTHER_WORK}|[a-z]+(?=.*(?:{DEADLINE.pattern})))"
)
OFFER = re.compile(rf"{START}i can{_SOON} (?={_WORK})\w+")
ERRAND = re.compile(
    rf"{START}let me (?:check with|contact|reach out to|follow up|book|look into)\b"
)
OFFER_WHEN_DUE = re.compile(
    rf"{CLAUSE}(?:i can|let me|will|i need to){_SOON} (?:{_WORK}|{_LIGHT_WORK})"
)
UNDER_WAY = re.compile(
    rf"{START}i(?:'m| am) (?!looking f|taking off)\w+ing\b[^,(]*"
    rf"\b(?:tomorrow|next week|(?:on|by) {DAY})"
)
TAKEN = re.compile(
    rf"{START}(?:i(?: can|'ll| will) (?:take|own|handle) (?:that|this|care of)"
    r"|leave (?:\S+ ){1,5}(?:with|to) me)\b"
)
LABEL = re.compile(
    r"^\W*(?:action(?: item| point)?s?|to-?do|next steps?|ai(?=: \S+ to ))"
    r" ?(?:for (\w+))?: *(?=\S)(\w*)"
)
GIVEN = re.compile(
    rf"(?:^\W*|[,;:] |\band )(\w+|{BREAK})(?:(?: will| is going to|'ll| (to)){_SOON}"
    rf" (?:{_WORK}|({_LIGHT_WORK}))| (?:owns|is taking over|is in charge of|volunteered to)\b)"
    rf"|{START}(?:i'm |i've )?assign(?:ing|ed) (?:\S+ ){{1,8}}to (\w+|{BREAK})"
)
_ASK = r"(?:(?:can|could|will) (?:you|some\w+|anyone)(?: please)?|please|pls|need someone to)"
_ONLY_TALK = any_of(r"help, elaborate, clarify, paste\w*, post, don't, do not, try to keep")
REQUEST = re.compile(rf"\b{_ASK} (?!{_NOT_WORK}|{_ONLY_TALK})[a-z]+")
ORDER = re.compile(rf"^\W*{_ASK} {_WORK}")
_WILL_DO = any_of(
    r"""will do, (?:i'm )?on it, can do, consider it done, leave it (?:to|with) me, i will\W*$,
    i(?:'ll| will| can) (?:do|take|handle|own) (?:it|that|this)"""
)
ACCEPTS = re.compile(START + _WILL_DO)
SAYS_YES = re.compile(
    r"^\W*(?:yes|yep|sure|ok|okay|sure thing|of course)(?:\W*$|\W+(?:by|after|before|will)\b)"
)
ASKS_FOR_WORK = re.compile(rf"\b{_ASK} {_WORK}")
WHO_CAN = re.compile(r"\b(?:who (?:can|wants|will)|(?:can|could) (?:you|some|any)|volunteer)")
# Nearly all sentences lack these, which spares trying the long patterns on them.
MAY_PROMISE = re.compile(r"\bi'?ll |will |i need to|i'm |i am |i can |let me|leave ")
MAY_GIVE = re.compile(r"will |'ll |is going|owns|taking over|in charge|volunteered|assign|^\S+ to ")
