"""Lays out a model's checked answer: a paragraph, a timeline, people, or the latest state."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from stack_pipeline.core.formatting import full_day
from stack_pipeline.llm.statements import Statement
from stack_pipeline.llm.tasks.ask import CheckedAnswer
from stack_pipeline.services.finding.citations import Footnotes

_NOT_FOUND = "Not found: the research turned up nothing that answers that."


def written_answer(
    answer: CheckedAnswer, searched: Sequence[str], footnotes: Footnotes, zone: ZoneInfo
) -> str:
    """Return the answer's text. Every date in front of a statement is that of its first message."""

    def said(one: Statement) -> str:
        return f"{one.text} {footnotes.mark(*one.messages)}"

    def day(one: Statement) -> str:
        return full_day(_time(one).astimezone(zone))

    def dated(heading: str, statements: Sequence[Statement]) -> list[str]:
        return _listed(heading, [f"{day(one)}: {said(one)}" for one in statements])

    statements = answer.statements
    if not answer.found:
        lines = [_NOT_FOUND, *dated("This comes closest, and is not the answer:", statements)]
    elif answer.form == "timeline":
        lines = dated("Timeline", sorted(statements, key=_time))
    elif answer.form == "people":
        lines = _listed("People", [f"{said(one)} ({day(one)})" for one in statements])
    elif answer.form == "state":
        now, *others = statements
        lines = [f"As of {day(now)}: {said(now)}"]
        lines += dated("Background, latest first", sorted(others, key=_time, reverse=True))
    else:
        lines = [" ".join(map(said, statements))]
    if answer.found and answer.missing:
        lines += ["", f"Nothing was found on “{answer.missing}”."]
    if answer.missing or not answer.found:
        lines += ["", *_listed("Searched for", searched)]
    return "\n".join(lines)


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    return [heading, *(f"- {item}" for item in items)] if items else []


def _time(one: Statement) -> datetime:
    return one.messages[0].created_at
