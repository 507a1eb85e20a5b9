"""The personal section of a digest: one reader's actions, questions and mentions."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from stack_pipeline.core.records import Message
from stack_pipeline.services.digest.lists import (
    add_citations,
    belongs_to,
    listed_period,
    open_points,
)
from stack_pipeline.services.digest.records import Citation, DigestPoint, ListedPoint, PointList
from stack_pipeline.services.names import Person, find_person
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.queries.points import points_of_kind
from stack_pipeline.store.queries.stacks import stack_titles
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import prose, shorten

_OF_A_KIND = 5
_MOST_MENTIONS = 200
_EXCERPT = 200
_QUOTE_HEADING = re.compile(r"^@[^\n]{1,60} said:$", re.MULTILINE)


def personal_points(
    connection: Connection, period: Period, person: Person
) -> tuple[tuple[ListedPoint, ...], int]:
    """Return the latest few points of each kind, in time order, and how many more there are."""
    rows = store.find_mentions(
        connection, period, person.authors, _name_pattern(person), _MOST_MENTIONS
    )
    stack_of = {row["key"]: row["stack_id"] for row in rows}
    listed: list[ListedPoint] = []
    total, quoted = 0, set()
    for kind in ("action", "open_question"):
        theirs = [
            one
            for one in points_of_kind(connection, kind, period, as_of_its_end=True)
            if belongs_to(one.point, person)
            or (kind == "open_question" and one.point.keys[0] in stack_of)
        ]
        theirs = open_points(connection, theirs, period.last)
        listed += add_citations(connection, theirs[:_OF_A_KIND][::-1])
        total += len(theirs)
        quoted |= {one.point.keys[0] for one in theirs}
    total += rows[0]["total"] - len(quoted & stack_of.keys()) if rows else 0
    latest = [key for key in stack_of if key not in quoted][:_OF_A_KIND]
    listed += _load_mentions(connection, {key: stack_of[key] for key in latest}, person)
    return tuple(listed), total - len(listed)


def list_mentions(
    workspace: Workspace,
    since: str | None,
    name: str,
    *,
    until: str | None,
    conversations: Sequence[str],
    limit: int,
    offset: int,
    mark_of: str,
) -> PointList:
    """Return a page of the period's messages in which others name a person, the latest first."""
    settings = workspace.settings
    with workspace.database.read() as connection:
        person = find_person(connection, name)
        period = listed_period(connection, settings.zone, since, until, conversations, mark_of)
        find = partial(
            store.find_mentions, connection, period, person.authors, _name_pattern(person)
        )
        rows = find(limit, offset)
        total = sum(row["total"] for row in rows[:1] or find(1))
        listed = _load_mentions(connection, {row["key"]: row["stack_id"] for row in rows}, person)
    return PointList(settings.timezone, tuple(listed[::-1]), total, person.note)


def _load_mentions(
    connection: Connection, stack_of: Mapping[int, str], person: Person
) -> list[ListedPoint]:
    """Return a line for each of these messages, in time order."""
    titles = stack_titles(connection, stack_of.values())
    return [
        ListedPoint(stack_of[key], titles[stack_of[key]], _mention(message, person.called[-1]))
        for key, message in fetch_messages(connection, stack_of).items()
    ]


def _name_pattern(person: Person) -> str:
    """Return a DuckDB regex for the person's name. It needs an @ or a capital, unlike "will"."""
    names = "|".join(map(re.escape, person.called))
    capitalised = "|".join(re.escape(name[0].upper() + name[1:]) for name in person.called)
    forms = f"(?i:@(?:{names}))|{capitalised}"
    if person.name.islower():  # A handle is written as it is.
        forms += f"|{re.escape(person.name)}"
    return rf"(?:^|[^\pL\pN_/])(?:{forms})(?:$|[^\pL\pN_])|(?i:^(?:{names})[:,])"


def _mention(message: Message, name: str) -> DigestPoint:
    # Without this, a reply that quotes the reader would show them their own words.
    said = _QUOTE_HEADING.sub("", prose(message.content)).strip() or message.content
    found = re.search(re.escape(name), said, re.IGNORECASE)
    at = found.start() if found else 0
    start = 0 if at < _EXCERPT // 2 else said.rfind(" ", 0, at - _EXCERPT // 4) + 1
    text = ("…" if start else "") + said[start : start + 4 * _EXCERPT]
    return DigestPoint("mention", shorten(text, _EXCERPT), (Citation.of(message),))
