"""What a question is about, and what kind of answer it wants."""

import re

from stack_pipeline.analysis.search.terms import Word, query_words

# Words that put a question, and that its answer need not have.
_ASKING = frozenset(
    """agree agreed anybody anyone anything ask asked better chat conclude concluded conclusion
    current currently decide decided deciding decision decisions discuss discussed discussion ever
    exactly final finally going happen happened happening kind know lately latest made many mention
    mentioned next outcome people please recent recently recommend recommended regarding said say
    says shall somebody someone something status suggest suggested talk talked team tell think
    told whether whom whose getting gets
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
# What a question of each sort needs its answer to hold.
_FORMS = {
    r"\bhow (?:much|many|long|big|far|often|old)\b|\b(?:price|cost|fee|pay|paid)\b": _NUMBER,
    r"^when\b|\b(?:what|which) (?:time|day|date)\b": _TIME,
}


def subject_words(question: str) -> list[Word]:
    bare = _ASKING_UNSPACED.sub(" ", _HOW_MUCH.sub(" ", question))
    return [word for word in query_words(bare) if word.text not in _ASKING]


def is_about_decisions(question: str) -> bool:
    return bool(_DECIDING.search(question))


def form_of_answer(question: str) -> re.Pattern[str] | None:
    """A pattern for the amount or the time that an English question asks for, if it does."""
    wanted = (form for cue, form in _FORMS.items() if re.search(cue, question, re.IGNORECASE))
    return next((re.compile(form, re.IGNORECASE) for form in wanted), None)
