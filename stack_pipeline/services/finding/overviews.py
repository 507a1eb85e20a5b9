"""Answers questions with no subject, such as "What did I miss?", from the digest or a list."""

import re
from collections.abc import Sequence
from datetime import date

from stack_pipeline.analysis.search.questions import is_about_decisions, subject_words
from stack_pipeline.core.formatting import counted, date_range, full_day
from stack_pipeline.services.digest import build_digest, list_points
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.digest.period import UNREAD, waiting_note
from stack_pipeline.services.digest.records import ListedPoint
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.services.finding.periods import narrow_to_period
from stack_pipeline.store.queries.channels import latest_day
from stack_pipeline.store.workspace import Workspace

_LISTED = 10
_NEWS = re.compile(
    r"\b(?:miss(?:ed)?|happen(?:ed|ing)|new|news|going on|went on|catch me up|digest|recap"
    r"|summar(?:y|i[sz]e)|discuss(?:ed)?|talk(?:ed)? about)\b",
    re.I,
)
_ACTIONS = re.compile(
    r"(?:(?P<whose>(?:[A-Z]\w+ )?\w+)['’]s +)?(?i:\b(?:open |outstanding )?(?:action(?: item)?s"
    r"|tasks|to-?dos?(?: list)?|(?:need|have|supposed|promised?) to do)\b)"
)
_QUESTIONS = re.compile(r"\b(?:(?:still |open |unanswered )*questions|unanswered)\b", re.I)
_LEFT = re.compile(r"\b(?:open|left|outstanding|list|show|give|away|since)\b", re.I)
_MINE = re.compile(r"\b(?:my|i)\b", re.I)
_NAMES: dict[ListKind, tuple[str, str]] = {
    "decision": ("decision", "decisions"),
    "action": ("open action", "actions"),
    "open_question": ("unanswered question", "questions"),
}


def answer_overview(
    workspace: Workspace,
    question: str,
    filters: Filters,
    footnotes: Footnotes,
    reader: str | None,
    mark_of: str | None,
) -> tuple[str, str] | None:
    """Return the answer's text and a note, or None if the question has a subject of its own."""
    question, filters, _ = narrow_to_period(workspace, question, filters)
    bare = _LEFT.sub(" ", question)

    def asks_only_for(cue: re.Pattern[str]) -> bool:
        return bool(cue.search(question)) and not subject_words(cue.sub(" ", bare))

    person, note = filters.person or None, ""
    kind: ListKind
    if asks_only_for(_ACTIONS):
        named = [found["whose"] for found in _ACTIONS.finditer(question) if found["whose"]]
        is_mine = bool(_MINE.search(question))
        kind, person = "action", named[0] if named else (is_mine and reader) or person
        if is_mine and not person:
            note = "These are everybody's. For your own, give your name (`--for NAME`)."
    elif asks_only_for(_QUESTIONS):
        kind = "open_question"
    elif is_about_decisions(question) and not subject_words(bare):
        kind = "decision"
    elif asks_only_for(_NEWS):
        return _news(workspace, filters, footnotes, reader, mark_of)
    else:
        return None
    since, until, conversations = _period_arguments(filters)
    found = list_points(
        workspace, kind, since, person, until=until, conversations=conversations, limit=_LISTED
    )
    noun, command = _NAMES[kind]
    heading = f"{counted(found.total, noun)}{f' of {person}' if person else ''}"
    if dates := date_range(filters.since, filters.until):
        heading += f", {dates}"
    if found.total > _LISTED:
        heading += ". These are the latest"
        note += f" `stacks {command}` lists them all."
    if found.possible_total:
        note += f" `stacks {command} --possible` lists {found.possible_total:,} that may be."
    text = f"{heading}.\n\n{_by_stack(found.points, footnotes)}"
    return text.strip(), f"{note} {found.note}".strip() or _ended_before(workspace, filters)


def _news(
    workspace: Workspace,
    filters: Filters,
    footnotes: Footnotes,
    reader: str | None,
    mark_of: str | None,
) -> tuple[str, str]:
    """Return the digest of the filters' period, or else of what is unread, and a note."""
    since, until, conversations = _period_arguments(filters)
    digest = build_digest(
        workspace,
        since or UNREAD,
        reader,
        until=until,
        conversations=conversations,
        mark_of=mark_of,
    )
    dates = date_range(filters.since, filters.until)
    # Where its period is empty, a digest falls back on the latest days, which are no answer.
    if dates and (digest.last_day is None or digest.last_day < (filters.since or date.min)):
        note = waiting_note(digest.waiting) or _ended_before(workspace, filters)
        return f"0 messages, {dates}.", note
    if not digest.message_count:
        return digest.note, ""
    dates = dates or date_range(digest.first_day, digest.last_day)
    lines = (
        _by_stack([*digest.for_reader, *digest.lines], footnotes) or "Nothing in them stands out."
    )
    return f"{counted(digest.message_count, 'message')}, {dates}.\n\n{lines}", digest.note


def _period_arguments(filters: Filters) -> tuple[str | None, str | None, list[str]]:
    """Return `since`, `until` and the conversations, as a digest and a list take them."""
    until = str(filters.until) if filters.until else None
    since = str(filters.since or date.min) if filters.since or until else None
    return since, until, [filters.conversation] if filters.conversation else []


def _ended_before(workspace: Workspace, filters: Filters) -> str:
    """Return a note if the archive ends before the filters' period begins."""
    with workspace.database.read() as connection:
        last = latest_day(connection)
    if last and filters.since and last < filters.since:
        return f"The archive's last message is from {full_day(last)}."
    return ""


def _by_stack(lines: Sequence[ListedPoint], footnotes: Footnotes) -> str:
    stacks: dict[tuple[str, str], dict[int, ListedPoint]] = {}
    for one in lines:
        stacks.setdefault((one.stack_id, one.title), {})[one.point.citations[0].key] = one
    return "\n\n".join(
        "\n".join([" ".join(title.split()), *(_line(one, footnotes) for one in own.values())])
        for (_, title), own in stacks.items()
    )


def _line(listed: ListedPoint, footnotes: Footnotes) -> str:
    point = listed.point
    label = "Superseded – " if point.status == "superseded" else ""
    return f"- {label}{footnotes.quote(point.citations[0], point.text)}"
