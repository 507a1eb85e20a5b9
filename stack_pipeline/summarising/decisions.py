"""Sentences that settle something, propose it, or take it back. In doubt, a sentence does not."""

import re
from collections.abc import Sequence

from stack_pipeline.summarising.cues import CLAUSE, CONDITION, HEDGE, START, any_of
from stack_pipeline.summarising.lexicon import word_set
from stack_pipeline.summarising.sentences import Sentence, stems

_NOW = r"(?: (?:all|now|just|finally|officially|also|therefore|definitely|both))?"
_GROUP = r"(?:we|the (?:\w+ )?(?:team|board|group|committee|council)|management|leadership)"
_CHOOSE = any_of(
    """go (?:with|for|ahead|back to), stick (?:with|to), stay (?:with|on), settle on, switch,
    standardi[sz]e, adopt, drop, postpone, cancel, scrap, revert, reverse, defer, shelve, park,
    freeze, pin, keep(?! (?:you|an eye|in|trying|looking|going|it up|at|our|them posted)), launch,
    ship, hire, offer, deprecate, retire, hold off, move(?! (?:on|forward|this (?:to|disc))),
    migrate, rename, roll back, push back, delay, no longer, call it(?! a ), reschedule"""
)
_CHOOSING = any_of(
    """going (?:with|ahead|back to), sticking (?:with|to), staying (?:with|on), switching,
    standardi[sz]ing, adopting, dropping, postponing, cancell?ing, scrapping, reverting, reversing,
    deferring, shelving, parking, freezing, killing, deprecating, retiring, holding off, delaying,
    rolling back, pushing back, calling off, rescheduling, moving (?:\\S+ )+?to,
    offering the (?:\\S+ )?(?:role|job|position), not going (?:with|ahead)"""
)
_DECLARED = re.compile(
    "|".join(
        (
            rf"{START}(?:final |the |our |my )?(?:decision|verdict|ruling)(?: made| taken)? ?[:–—-]",
            rf"{START}(?:decided|agreed|approved|final call|final answer|new plan) ?:",
            rf"{START}(?:it's |that's |it is )?(?:decided|settled)(?: then)?(?:[,.!:]| [–—-]|$)",
            rf"{START}change of plans?\b",
            r"\b(?:is|are|it's|that's) (?:now )?(?:settled|decided|agreed)(?: then)? ?[:,]",
            rf"\b{_GROUP}(?:'ve| have| has)?{_NOW} (?:decided|agreed|voted|opted|settled)"
            r"(?: (?:not )?to| on| that| against| for| we|:)",
            rf"{CLAUSE}{_GROUP}(?:'ve| have| has){_NOW} (?:chosen|picked|selected|approved)\b",
            rf"{START}i(?:'ve| have) decided (?:to|on|that|not|against|we)\b",
            rf"{CLAUSE}(?:the |our |my )(?:final )?(?:decision|consensus|verdict) (?:is|was)"
            r"(?: to| that| not to|:)",
            r"\bit(?: was|'s been| has been) (?:decided|agreed) (?:to|that)\b",
            rf"{START}(?:from now on|going forward|effective (?:immediately|today|\w+day))\b",
            rf"{START}(?:[\w.+#:-]+ ){{1,3}}it is(?: then)?(?:[.!]*$|, )(?<!what it is)",
        )
    )
)
_ANNOUNCED = re.compile(
    "|".join(
        (
            rf"{CLAUSE}we(?:'ll| will| shall|'re going to| are going to){_NOW} {_CHOOSE}",
            rf"{CLAUSE}we(?:'re| are){_NOW} {_CHOOSING}",
            rf"{START}we (?:go with|go back to|stick with|stay with|reverse|cancel|postpone)\b",
            rf"{CLAUSE}let'?s(?: just)? (?:not )?{_CHOOSE}",
            rf"{CLAUSE}let'?s (?:just )?(?:use|only|make (?:that|it|this) (?:the|our|official))\b",
            rf"{START}(?:going|sticking) with\b",
            rf"{START}we(?: won't| will not|'re not going to| are not going to)"
            r" (?:be \w+ing|do|support|ship|renew|use|build|pursue|migrate|offer|hire|launch)\b",
            r"\b(?:is|are|has been|have been)(?: now| officially)?"
            r" (?:postponed|called off|rescheduled|pushed back|shelved|scrapped)\b",
            r"\b(?:meeting|call|launch|release|event|party|trip|offsite|demo|project|plan)\b"
            r"[^,.]{0,30} (?:is|has been) (?:cancell?ed|moved to)\b",
            r"\b(?:budget|proposal|plan|offer|request|hire)\b[^,.]{0,30} (?:is|was) approved\b",
        )
    )
)
_ELSEWHERE = re.compile(
    r"\b(?<!не )(?<!no )(?<!não )"
    + any_of(
        """вирішили, вирішено, домовилис[ья], рішення(?=:), решили, решено, договорились,
        решение(?=:), decidimos, hemos decidido, decidido(?=:), decisi[oó]n(?=:), acordamos,
        decisão(?=:), on a décidé, nous avons décidé, décision(?=:), abbiamo deciso,
        wir haben (?:uns )?(?:entschieden|beschlossen), entscheidung(?=:), beschluss(?=:)"""
    )
)
_PROPOSED = re.compile(
    CLAUSE
    + any_of(
        """let'?s(?! (?:see|say|hope|talk|discuss|chat|look|try|assume|think|wait|check)),
        (?:i think )?we should, i (?:propose|suggest|vote), proposal, my (?:vote|proposal) is,
        i(?:'d| would) (?:propose|suggest) (?:that )?we, (?:how about|shall|why don't) we"""
    )
)
_REVERSAL = re.compile(
    r"\b"
    + any_of(
        """revers\\w+, revert\\w*, overrul\\w+, scrap\\w*, scratch that, cancel\\w*, called off,
        instead, no longer, after all, back to, chang\\w+ (?:of plans?|(?:our|my) minds?), new plan,
        on second thoughts?, actually, switch\\w*, postpon\\w+, reschedul\\w+, roll\\w* back, undo,
        push\\w* back, drop\\w*, mov(?:e|ed|ing), not going, won't, forget, abandon\\w*, скасов\\w+,
        замість, натомість, отмен\\w+, вместо, en (?:vez|lugar) de, au lieu, finalement, statt"""
    )
)
_RETRACTION = re.compile(
    CLAUSE
    + any_of(
        """scratch that, change of plans?, new plan, on second thoughts?,
        (?:we|i)(?:'ve| have)? changed (?:our|my) minds?,
        (?:we(?:'re| are)? |i'm |i am )?(?:revers|revert|overrul)(?:e|ing)? (?:\\S+ )*?decision"""
    )
)
_LONG_AGO = re.compile(
    r"\b" + any_of("ago, originally, initially, previously, at the time, back (?:in|then), why, when")
)
_INSTEAD = re.compile(r"\b(?:instead(?! of)|after all)\b")
_VALUE = re.compile(r"\b(?:\d[\w:]*|(?:mon|tues|wednes|thurs|fri|satur|sun)day)")
_SAME_SUBJECT = 0.25  # of the shorter decision's stems
_WORDING = stems(
    """decision decided agreed settled final go going let's lets use move keep switch plan change
    reverse scratch instead stick week last next today tomorrow back""",
    lightest=0,
)
_TRIGGERS = word_set(
    """decision verdict ruling decided agreed approved final plan plans settled voted opted chosen
    picked selected consensus now forward effective is are been was we we'll we're let's lets going
    sticking scratch second changed reversing reverting"""
)


