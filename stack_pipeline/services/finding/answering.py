"""Finds the offline answer to a question: where to look, and what the reader makes of it."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from stack_pipeline.analysis.search.timeliness import asks_for_the_next_time, has_passed
from stack_pipeline.analysis.search.verdicts import Verdict, judge
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.records import Message
from stack_pipeline.core.settings import Settings
from stack_pipeline.models.reader import Reader, can_read, load_reader
from stack_pipeline.services.finding.evidence import Evidence, find_evidence
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.periods import narrow_to_period
from stack_pipeline.services.finding.spelling import correct_spelling, unmentioned_words
from stack_pipeline.store.queries.channels import latest_day
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.dates import MONTHS

_MONTH = re.compile(rf"\b(?:{MONTHS})\b", re.I)
_HALF_A_YEAR = timedelta(days=183)
_WITHOUT_READER = "No answer is sure without the reader's model:"


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    verdict: Verdict
    is_outdated: bool  # The next time is asked for, and the closest message has a past one.
    period: str = ""  # that the question names, if the answer was looked for in it
    is_elsewhere: bool = False  # That period has nothing, so the closest are from other days.
    unmentioned: tuple[str, ...] = ()  # words of the question that the archive lacks
    note: str = ""


def find_answer(workspace: Workspace, typed: str, filters: Filters) -> Outcome:
    """Return the verdict on a question, within the filters and any period that it names."""
    question = correct_spelling(workspace, typed)
    bare, within, period = narrow_to_period(workspace, question, filters)
    outcome = _judged(workspace, find_evidence(workspace, bare, within), within)
    outcome = replace(outcome, period=period)
    if period and not (filters.since or filters.until):  # The user's own dates leave no doubt.
        both = filter(None, (outcome, _naming_the_month(workspace, question, bare, within)))
        outcome = max(both, key=lambda one: (one.verdict.is_answered, one.verdict.reading))
    if outcome.period and not outcome.verdict.closest:
        # The period may be the subject, as in "Who starts on 30 March?".
        elsewhere = _judged(workspace, find_evidence(workspace, question, filters), filters)
        closest = Verdict(elsewhere.verdict.closest)
        outcome = replace(elsewhere, verdict=closest, period=outcome.period, is_elsewhere=True)
    if not outcome.verdict.is_answered:
        outcome = replace(outcome, unmentioned=unmentioned_words(workspace, bare))
    respelt = f"Read as “{question}”." if question != typed else ""
    return replace(outcome, note=f"{respelt} {outcome.note}".strip())


def _naming_the_month(
    workspace: Workspace, question: str, bare: str, within: Filters
) -> Outcome | None:
    """Return the verdict on the messages around a question's month that name it, if it has one.

    A month's plans are made before it, and its figures are told after it.
    """
    months = {name.lower() for name in _MONTH.findall(question) if name not in bare}
    if len(months) != 1 or not (within.since and within.until):
        return None
    # With no year, the month may be the coming one, which the latest messages speak of.
    has_year = str(within.since.year) in question
    since, until = within.since - _HALF_A_YEAR, within.until + _HALF_A_YEAR * (1 if has_year else 2)
    around = replace(within, since=since, until=until)
    evidence = find_evidence(workspace, question, around)
    name = re.compile(rf"\b{months.pop()}\b", re.I)
    naming = [
        one
        for one in evidence.scored
        if any(said and name.search(said.content) for said in (one.message, one.question))
    ]
    return _judged(workspace, replace(evidence, scored=naming), around)


def _judged(workspace: Workspace, evidence: Evidence, filters: Filters) -> Outcome:
    question, zone = evidence.query.text, workspace.settings.zone
    with workspace.database.read() as connection:
        # An export knows nothing of the days after it, so its present is its last day.
        today = min(latest_day(connection) or date.max, filters.until or date.max)

    def is_outdated(message: Message) -> bool:
        said_on = message.created_at.astimezone(zone).date()
        return asks_for_the_next_time(question) and has_passed(message.content, said_on, today)

    needs_reader = can_read(question) and any(one.is_on_subject for one in evidence.scored)
    reader, note = _reader(workspace.settings) if needs_reader else (None, "")
    verdict = judge(evidence.query, evidence.scored, reader, is_outdated)
    is_past = any(is_outdated(one.message) for one in verdict.closest[:1])
    return Outcome(evidence, verdict, is_past, note=note)


def _reader(settings: Settings) -> tuple[Reader | None, str]:
    """Return the reader, or None with a note on why an answer must do without it."""
    folder = settings.ask.reader_folder
    if not settings.uses_embeddings:
        return None, ""
    if settings.embedding.folder and not folder:  # Its user has chosen to download nothing.
        return None, f"{_WITHOUT_READER} set ask.reader_folder, as you have set embedding.folder."
    try:
        return load_reader(folder), ""
    except InputError as error:
        return None, f"{_WITHOUT_READER} {error}."
