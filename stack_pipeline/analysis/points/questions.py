"""Questions that deserve an answer, and the messages that give one."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from stack_pipeline.analysis.points.cues import CLAUSE, START, any_of
from stack_pipeline.analysis.points.sentences import Sentence, stems

_ASKS = re.compile(
    CLAUSE
    + any_of(
        """who, who's, what, what's, whats, when, where, where's, which, why, how, is, are, was,
        were, do, does, did, can, could, should, would, will, has, have, must, any, anyone, anybody,
        someone, isn't, shouldn't"""
    )
)
_ASKS_WITHOUT_MARK = re.compile(
    START
    + any_of(
        """(?:does |do )?any(?:one|body) (?:here )?know, how (?:do|can|should) (?:i|we),
        is there (?:a|any) way, do we (?:need|have|know|want),
        (?:i was |i'm )?wondering if any(?:one|body), (?:open )?question(?=:)"""
    )
)
_NOT_FOR_AN_ANSWER = re.compile(
    r"\b"
    + any_of(
        """how are (?:you|u|things), how's it going, what's up, who knows, who cares, why not, lol,
        isn't it, right(?=\\?), you know(?=\\?), (?:what|how) about, what the \\w+, wtf, can i ask,
        any(?:one|body) (?:here|there|around|awake|home)(?= ?\\?), why would, (?:do|did) you mean,
        (?:have|did) you tr(?:y|ied), makes? sense, is it just me, why don't you"""
    )
)
_ASIDE = re.compile(
    r"^\W*(?:also|separately|unrelated|btw|by the way|while i'm here|different|side note"
    r"|off.topic)\b"
)
_CARRIES_ON = re.compile(r"(?:or|but|and|so|then)\b")
_REPLIES = re.compile(
    r"^\W*"
    + any_of(
        """yes, yeah, yep, yup, no, nope, nah, not, none, sure, correct, because, it depends, only,
        i (?:don't )?(?:think|believe), afaik, you (?:can|could|should|need), try, it's, \\d+,
        (?:it|they|that) (?:is|are|would|does|do|did|will|can)"""
    )
)
_SOLVED = re.compile(
    r"\b"
    + any_of(
        """never ?mind, nvm, nm, figured (?:it |this |that )?out, found (?:it|the|out|a), got it,
        solved, resolved, fixed, (?:that|it|this) work(?:s|ed), works now, sorted, turns out,
        answer(?:ed|ing)? my own, aha, ah, oh, looks like, i see, user error,
        misread, misunderstood, sorry, oops, my (?:bad|mistake),
        (?:solution|answer|problem) (?:was|is), (?:been|was) merged, reali[sz]ed?, (?:it )?seems"""
    )
)
_THANKS = frozenset({"thanks", "thank", "thx", "ty"})
_YOU = frozenset({"you", "your", "you're", "u"})
_POINTS_BACK = _YOU | {"it", "it's", "that", "that's", "this", "they", "would", "should", "think"}
_FEWEST_WORDS = 4
_CONTEXT_STEMS = 40
_BRIEF = 20  # words


@dataclass(slots=True)
class Waiting:
    """An open question, as far as later messages are checked against it."""

    asker: str
    stems: list[str]  # those that it brought into the topic
    context: list[str]  # those of the messages just before it
    is_aside: bool
    passed: int = 0  # statements by others since

    def repeats(self, earlier: "Waiting") -> bool:
        return self.asker == earlier.asker and not (earlier.passed or self.is_aside)


def is_real_question(sentence: Sentence) -> bool:
    plain = sentence.plain
    if not sentence.is_question:
        return bool(_ASKS_WITHOUT_MARK.match(plain))
    if len(sentence.words) < _FEWEST_WORDS or not sentence.is_prose:
        return False
    return sentence.is_foreign or bool(_ASKS.search(plain) and not _NOT_FOR_AN_ANSWER.search(plain))


def stands_alone(sentence: Sentence, text: str, is_opening: bool) -> bool:
    """Whether a reader who sees only the quotation can tell what is asked, and might answer."""
    if (sentence.named or not is_opening) and not _YOU.isdisjoint(sentence.words):
        return False  # a step in a dialogue of two
    if is_opening and _CARRIES_ON.match(sentence.plain):
        return False  # the rest of its transcript, and so any answer, is in another stack
    refers_back = not is_opening and not _POINTS_BACK.isdisjoint(sentence.words)
    return len(stems(text)) >= (3 if refers_back else 2)


def waiting(
    own: Sequence[Sentence], text: str, known: Collection[str], recent: Iterable[Sequence[Sentence]]
) -> Waiting:
    new = sorted(stem for stem in stems(text) if stem not in known)
    context = sorted({stem for other in recent for s in other[:3] for stem in s.terms})
    is_aside = bool(known and _ASIDE.match(own[0].plain))
    return Waiting(own[0].message.author, new, context[:_CONTEXT_STEMS], is_aside)


def is_heard(question: Waiting, others: Iterable[Sequence[Sentence]]) -> bool:
    """Whether what was said next, in other topics, plainly takes it up. Grouping can be wrong."""
    elsewhere = replace(question, passed=1)  # there, coming next is not enough
    return any(
        answers(own, elsewhere) or any(question.asker in sentence.named for sentence in own)
        for own in others
    )


def answers(own: Sequence[Sentence], question: Waiting) -> bool:
    """Whether a later message of the topic settles the question. In doubt it does."""
    statements = [sentence for sentence in own if not sentence.is_question]
    if own[0].message.author == question.asker:
        if len(statements) < len(own):
            return False
        is_thanks = not _THANKS.isdisjoint(own[0].words + own[-1].words)
        return is_thanks or any(_SOLVED.search(sentence.plain) for sentence in own[:2])
    if not statements:  # a question back is no answer, but "have you tried…?" is one
        return not question.passed and not any(map(is_real_question, own))
    question.passed += 1
    said = {stem for sentence in statements for stem in sentence.telling}
    shared = len(said.intersection(question.stems))
    if shared >= (1 if question.passed <= 5 else 2):
        return True
    if question.passed <= 5 and any(question.asker in sentence.named for sentence in own):
        return True
    if question.passed <= 3 and _REPLIES.match(own[0].plain):
        return True
    # The next thing said is the answer, unless it plainly carries on with what came before.
    terms = {stem for sentence in statements for stem in sentence.terms}
    carries_on = bool(_ASIDE.match(own[0].plain)) or (
        sum(len(sentence.words) for sentence in own) <= _BRIEF
        and _POINTS_BACK.isdisjoint(own[0].words)
        and len(terms.intersection(question.context)) >= max(2, 0.3 * len(terms))
    )
    return question.passed == 1 and not (question.stems and (question.is_aside or carries_on))