def is_decision(sentence: Sentence) -> bool:
    plain = sentence.plain
    if sentence.is_question:
        return False
    cue = _ELSEWHERE.search(plain) if sentence.is_foreign else None
    if not cue and not _TRIGGERS.isdisjoint(sentence.words):
        cue = _DECLARED.search(plain) or _RETRACTION.search(plain)
        if not cue and (cue := _ANNOUNCED.search(plain)) and _is_unsure(plain):
            return False
    if not cue:
        return False
    before = plain[: cue.end()]
    return not (_is_unsure(before) or _LONG_AGO.search(before) or " ago" in plain)


def is_proposal(sentence: Sentence) -> bool:
    """It becomes a decision when somebody else agrees."""
    return bool(_PROPOSED.search(sentence.plain)) and not _is_unsure(sentence.plain)


def subject(text: str) -> set[str]:
    """The stems that say what a decision is about."""
    return stems(text, lightest=0.15) - _WORDING


def overturned(new: str, earlier: Sequence[str]) -> list[int]:
    """The places of the earlier decisions of its topic that a new one replaces."""
    if not earlier:
        return []
    plain, about = new.lower().replace("’", "'"), subject(new)
    overlaps = [_overlap(about, subject(old)) for old in earlier]
    if _REVERSAL.search(plain):
        best = max(overlaps)
        if best >= _SAME_SUBJECT:
            return [at for at, overlap in enumerate(overlaps) if overlap >= max(0.8 * best, 0.01)]
        return [len(earlier) - 1] if _RETRACTION.search(plain) or _INSTEAD.search(plain) else []
    # With no word of change, only the same subject with another date or number is one.
    values = set(_VALUE.findall(plain))
    return [
        at
        for at, old in enumerate(earlier)
        if overlaps[at] >= 2 * _SAME_SUBJECT
        and (before := set(_VALUE.findall(old.lower())))
        and values - before
        and before - values
    ]


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(1, min(len(one), len(other)))


def _is_unsure(plain: str) -> bool:
    return bool(CONDITION.search(plain) or HEDGE.search(plain))
