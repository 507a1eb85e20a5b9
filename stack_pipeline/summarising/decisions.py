"""Sentences that settle something, or propose to. In doubt, a sentence does not."""

import re

from stack_pipeline.summarising.cues import CLAUSE, START, any_of, is_quoted, is_unsure
from stack_pipeline.summarising.lexicon import term, word_set
from stack_pipeline.summarising.reversals import subject
from stack_pipeline.summarising.sentences import Sentence
from stack_pipeline.text import words

_NOW = r"(?: (?:all|now|just|finally|officially|also|therefore|definitely|both))?"
_GROUP = r"(?:we|(?:the |our )(?:\w+ )?(?:team|board|group|committee)|management|leadership)"
_REPORTING = rf"(?:{CLAUSE}|\b(?:end|now|team|today|yesterday|meeting|call|discussion) )"
_CHOOSE = any_of(
    r"""go (?:with|for|ahead|back to), stick (?:with|to), stay (?:with|on), settle on, switch,
    standardi[sz]e, adopt, drop, postpone, cancel, scrap, revert, reverse, defer, shelve, park,
    keep(?! (?:you|an eye|in|\w+ing|it up|at|our|focus|\w+ (?:posted|simple|in mind))), freeze, pin,
    launch, ship(?! it with), hire, offer, deprecate, retire, hold off, migrate, rename, roll back,
    move(?! (?:on|forward|over|this|that)), push back, delay, no longer, reschedule, proceed with,
    lock in, skip, sign, renew, cap, extend"""
)
_CHOOSING = any_of(
    r"""going (?:with|ahead|back to), sticking (?:with|to), staying (?:with|on), switching,
    standardi[sz]ing, adopting, dropping(?! it), postponing, cancell?ing, scrapping, reverting,
    reversing, deferring, shelving, parking, freezing, killing, deprecating, retiring, holding off,
    delaying, rolling back, pushing back, calling off, rescheduling, sunsetting, proceeding with,
    (?:moving|pushing) (?:\S+ ){0,6}to, offering the (?:\S+ )?(?:role|job|position), keeping the,
    not (?:going (?:with|ahead)|renewing|moving|switching|migrating|launching|shipping|hiring)"""
)
_DECLARED = re.compile(
    "|".join(
        (
            rf"{START}(?:\w+ )?(?:decision|verdict|ruling)(?: made| taken| is)?(?: ?:| [–—-]|[.,] )",
            rf"{START}(?:decided|approved|final call|final answer|new plan) ?:",
            rf"{START}agreed(?:: |[,.]? (?=we(?:'ll| will|'re going) ))"
            r"(?!.*\b(?:sense|should|would|think|need|have to)\b)",
            rf"{START}(?:it's |that's |it is )?(?:decided|settled)(?: then)?(?:[,.!:]| [–—-]|$)",
            rf"{START}(?:change of plans?|it's official|that settles it)\b",
            r"\b(?:is|are|it's|that's) (?:now )?(?:settled|decided|agreed|final)(?: then)? ?:",
            rf"{_REPORTING}{_GROUP}(?:'ve| have| has)?{_NOW} (?:decided|agreed|voted|opted|settled)"
            r"(?: (?:not )?to(?! disagree| do so)| on| that| against| for| we|:)",
            rf"{CLAUSE}{_GROUP}(?:'ve| have| has){_NOW} (?:chosen|picked|selected|approved)\b",
            rf"{START}{_GROUP} (?:chose|approved|signed off on|landed on)\b",
            rf"{START}i(?:'ve| have) decided (?:to|on|that|not|against|we)\b",
            rf"{CLAUSE}(?:the |our |my )?(?:final )?(?:decision|consensus|verdict) (?:is|was)"
            r"(?: to| that| not to| we|:)",
            rf"{CLAUSE}it(?: was|'s been| has been) (?:decided|agreed) (?:to|that)\b",
            rf"{START}(?:from now on|effective (?:immediately|today|\w+day))\b",
            rf"{START}going forward,? (?:\S+ ){{1,4}}(?:will|must|go|goes|needs?|requires?)\b",
            rf"{START}going forward,? we(?:'ll|'re)\b",
            rf"{CLAUSE}(?:(?:we|i)(?:'re|'m| are| am)? )?(?:revers|revert|overrul)(?:e|ing)? (?:\S+ ){{1,4}}decision\b",
        )
    )
)
_ANNOUNCED = re.compile(
    "|".join(
        (
            rf"(?:{START}|: |\bso )we(?:'ll| will| shall|'re going to| are going to){_NOW} {_CHOOSE}",
            rf"{START}we(?:'ll| will|'re going to| are going to) use\b",
            rf"{CLAUSE}we(?:'re| are){_NOW} {_CHOOSING}",
            rf"{CLAUSE}we (?:go with|go back to|stick with|stay with)\b",
            rf"{CLAUSE}let'?s(?: just)? (?:not )?{_CHOOSE}",
            rf"{CLAUSE}let'?s (?:just )?(?:use|only|make (?:that|it|this) (?:the|our|official))\b",
            rf"{START}(?:going|sticking) with\b(?!.*\b(?:seems?|is|would|makes?|means?)\b)",
            rf"{START}we(?: won't| will not|'re not going to| are not going to)"
            r" (?:be \w+ing|do|support|ship|renew|use|build|pursue|migrate|offer|hire|launch)\b",
            r"\b(?:is|are|has been|have been)(?: now| officially)?"
            r" (?:postponed|called off|rescheduled|pushed back|shelved|scrapped)\b",
            r"\b(?:meeting|launch|release|event|party|trip|offsite|demo|project|plan)\b"
            r"[^,.]{0,30} (?:is|has been) (?:cancell?ed|moved to)\b",
            r"\b(?:budget|proposal|plan|offer|hire)\b[^,.]{0,30} (?:is|was|has been) approved\b",
        )
    )
)
_PICKED = re.compile(rf"{START}(?:the )?((?:[\w.+#:-]+ ){{1,3}})it is(?: then)?(?:[.!]*$|, )")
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
        """let'?s(?! (?:see|say|hope|talk|discuss|chat|look|try|assume|think|wait|check|start|ignore)),
        (?:i think )?we should, i (?:propose|suggest|vote), proposal, my (?:vote|proposal) is,
        i(?:'d| would) (?:propose|suggest) (?:that )?we, (?:how about|shall|why don't) we"""
    )
)
_LONG_AGO = re.compile(
    r"\b"
    + any_of("ago, originally, initially, previously, at the time, back (?:in|then), why, when")
)
_UNDECIDED = re.compile(r"\b(?:pending|tbd|undecided|not yet|none yet|to be (?:made|decided))\b")
_ABOUT_THE_TALK = re.compile(
    r"\b"
    + any_of(
        """topic, agenda, next item, discussion, conversation, thread, channel, dms?, private,
        case of, example, once, as soon as"""
    )
)
_TRIGGERS = word_set(
    """decision verdict ruling decided agreed approved final plan plans settled settles voted opted
    chose chosen picked selected consensus forward effective official we we'll we're let's lets going
    reversing reverting overruling sticking now postponed off rescheduled pushed shelved scrapped cancelled canceled moved"""
)


