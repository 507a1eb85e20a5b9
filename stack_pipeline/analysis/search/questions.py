"""What a question is about, and what kind of answer it wants."""

import re
from dataclasses import dataclass

from stack_pipeline.analysis.search.terms import QueryWord, query_words

# Words that put a question, and that its answer need not have.
_ASKING = frozenset(
    """agree agreed anybody anyone anything ask asked better chat conclude concluded conclusion
    current currently decide decided deciding decision decisions discuss discussed discussion ever
    exactly final finally going happen happened happening kind know lately latest made many mention
    mentioned next outcome people please recent recently recommend recommended regarding said say
    says shall somebody someone something status suggest suggested talk talked team tell think
    told whether whom whose getting gets became cause caused causes causing reason
    що хто коли де чому як який яка яке які скільки чи ми ви про щодо на до для із за та вирішили
    что кто когда где почему как какой какая какие сколько ли мы вы по решили в у з с о і и
    wer wann wo warum wie welche der die das den ist wir haben über wurde zum zur entschieden
    beschlossen
    qué quién cuándo dónde cómo cuál por el la los las de del se es en sobre decidimos
    qui quand où pourquoi quel quelle est le les des du nous sur que décidé""".split()  # noqa: SIM905
)
_ASKING_UNSPACED = re.compile(
    "什么时候|为什么|什么|怎么样|怎么|多少|哪里|我们|[谁吗呢的了是]|ですか|ますか|いつ"
)
_DECIDING = re.compile(
    r"\b(?:decided?|decisions?|agreed?|settled?|end(?:ed)? up|вирішили|решили|entschieden"
    r"|beschlossen|decidimos|décidé)\b",
    re.I,
)
_HOW_MUCH = re.compile(
    r"\bhow (?:long|often|far|soon|come)\b|\bend(?:ed)? up\b|\bin the end\b", re.I
)
_NUMBER = r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|half|dozen|free)\b"
_TIME = (
    r"\d|\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?s?|to(?:day|night|morrow)"
    r"|jan|feb|march|april|may|june|july|aug|sep|oct|nov|dec|\w+(?:uary|ember)|august|october|noon"
    r"|midnight|week\w*|months?)\b"
)
_MONEY = r"[£$€₹¥%]|\d ?(?:[kp]|eur\w*|dollars?|pounds?|quid|bucks|each|per|an?)\b|\d\d\d|\bfree\b"
# A capital within a sentence, a link, code, or the author themselves.
_NAME = (
    r"(?<=[\w,:] )(?-i:[A-Z])|://|`|@|\bi\b"
    r"|^(?!(?:we|it|they|that|this|there)\b)(?-i:[A-Z]\w+(?:'s| (?:is|has|will|said|can)))"
)
_PLACE = rf"{_NAME}|\b(?:in|at|on|under|behind|to|from)\b"
# What a question of each sort needs its answer to hold. The first that fits counts.
_FORMS = {
    r"^who\b|\bwhose\b|^what\b.*\b(?:name|called(?! off)|brand)\b|^which (?!time|day|date)": _NAME,
    r"^where\b": _PLACE,
    r"^when\b|\b(?:what|which) (?:time|day|date)\b": _TIME,
    r"^(?:what|how much)\b.*\b(?:price|cost|fee|pay|paid|charge|salary|budget|rent)\b": _MONEY,
    r"\bhow (?:much|many|long|big|far|often|old)\b": _NUMBER,
}
_CAUSE = re.compile(
    r"\b(?:why|how come|caus(?:e[ds]?|ing)|reason|what (?:made|was behind|(?:was|went) wrong))\b",
    re.I,
)
_EXPLAINS = re.compile(
    r"\b(?:because|caus\w+|due to|turn(?:s|ed) out|found (?:it|the)|reason|culprit|why|solved"
    r"|traced|explains|(?:it|that)(?:'s| is| was) (?:the|an?)|ha[ds] (?:been|\w+ed)|was \w+ing)\b",
    re.I,
)
_STATE = re.compile(
    r"\b(?:what(?:'s| has)? (?:happen\w+|became)|status|outcome|latest|final\w*|in the end"
    r"|where (?:are we|do we stand)|news|update)\b",
    re.I,
)
_PUTS_A_QUESTION = re.compile(
    r"\b(?:wh(?:at|ich|om?|ose|en|ere|y)|how)\b"
    r"|^(?:is|are|was|were|do|does|did|can|could|has|have|will|would|should)(?:n't)?\b",
    re.I,
)


@dataclass(frozen=True)
class AnswerType:
    """The kind of answer that an English question asks for."""

    form: re.Pattern[str] | None  # of a name, a place, a time, a price or a number
    cause: bool
    state: bool  # how a matter stands, which a bare subject asks too

    @property
    def is_figure(self) -> bool:
        return self.form is not None and self.form.pattern in (_TIME, _MONEY, _NUMBER)


def subject_words(question: str) -> list[QueryWord]:
    bare = _ASKING_UNSPACED.sub(" ", _HOW_MUCH.sub(" ", question))
    return [word for word in query_words(bare) if word.text not in _ASKING]


def is_about_decisions(question: str) -> bool:
    return bool(_DECIDING.search(question))


def answer_type(question: str) -> AnswerType:
    forms = (form for cue, form in _FORMS.items() if re.search(cue, question, re.I))
    cause = bool(_CAUSE.search(question))
    is_bare = question.isascii() and not _PUTS_A_QUESTION.search(question)
    state = is_bare or is_about_decisions(question) or bool(_STATE.search(question))
    return AnswerType(
        next((re.compile(form, re.I) for form in forms), None), cause, state and not cause
    )


def explains(text: str) -> bool:
    """Whether it is worded as a cause."""
    return bool(_EXPLAINS.search(text))
