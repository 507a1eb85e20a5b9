"""The part of a digest that is one person's: their actions, questions and mentions."""

import re
from zoneinfo import ZoneInfo

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.records import Message, Point
from stack_pipeline.core.text import shorten
from stack_pipeline.services.digest.points import Sources
from stack_pipeline.services.digest.records import Citation, DigestPoint, ReaderItem
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.db.database import Connection
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.digest import Period
from stack_pipeline.store.queries.stacks import cited_keys, points_from_json

ITEMS_A_KIND = 5
_MOST_STACKS = 200
_LONGEST_NAME = 200
_EXCERPT = 200


def find_person(connection: Connection, name: str) -> str:
    """The author with this name or part of a name. Someone who never wrote keeps the name given."""
    name = " ".join(name.split()).removeprefix("@")
    if not name or len(name) > _LONGEST_NAME:
        raise InputError(f"a digest is for a name of 1 to {_LONGEST_NAME} characters")
    authors = store.authors_like(connection, name)
    folded = name.casefold()
    matches = (
        [author for author in authors if author == name]
        or [author for author in authors if author.casefold() == folded]
        or [author for author in authors if folded in author.casefold().split()]
    )
    if len(matches) > 1:
        raise InputError(f"{name!r} could be {' or '.join(matches[:5])}; give the whole name")
    return matches[0] if matches else name


def reader_items(
    connection: Connection, period: Period, zone: ZoneInfo, person: str
) -> tuple[tuple[ReaderItem, ...], int]:
    """The latest few of each kind, and how many more there are."""
    short = _short_name(connection, person)
    mentions = store.mentions(connection, period, person, _pattern(person, short), _MOST_STACKS)
    stack_of = {row["key"]: row["stack_id"] for row in mentions}
    stacks = {*store.stacks_naming(connection, period, short, _MOST_STACKS), *stack_of.values()}
    accounts = store.summaries(connection, period, stacks)

    def is_theirs(point: Point) -> bool:
        if point.kind == "action":
            return (point.owner or "").casefold() in (person.casefold(), short.casefold())
        return point.kind == "open_question" and (
            point.author == person or point.keys[0] in stack_of
        )

    theirs = [
        (stack, point)
        for stack in sorted(accounts)
        for point in points_from_json(accounts[stack]["points"])
        if point.status == "current" and is_theirs(point)
    ]
    cited = cited_keys(point for _, point in theirs)
    sources = Sources(fetch_messages(connection, [*cited, *stack_of]), period, zone)
    found = [(stack, sources.cite(point)) for stack, point in theirs if sources.is_fresh(point)]
    repeated = stack_of.keys() & {point.citations[0].key for _, point in found}
    more = mentions[0]["total"] - len(mentions) if mentions else 0
    found += [
        (stack, _mention(sources.messages[key], short))
        for key, stack in stack_of.items()
        if key not in repeated
    ]
    found.sort(key=lambda item: item[1].citations[0].created_at)
    items = tuple(
        ReaderItem(stack, accounts[stack]["title"], point)
        for kind in ("action", "open_question", "mention")
        for stack, point in [item for item in found if item[1].kind == kind][-ITEMS_A_KIND:]
    )
    return items, len(found) - len(items) + more


def _short_name(connection: Connection, person: str) -> str:
    """The first name, if nobody else has it."""
    first = (person.split() or [person])[0]
    others = [author for author in store.authors_like(connection, first) if author != person]
    is_shared = any(author.casefold().split()[0] == first.casefold() for author in others)
    return person if is_shared or len(first) < 2 else first


def _pattern(person: str, short: str) -> str:
    """In DuckDB's dialect. Without an @ a name keeps its case, so that "will" is not Will."""
    whole, first = re.escape(person), re.escape(short)
    forms = rf"(?i:@{whole}|@{first}|^{first}[:,])|{whole}|{first}"
    return rf"(?:^|[^\pL\pN_/])(?:{forms})(?:$|[^\pL\pN_])"


def _mention(message: Message, name: str) -> DigestPoint:
    found = re.search(re.escape(name), message.content, re.IGNORECASE)
    at = found.start() if found else 0
    start = 0 if at < _EXCERPT // 2 else message.content.rfind(" ", 0, at - _EXCERPT // 4) + 1
    text = ("…" if start else "") + message.content[start : start + 4 * _EXCERPT]
    return DigestPoint("mention", shorten(text, _EXCERPT), (Citation.of(message),))
