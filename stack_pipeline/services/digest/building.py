"""Builds a digest: the lines of a period that matter most, laid out in sections."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.analysis import DigestSettings
from stack_pipeline.services.connections import stale_source_notes
from stack_pipeline.services.digest.feeds import roll_up_feeds
from stack_pipeline.services.digest.period import (
    choose_period,
    mark_owner,
    parse_period,
    waiting_note,
)
from stack_pipeline.services.digest.quoted import quoted_entries
from stack_pipeline.services.digest.reader import personal_points
from stack_pipeline.services.digest.records import (
    Digest,
    DigestStack,
    LeftOut,
    ListedPoint,
)
from stack_pipeline.services.digest.selection import WORDS_A_LINE, Room, default_line_count
from stack_pipeline.services.names import Person, find_person
from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.period import Period
from stack_pipeline.store.readers import markings
from stack_pipeline.store.readers.choices import NO_CHOICES, Choice, get_choices
from stack_pipeline.store.workspace import Workspace

MOST_STACKS = 500
MOST_LINES = 1500
_RUNNERS_UP = 50  # stacks that are read beyond one for each line
_ASKED_FOR_MORE = 3  # divides the floor of a line, where the reader gave their number
_SHORT_LINES = 1.4  # times the usual number fit in its words, where they are short
_DAYS_AFTER_RUN = 14
_RECENT = timedelta(days=14)  # A period that ended before that is told as it stood at its end.


def build_digest(
    workspace: Workspace,
    since: str | None = None,
    reader: str | None = None,
    *,
    until: str | None = None,
    conversations: Sequence[str] = (),
    limit: int | None = None,
    lines: int | None = None,
    now: datetime | None = None,
    mark_of: str | None = None,
) -> Digest:
    """Return the digest of a period, with `limit` main topics and `lines` lines in all.

    `since` and `until` are as `period.first_day` takes them. `since` may also be `last`: all that
    arrived after the read mark of `mark_of`, whatever its date. The stacks that they follow come
    first, and those that they muted are left out. `mark_of` defaults to the person `reader`.
    Nothing is marked as read.
    """
    settings = workspace.settings
    for number, most, what in ((limit, MOST_STACKS, "topics"), (lines, MOST_LINES, "lines")):
        if number is not None and not 1 <= number <= most:
            raise InputError(f"a digest shows 1 to {most:,} {what}, not {number}")
    today = (now or datetime.now(UTC)).astimezone(settings.zone).date()
    with workspace.database.read() as connection:
        asked = parse_period(connection, since, until, conversations, today)
        person = None if reader is None else find_person(connection, reader)
        chooser = person.name.lower() if person else arrivals.OWNER
        choices = get_choices(connection, chooser if mark_of is None else mark_of)
        mark_of = mark_owner(connection, person) if mark_of is None else mark_of
        mark, waiting = arrivals.read_mark(connection, mark_of), arrivals.waiting_count(connection)
        ready = markings.unread(connection, mark_of)
        unread = None if mark is None else ready
        period, note = choose_period(connection, asked, since, unread, waiting)
        digest = Digest(settings.timezone)
        if period:
            digest = _digest(connection, period, settings, limit, lines, choices, today)
        if period and person:
            digest = _add_personal_section(connection, digest, period, person)
    is_narrowed = until is not None or bool(conversations)
    return replace(
        digest,
        note=f"{digest.note or note} {waiting_note(waiting)}".strip(),
        # One mark stands for everything, so a digest of a part does not move it.
        arrival=(mark or 0) if is_narrowed else ready.through,
        mark_of=mark_of,
        waiting=waiting,
        behind=tuple(stale_source_notes(workspace)),
        conversations=tuple(conversations),
        reader=person.name if person else None,
        reader_note=person.note if person else "",
    )


def digest_of_day(workspace: Workspace, day: date) -> Digest:
    """Return the digest of one day as it stood at that day's end."""
    with workspace.database.read() as connection:
        digest = _digest(connection, Period(day, day), workspace.settings)
    return replace(digest, behind=tuple(stale_source_notes(workspace)))


def digest_of_period(
    connection: Connection, period: Period, settings: Settings, reader: str | None = None
) -> Digest:
    """Return the digest of a period that the caller has chosen, on the caller's connection."""
    digest = _digest(connection, period, settings)
    if reader is None:
        return digest
    person = find_person(connection, reader)
    return replace(_add_personal_section(connection, digest, period, person), reader=person.name)


def digest_after_run(workspace: Workspace, first: date | None) -> Digest:
    """Return the digest of the days from `first` on, or of the latest if there are many."""
    with workspace.database.read() as connection:
        days = [day for day, _ in store.latest_days(connection, Period(), _DAYS_AFTER_RUN + 1)]
    if first is None or len(days) <= _DAYS_AFTER_RUN or first > days[-1]:
        return build_digest(workspace, first.isoformat() if first else None)
    note = (
        f"These are the last {_DAYS_AFTER_RUN} days that have messages. "
        f"For all of them: `stacks digest --since {first.isoformat()}`."
    )
    return replace(build_digest(workspace, days[-2].isoformat()), note=note)


