"""Answers questions with no subject, such as "What did I miss?", from the digest or a list."""

import re
from collections.abc import Sequence

from stack_pipeline.analysis.search.questions import is_about_decisions, subject_words
from stack_pipeline.core.formatting import counted
from stack_pipeline.services.digest import build_digest, list_points
from stack_pipeline.services.digest.lists import ListKind
from stack_pipeline.services.digest.records import ListedPoint
from stack_pipeline.services.finding.citations import Footnotes
from stack_pipeline.services.finding.filters import Filters
from stack_pipeline.store.workspace import Workspace

_LISTED = 10
_NEWS = re.compile(
    r"\b(?:miss(?:ed)?|happen(?:ed|ing)|new|news|going on|catch me up|digest)\b", re.I
)
_ACTIONS = re.compile(
    r"(?:(?P<whose>(?:[A-Z]\w+ )?\w+)['’]s +)?(?i:\b(?:open |outstanding )?(?:action(?: item)?s"
    r"|tasks|to-?dos?(?: list)?|(?:need|have|supposed|promised?) to do)\b)"
)
_QUESTIONS = re.compile(r"\b(?:(?:still |open |unanswered )*questions|unanswered)\b", re.I)
_LEFT = re.compile(r"\b(?:open|left|outstanding|list|show|away|since)\b", re.I)
_MINE = re.compile(r"\b(?:my|i)\b", re.I)
_SINCE = {"today": "today", "yesterday": "yesterday", "week": "7d", "month": "31d"}
_PERIOD = re.compile(rf"\b(?:(?:this|last|past) )?({'|'.join(_SINCE)})\b", re.I)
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
    period = _PERIOD.search(question)
    since = str(filters.since) if filters.since else _SINCE[period[1].lower()] if period else None
    until = str(filters.until) if filters.until else None
    conversations = [filters.conversation] if filters.conversation else []
    bare = _LEFT.sub(" ", _PERIOD.sub(" ", question))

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
        digest = build_digest(
            workspace,
            since or "last",
            reader,
            until=until,
            conversations=conversations,
            mark_of=mark_of,
        )
        lines = [*digest.for_reader, *digest.lines]
        return _by_stack(lines, footnotes) or digest.note, digest.note if lines else ""
    else:
        return None
    found = list_points(
        workspace, kind, since, person, until=until, conversations=conversations, limit=_LISTED
    )
    noun, command = _NAMES[kind]
    heading = f"{counted(found.total, noun)}{f' of {person}' if person else ''}"
    if found.total > _LISTED:
        heading += ". These are the latest"
        note += f" `stacks {command}` lists them all."
    if found.possible_total:
        note += f" `stacks {command} --possible` lists {found.possible_total:,} that may be."
    text = f"{heading}.\n\n{_by_stack(found.points, footnotes)}"
    return text.strip(), f"{note} {found.note}".strip()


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
