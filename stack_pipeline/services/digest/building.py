"""Builds a digest: the lines of a period that matter most, laid out in sections."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.settings.analysis import DigestSettings
from stack_pipeline.services.connections import stale_source_notes
from stack_pipeline.services.digest.candidates import Candidate, load_candidates
from stack_pipeline.services.digest.lines import Line, candidate_lines, opening_line
from stack_pipeline.services.digest.period import (
    choose_period,
    mark_owner,
    parse_period,
    waiting_note,
)
from stack_pipeline.services.digest.reader import personal_points
from stack_pipeline.services.digest.records import (
    Digest,
    DigestPoint,
    DigestStack,
    LeftOut,
    ListedPoint,
)
from stack_pipeline.services.digest.selection import (
    LineLimits,
    announcement_lines,
    default_line_count,
    select_lines,
)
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
_DAYS_AFTER_RUN = 14
_FOLLOWED = 1e6  # added to a followed stack's odds, to rank it above all others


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
    """Return the digest of a period, with `limit` stacks in full and `lines` lines in all.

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
            digest = _digest(connection, period, settings, limit, lines, choices)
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
) -> Digest:
    main, floor = limit or settings.digest.topics, settings.digest.chatter_below
    stretch = max(1, main / DigestSettings().topics)  # More stacks in full need more room.
    ranked = store.rank_stacks(
        connection, period, floor, (lines or 5 * main) + _RUNNERS_UP, choices
    )
    if not ranked:
        return Digest(settings.timezone, "There were no messages.")
    first_day = min(row["since"] for row in ranked)
    totals = {row["category"]: row for row in ranked}
    said = totals["news"]["messages"] if "news" in totals else 0
    usual = round(stretch * default_line_count((period.last - first_day).days + 1, said))
    room = LineLimits(lines or min(usual, MOST_LINES), main, floor, said)
    # Where there was only small talk, that is the news.
    category = "news" if said else "chatter"
    found, sources = load_candidates(
        connection, period, settings.zone, [r for r in ranked if r["category"] == category]
    )
    stacks = {stack.id: stack for stack in found}
    possible = [
        line
        for stack in found
        for line in _boost_followed(candidate_lines(stack, sources), choices.get(stack.id))
    ]
    chosen, in_full = select_lines(
        possible, room, lambda id_, own: opening_line(stacks[id_], own, sources)
    )
    shown = [stacks[id_] for id_ in {line.stack_id for line in chosen}]
    digest = Digest(
        timezone=settings.timezone,
        first_day=first_day,
        last_day=period.last,
        until=max(row["until"] for row in ranked),
        message_count=sum(row["messages"] for row in totals.values()),
        stack_count=sum(row["stacks"] for row in totals.values()),
        left_out=_count_left_out(totals, category, shown),
        period=period,
        most_lines=room.lines,
        choices=dict(choices),
        most_main=room.main,
    )
    left = Counter(line.stack_id for line in set(possible) - set(chosen))
    told: dict[str, list[Line]] = {}
    announcements, apart = [], announcement_lines(chosen)
    for line in chosen:
        if line in apart:
            announcements.append(
                ListedPoint(line.stack_id, stacks[line.stack_id].title, line.point)
            )
        else:
            told.setdefault(line.stack_id, []).append(line)
    stories = [_digest_stack(stacks[id_], own, left[id_]) for id_, own in told.items()]
    return _lay_out(replace(digest, announcements=tuple(announcements)), stories, in_full)


def _add_personal_section(
    connection: Connection, digest: Digest, period: Period, person: Person
) -> Digest:
    theirs, more = personal_points(connection, period, person)
    return replace(digest, for_reader=theirs, left_out=replace(digest.left_out, for_reader=more))


def _boost_followed(lines: list[Line], choice: Choice | None) -> list[Line]:
    """Rank the best line of a followed stack above the lines of all other stacks."""
    if choice != "follow":
        return lines
    best = max(lines, key=lambda line: line.odds)
    return [replace(line, odds=_FOLLOWED + line.odds) if line is best else line for line in lines]


def _digest_stack(stack: Candidate, lines: Sequence[Line], left: int) -> DigestStack:
    points = {point.citations[0].key: point for line in lines for point in line.points}.values()
    return DigestStack(
        stack_id=stack.id,
        title=stack.title,
        summary=stack.summary,
        is_new=stack.is_new,
        is_resolved=stack.top_message.is_resolved,
        message_count=stack.message_count,
        participants=stack.participants,
        conversations=stack.conversations,
        points=tuple(
            _drop_repeated_questions(sorted(points, key=lambda one: one.citations[0].created_at))
        ),
        points_left_out=left,
    )


def _drop_repeated_questions(points: Sequence[DigestPoint]) -> Iterator[DigestPoint]:
    """Keep a question beside each of its answers, and otherwise only beside its first line."""
    shown = set()
    for point in points:
        is_repeated = point.question and point.question in shown and point.kind != "answer"
        yield replace(point, question="", citations=point.citations[:1]) if is_repeated else point
        shown.add(point.question)


def _lay_out(digest: Digest, stories: Sequence[DigestStack], in_full: Sequence[str]) -> Digest:
    """Sort stacks into sections. A minor stack's lone decision or question joins its kind's."""
    lone: dict[str, list[ListedPoint]] = {"decision": [], "open_question": []}
    also = []
    for story in (story for story in stories if story.stack_id not in in_full):
        point, *others = story.points
        if point.kind in lone and point.status == "current" and not others:
            lone[point.kind].append(ListedPoint(story.stack_id, story.title, point))
        else:
            also.append(story)
    return replace(
        digest,
        topics=tuple(story for story in stories if story.stack_id in in_full),
        decisions=tuple(lone["decision"]),
        also=tuple(also),
        questions=tuple(lone["open_question"]),
    )


def _count_left_out(totals: dict[str, Row], category: str, shown: Sequence[Candidate]) -> LeftOut:
    """Count what is not shown. `totals` has a row for each category, and `shown` are of one."""
    stacks = Counter({name: row["stacks"] for name, row in totals.items()})
    stacks[category] -= len(shown)
    messages = sum(row["messages"] for row in totals.values())
    messages -= sum(stack.message_count for stack in shown)
    return LeftOut(stacks["news"], stacks["chatter"], stacks["bots"], stacks["muted"], messages)
