"""Turns of phrase that several kinds of point share. All match `Sentence.plain`."""

import re

from stack_pipeline.analysis.points.sentences import Sentence


def any_of(phrases: str) -> str:
    """A pattern for any of these comma-separated patterns, as whole words."""
    patterns = " ".join(phrases.split()).split(", ")
    return rf"(?:{'|'.join(patterns)})(?![\w'-])"


_LEAD_IN = any_of(
    """ok, okay, so, then, and, but, well, right, alright, all right, yes, yeah, yep, yup, sure, no,
    great, good, cool, fine, perfect, thanks, also, anyway, actually, oh, ah, now, fyi, btw, update,
    agreed, in that case, for now, for the record, team, all, folks, everyone, hi, hey, heads up,
    scratch that, on second thoughts?, correction"""
)
START = rf"^\W*(?:{_LEAD_IN}\W+){{0,4}}"
CLAUSE = rf"(?:{START}|[,;:–—] |\s- |\b(?:and|so|then|but) )"
DAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
DEADLINE = re.compile(
    r"\b"
    + any_of(
        rf"""today, tonight, tomorrow, tmrw, asap, eod, eow, {DAY},
        end of (?:the )?(?:day|week|month),
        (?:this|next) (?:morning|afternoon|evening|week|weekend|sprint|month), over the weekend,
        (?:by|before) (?:the )?(?:\d\w*|noon|lunch|then|release|launch|meeting|standup|demo)"""
    )
)
_UNSURE = re.compile(
    r"\b"
    + any_of(
        """if, unless, whether, suppose, assuming, in case, otherwise, either, ideally, e\\.g,
        maybe, perhaps, probably, possibly, might, hopefully, likely, presumably, apparently,
        i guess, i hope, i wonder, i doubt, i assume, i suspect, i thought, i wish, not sure, lol,
        iirc, afaik, jk, kidding"""
    )
)
_ASSENT = re.compile(
    START
    + any_of(
        r"""agreed, (?:i )?agree, approved, deal, sgtm, lgtm, works for me, fine (?:by|with) me,
        (?:that )?sounds (?:good|great|right|reasonable|fine|like a plan), go (?:ahead|for it),
        (?:let's )?do (?:it|that), let's go with (?:that|it), good (?:idea|call|plan), yes please,
        ship it, that works, makes sense to me"""
    )
    + r"|^\s*(?:\+1|👍|:\+1:|:thumbsup:)"
)
_OBJECTION = re.compile(r"\b" + any_of("but, however, though, although, except, disagree, not"))
CONTINUES = re.compile(START + any_of("it, it's, its, that, that's, this, they, those, he, she"))


def is_unsure(plain: str) -> bool:
    return bool(_UNSURE.search(plain))


def is_quoted(before: str) -> bool:
    """Whether what follows this text is inside quotation marks."""
    return before.count('"') % 2 == 1 or before.count("“") > before.count("”")


def is_assent(sentence: Sentence) -> bool:
    plain = sentence.plain
    return bool(_ASSENT.match(plain)) and not (sentence.is_question or _OBJECTION.search(plain))
