"""The ways in which people say that something is settled. All match `Sentence.plain`."""

import re

from stack_pipeline.analysis.points.cues import CLAUSE, DAY, START, any_of

_NOW = r"(?: (?:all|now|just|finally|officially|also|therefore|definitely|both))?"
_GROUP = r"(?:we|(?:the |our )(?:\w+ )?(?:team|board|group|committee)|management|leadership)"
_REPORTING = (
    rf"(?:{CLAUSE}|\b(?:end|now|team|today|yesterday) |^(?:after|in|at|following) (?:\S+ ){{1,4}})"
)
_WILL = r"we(?:'ll| will| shall|'re going to| are going to|'re gonna)"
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
    not (?:going (?:with|ahead)|renewing|moving|switching|migrating|launching|shipping|hiring),
    not (?:doing|having|running|holding) (?:an?|the) (?:\S+ ){1,4}(?:this \w+|after all)"""
)


def _either(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# Words that say so outright.
DECLARED = _either(
    r"^(?:\[agreed\]|#agreed) ",  # as meeting bots are told
    rf"{START}(?:\w+ )?(?:decision|verdict|ruling)(?: made| taken| is)?(?: ?:| [–—-]|[.,] )",
    rf"{START}(?:decided|approved|final call|final answer|new plan) ?:",
    rf"{START}(?:making|that's|here's) the call ?:",
    rf"{START}agreed(?:: |[,.]? (?={_WILL} ))(?!.*\b(?:sense|should|would|think|need|have to)\b)",
    rf"{START}(?:it's |that's |it is |we're |we are )?(?:decided|settled)(?: then)?"
    r"(?:[,.!:]| [–—-]|$)",
    rf"{START}(?:change of plans?|it's official|that settles it|we(?:'re| are) (?:all )?agreed)\b",
    r"\b(?:is|are|it's|that's) (?:now )?(?:settled|decided|agreed|final)(?: then)? ?:",
    rf"{START}(?:(?:sounds|looks) like )?(?:we all agree|everyone agrees|we have consensus):",
    rf"{_REPORTING}{_GROUP}(?:'ve| have| has)?{_NOW} (?:decided|agreed|voted|opted|settled)"
    r"(?: (?:not )?to(?! disagree| do so)| on| that| against| for| we|:)",
    rf"{CLAUSE}{_GROUP}(?:'ve| have| has){_NOW} (?:chosen|picked|selected|approved)\b",
    rf"{START}{_GROUP} (?:chose|approved|signed off on|landed on)\b",
    rf"{START}i(?:'ve| have) decided (?:to|on|that|not|against|we)\b",
    rf"{START}decided (?:to go|on|against)\b",
    rf"{START}(?:i|we)(?:'ve| have)? (?:made|taken|reached) (?:the|a) (?:decision|call)(?: to|:)",
    rf"{CLAUSE}(?:the |our |my )?(?:final )?(?:decision|consensus|verdict) (?:is|was)"
    r"(?: to| that| not to| we|:)",
    rf"{CLAUSE}it(?: was|'s been| has been) (?:decided|agreed) (?:to|that)\b",
    rf"{START}(?:from now on|effective (?:immediately|today|{DAY}))\b",
    rf"{START}going forward,? (?:we(?:'ll|'re)|(?:\S+ ){{1,4}}(?:will|must|go|goes|requires?))\b",
    rf"{CLAUSE}(?:(?:we|i)(?:'re|'m| are| am)? )?(?:revers|revert|overrul)(?:e|ing)?"
    r" (?:\S+ ){1,4}decision\b",
)
# A choice that is stated as made. The rest of the sentence has to bear it out.
ANNOUNCED = _either(
    rf"(?:{START}|: |\bso ){_WILL}{_NOW} {_CHOOSE}",
    rf"{START}{_WILL} use\b",
    rf"^(?:ok|okay|so|alright|right|then|fine)\W+(?:so |then )?{_WILL} (?:do|run|hold|split) the\b",
    rf"{START}we (?:picked|selected) (?:\S+ ){{1,3}}(?:as|over)\b",
    rf"{CLAUSE}we(?:'re| are){_NOW} {_CHOOSING}",
    rf"{CLAUSE}we (?:go with|go back to|stick with|stay with)\b",
    rf"{CLAUSE}let'?s(?: just)? (?:not )?{_CHOOSE}",
    rf"{CLAUSE}let'?s (?:just )?(?:use|only|make (?:that|it|this) (?:the|our|official))\b",
    rf"{START}let'?s (?:do|make it|hold|run|schedule|release|deploy) (?:\S+ ){{0,5}}{DAY}",
    rf"{START}(?:i'm )?(?:going|sticking) with\b(?!.*\b(?:seems?|is|would|makes?|means?)\b)",
    r"^(?:ok|okay|so|alright|right)\W+(?:so )?(?:the|our) plan is(?: to|:)",
    rf"{START}we(?: won't| will not|'re not going to| are not going to)"
    r" (?:be \w+ing|do|support|ship|renew|use|build|pursue|migrate|offer|hire|launch)\b",
    r"\b(?:is|are|has been|have been)(?: now| officially)?"
    r" (?:postponed|called off|rescheduled|pushed back|shelved|scrapped)\b",
    r"\b(?:meeting|launch|release|event|party|trip|offsite|demo|project|plan)\b"
    r"[^,.]{0,30} (?:is|has been) (?:cancell?ed|moved to)\b",
    r"\b(?:budget|proposal|plan|offer|hire)\b[^,.]{0,30} (?:is|was|has been) approved\b",
)
# Nearly all sentences lack these, which spares trying the long patterns on them.
MAY_DECLARE = re.compile(
    r"deci[ds]|verdict|ruling|agree|approved|final|new plan|of plan|settle|voted|opted|chose|picked"
    r"|selected|consensus|going forward|effective|official|landed on|signed off|now on"
    r"|(?:the|a) call"
)
MAY_ANNOUNCE = re.compile(
    r"we(?:'ll|'re| will| shall| are| go| st| won)|let'?s|ing with|plan is|ed (?:off|back|to)"
    r"|postponed|rescheduled|shelved|scrapped|cancell?ed|approved|picked|selected"
)
PICKED = re.compile(rf"{START}(?:the )?((?:[\w.+#:-]+ ){{1,3}})it is(?: then)?(?:[.!]*$|, )")
# A Slavic past tense does not say who decided, so it counts only with "we" or with no subject.
_WE_OR_NOBODY = (
    r"(?:^\W*|[,:–—] |\b(?:ми|мы|отже|тож|тому|тоді|ок|добре|підсумку|зрештою|сьогодні|вчора"
    r"|итак|тогда|поэтому|итоге|сегодня|вчера) )(?:(?:вс[іе]|вже|уже|таки|все-таки|разом|вместе) )*"
)
IN_OTHER_LANGUAGES = _either(
    _WE_OR_NOBODY + any_of("вирішили, домовилис[ья], решили, договорились") + r"(?! б[иы]?\b)",
    r"\b(?<!не )(?<!no )(?<!não )(?<!non )"
    + any_of(
        r"""вирішено, решено, рішення(?=:), решение(?=:), decidimos, hemos decidido, decidido(?=:),
        decisi[oó]n(?=:), acordamos, decisão(?=:), on a décidé, nous avons décidé, décision(?= ?:),
        abbiamo deciso, entscheidung(?=:), beschluss(?=:),
        (?:wir haben|haben wir) (?:(?!nicht|kein|nie\b)[^\s,]+ ){0,6}(?:entschieden|beschlossen)"""
    ),
)
# Conditions, hedges and history, where they come before such words.
UNSETTLED_IN_OTHER_LANGUAGES = re.compile(
    r"\b"
    + any_of(
        """якщо, якби, коли, чи, чому, мабуть, можливо, може, здається, колись, торік, року,
        если, когда, ли, почему, наверное, возможно, может, кажется, вроде, назад, году, si, cuando,
        quizás?, tal vez, creo, nunca, se, quando, talvez, acho, forse, quand, lorsque, peut-être,
        wenn, falls, ob, sobald, vielleicht, glaube, dachte, damals, jahr(?:en)?"""
    )
)
PROPOSED = re.compile(
    CLAUSE
    + any_of(
        """let'?s(?! (?:see|say|hope|talk|discuss|chat|look|try|assume|think|wait|start|ignore)),
        (?:i think )?we should, i (?:propose|suggest|vote), proposal, my (?:vote|proposal) is,
        i(?:'d| would) (?:propose|suggest) (?:that )?we, (?:shall|should|why don't) we, how about"""
    )
)
# Too little alone, but a decision where it overturns one.
WITHDRAWN = _either(
    r"^\W*(?:\w+\W+)?(?:scratch that|on second thought|correction:)",
    rf"{CLAUSE}(?:we|i)(?:'ve| have)? changed (?:our|my) minds?",
    rf"{START}we(?:'re|'ll| are| will| won't)? .*"
    r"\b(?:no longer|any ?more|after all|instead|back to)",
    r"\b(?:is|are) (?:off(?=\W*$|,)|cancell?ed|reverted|reversed)",
)
MAY_WITHDRAW = (
    *("no longer", "any more", "anymore", "after all", "instead", "back to", "is off", "are off"),
    *("cancel", "rever", "scratch that", "second thought", "correction:", "changed our", "my mind"),
)
# What follows a reversal and says what holds now.
IN_ITS_PLACE = re.compile(rf"{START}(?:{_WILL}|we're|let's|switching|moving|going|back to)\b")