def is_decision(sentence: Sentence) -> bool:
    plain = sentence.plain
    if sentence.is_question:
        return False
    if " it is" in plain and (picked := _PICKED.match(plain)):
        return all(term(word).weight >= 0.2 for word in words(picked[1]))
    cue = _ELSEWHERE.search(plain) if sentence.is_foreign else None
    if not cue and not _TRIGGERS.isdisjoint(sentence.words):
        cue = _DECLARED.search(plain)
        if not cue and (cue := _ANNOUNCED.search(plain)) and not _is_firm(sentence):
            return False
    if not cue:
        return False
    before = plain[: cue.end()]
    is_history = _LONG_AGO.search(before) or " ago" in plain
    return not (is_unsure(before) or is_quoted(before) or is_history or _UNDECIDED.search(plain))


def is_proposal(sentence: Sentence) -> bool:
    """It becomes a decision when somebody else agrees."""
    return bool(_PROPOSED.search(sentence.plain)) and _is_firm(sentence)


def _is_firm(sentence: Sentence) -> bool:
    """Wording that is weaker than "we decided" needs the whole sentence to bear it out."""
    plain = sentence.plain
    is_doubtful = is_unsure(plain) or plain.endswith(":") or _ABOUT_THE_TALK.search(plain)
    return not is_doubtful and bool(subject(plain))