def mark_read(
    workspace: Workspace, through: int | None = None, mark_of: str = arrivals.OWNER
) -> None:
    """Move a reader's mark forward: to a `Digest.arrival`, or over all that is analysed."""
    with workspace.database.write() as connection:
        if through is None:
            mark = arrivals.read_mark(connection, mark_of) or 0
            through = arrivals.ready_after(connection, mark).through
        if through:
            arrivals.advance_mark(connection, through, mark_of)


def _digest(
    connection: Connection,
    period: Period,
    settings: Settings,
    limit: int | None = None,
    lines: int | None = None,
    choices: Mapping[str, Choice] = NO_CHOICES,
    today: date | None = None,
) -> Digest:
    main, floor = limit or settings.digest.topics, settings.digest.chatter_below
    stretch = max(1, main / DigestSettings().topics)  # More main topics need more room.
    ranked = store.rank_stacks(
        connection, period, floor, (lines or 5 * main) + _RUNNERS_UP, choices
    )
    if not ranked:
        return Digest(settings.timezone, "There were no messages.")
    first_day = min(row["since"] for row in ranked)
    totals = {row["category"]: row for row in ranked}
    said = totals["news"]["messages"] if "news" in totals else 0
    usual = round(stretch * default_line_count((period.last - first_day).days + 1, said))
    words = math.inf if lines else WORDS_A_LINE * usual
    most, least = (lines, floor / _ASKED_FOR_MORE) if lines else (_SHORT_LINES * usual, floor)
    room = Room(min(round(most), MOST_LINES), words, main, least, said)
    # Where there was only small talk, that is the news.
    category = "news" if said else "chatter"
    today = today or datetime.now(settings.zone).date()
    as_of = max(today, period.last) if today - period.last <= _RECENT else period.last
    own = [row for row in ranked if row["category"] == category]
    followed, muted = (
        [id_ for id_ in choices if choices[id_] == one] for one in ("follow", "mute")
    )
    entries = quoted_entries(connection, period, settings, own, room, followed, as_of)
    feeds = roll_up_feeds(connection, period, muted)
    digest = Digest(
        timezone=settings.timezone,
        first_day=first_day,
        last_day=period.last,
        until=max(row["until"] for row in ranked),
        message_count=sum(row["messages"] for row in totals.values()),
        stack_count=sum(row["stacks"] for row in totals.values()),
        feeds=tuple(feeds.values()),
        feed_ids=tuple(feeds),
        left_out=_count_left_out(totals, category, entries),
        period=period,
        as_of=as_of,
        most_lines=lines or min(usual, MOST_LINES),
        choices=dict(choices),
        most_main=main,
    )
    return _lay_out(digest, entries, followed)


def _add_personal_section(
    connection: Connection, digest: Digest, period: Period, person: Person
) -> Digest:
    theirs, more = personal_points(connection, period, person)
    return replace(digest, for_reader=theirs, left_out=replace(digest.left_out, for_reader=more))


def _lay_out(digest: Digest, entries: Sequence[DigestStack], followed: Sequence[str]) -> Digest:
    """Sort entries, which come with the best first, into the digest's sections."""
    listed: dict[str, list[ListedPoint]] = {"announcement": [], "decision": [], "open_question": []}
    main: list[DigestStack] = []
    also: list[DigestStack] = []
    for entry in entries:
        first, *others = entry.points
        kind = first.kind if first.status == "current" and entry.stack_id not in followed else ""
        is_minor = len(main) >= digest.most_main
        if kind == "announcement" or (kind in listed and is_minor and not others):
            listed[kind] += (ListedPoint(entry.stack_id, entry.title, one) for one in entry.points)
        else:
            (also if is_minor else main).append(entry)
    return replace(
        digest,
        announcements=tuple(listed["announcement"]),
        topics=tuple(main),
        decisions=tuple(listed["decision"]),
        also=tuple(also),
        questions=tuple(listed["open_question"]),
        entries=tuple(entries),
    )


def _count_left_out(totals: dict[str, Row], category: str, shown: Sequence[DigestStack]) -> LeftOut:
    """Count what is not shown. `totals` has a row for each category, and `shown` are of one."""
    stacks = Counter({name: row["stacks"] for name, row in totals.items()})
    sizes = {entry.stack_id: entry.message_count for entry in shown}
    stacks[category] -= len(sizes)
    messages = sum(row["messages"] for row in totals.values())
    messages -= sum(sizes.values())
    return LeftOut(stacks["news"], stacks["chatter"], stacks["bots"], stacks["muted"], messages)
