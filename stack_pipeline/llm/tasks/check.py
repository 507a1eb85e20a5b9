"""The second half of the check: a new request judges statements against the messages they cite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from stack_pipeline.core.records import Message
from stack_pipeline.llm.cases import Answers, Case, CaseAnswer, Judge, Task
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import token_upper_bound
from stack_pipeline.llm.quoting import clean_model_text, quote, start_of, transcript_lines
from stack_pipeline.llm.statements import Statement

_CASES_PER_REQUEST = 60
_STATEMENTS_PER_CASE = 20
_REASON_CHARACTERS = 160


class Objection(BaseModel):
    statement: int
    why: str


class Verdicts(CaseAnswer):
    false: list[Objection]
    true: list[int]


TASK = Task(
    "check",
    """You check statements about a group chat before they are published. Each case has messages,
then statements S1, S2 and so on, each with the numbers of the messages that it rests on. Answer
once for each case, and list every statement as either false or true.
A statement is false if it would mislead a reader of it about what the messages say:
- sense: it says the opposite, or tells a proposal, hope, guess or question as settled or done;
- person: it gives words or work to someone other than the one who said it or took it on;
- figure: a number, date, version, name or extent (all, most, some) differs;
- or its main claim is not in the messages at all.
Give why in a few words. Otherwise it is true: it may paraphrase, translate, leave things out, work
out a date from the day of a message, and take its subject from any part of the case.""",
    Answers[Verdicts],
    job="writing",
    answers_all=True,
)


@dataclass(frozen=True)
class Passage:
    """Statements on one subject, with what the judge needs to understand their messages."""

    statements: Sequence[Statement]
    context: Sequence[Message] = ()  # only their starts are shown
    background: str = ""  # such as the summary so far, or the user's question


def check_passages(judge: Judge, passages: Sequence[Passage]) -> list[list[Statement] | Failure]:
    """Return each passage's statements, with a `fault` on any that the judge does not confirm.

    One that has a fault already is not sent. A passage fails if a request for it does.
    """
    zone, room = judge.gateway.settings.zone, judge.room(TASK)
    parts = [
        (at, statements, case)
        for at, passage in enumerate(passages)
        for statements, case in _cases(passage, zone, room)
    ]
    faults: list[dict[Statement, str]] = [{} for _ in passages]
    failures: dict[int, Failure] = {}
    answers = judge.answer(TASK, [case for *_, case in parts], _CASES_PER_REQUEST)
    for (at, statements, _), answer in zip(parts, answers, strict=True):
        if isinstance(answer, Failure):
            failures[at] = answer
        else:
            faults[at] |= {one: _fault(n, answer) for n, one in enumerate(statements, 1)}
    return [
        failures.get(at)
        or [replace(one, fault=one.fault or faults[at][one]) for one in passage.statements]
        for at, passage in enumerate(passages)
    ]


def _fault(number: int, answer: Sequence[Verdicts]) -> str:
    for objection in (one for verdicts in answer for one in verdicts.false):
        if objection.statement == number:
            why = clean_model_text(objection.why, _REASON_CHARACTERS).rstrip(".")
            return why or "its messages do not bear it out"
    return "" if any(number in one.true for one in answer) else "the check did not confirm it"


def _cases(
    passage: Passage, zone: ZoneInfo, room: int
) -> Iterator[tuple[Sequence[Statement], Case]]:
    """Yield the passage as cases that fit `room`. Messages are cut only for a lone statement."""
    if not (statements := [one for one in passage.statements if not one.fault]):
        return
    case, limit = _case(passage, statements, zone), 3 * room

    def fits() -> bool:
        return token_upper_bound(case.text) + case.reply_tokens <= room

    if len(statements) > _STATEMENTS_PER_CASE or (len(statements) > 1 and not fits()):
        half = len(statements) // 2
        for own in (statements[:half], statements[half:]):
            yield from _cases(replace(passage, statements=own), zone, room)
        return
    while not fits() and (limit := limit // 2):
        case = _case(passage, statements, zone, limit)
    yield statements, case


def _case(
    passage: Passage, statements: Sequence[Statement], zone: ZoneInfo, limit: int | None = None
) -> Case:
    cited = {message.key: message for one in statements for message in one.messages}
    starts = {m.key: start_of(m) for m in passage.context}
    ordered = sorted((starts | cited).values(), key=lambda m: m.created_at)
    number = {message.key: n for n, message in enumerate(ordered, 1)}
    lines = [f"[background] {quote(passage.background)}"] if passage.background else []
    lines += transcript_lines(dict(enumerate(ordered, 1)), zone, limit)
    for n, one in enumerate(statements, 1):
        numbers = " ".join(str(number[message.key]) for message in one.messages)
        lines.append(f"S{n} {f'[{one.label}] ' * bool(one.label)}{quote(one.text)} [{numbers}]")
        if limit:  # Its evidence may be in a part that was cut.
            lines += [f"[in those messages] {quote(words, limit)}" for words in one.quotes]
    return Case("\n".join(lines), 30 + 35 * len(statements), usual_reply_tokens=12)
