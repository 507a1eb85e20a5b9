"""What happened in a period: its most important stacks, each with a few cited points."""

from dataclasses import replace
from datetime import UTC, date, datetime

from stack_pipeline.analysis.points.headline import opens_with
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.records import Point
from stack_pipeline.core.settings import Settings
from stack_pipeline.core.text import shorten
from stack_pipeline.services.digest.accounts import Accounts
from stack_pipeline.services.digest.period import choose_period, waiting_note
from stack_pipeline.services.digest.points import choose_points
from stack_pipeline.services.digest.reader import find_person, reader_items
from stack_pipeline.services.digest.records import Digest, DigestStack, LeftOut
from stack_pipeline.store.archive import arrivals
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.queries import digest as store
from stack_pipeline.store.queries.digest import Period
from stack_pipeline.store.workspace import Workspace

MOST_TOPICS = 500
_RUNNERS_UP = 30
_ALSO_NAMED = 6
_LOOSE_POINTS = 4  # decisions, and as many questions, from stacks that are not shown in full
_DAYS_AFTER_RUN = 14
_LONGEST_QUOTATION = 240


def build_digest(
    workspace: Workspace,
    since: str | None = None,
    reader: str | None = None,
    now: datetime | None = None,
    limit: int | None = None,
    mark_of: str = arrivals.OWNER,
) -> Digest:
    """`since` is today, yesterday, a span such as 7d, a date, or last. It changes nothing.

    `last` stands for all that arrived after the mark of `mark_of`, whatever its date.
    """
    settings = workspace.settings
    if limit is not None and not 1 <= limit <= MOST_TOPICS:
        raise InputError(f"a digest shows 1 to {MOST_TOPICS} topics, not {limit}")
    today = (now or datetime.now(UTC)).astimezone(settings.zone).date()
    with workspace.database.read() as connection:
        mark, waiting = arrivals.read_mark(connection, mark_of), arrivals.waiting_count(connection)
        ready = arrivals.ready_after(connection, mark or 0)
        unread = None if mark is None else ready
        period, note = choose_period(connection, since, today, unread, waiting)
        person = None if reader is None else find_person(connection, reader)
        digest = _digest(connection, period, settings, limit) if period else None
        items, more = (
            reader_items(connection, period, settings.zone, person)
            if period and person
            else ((), 0)
        )
    digest = digest or Digest(settings.timezone)
    return replace(
        digest,
        note=f"{digest.note or note} {waiting_note(waiting)}".strip(),
        arrival=ready.through,
        waiting=waiting,
        reader=person,
        for_reader=items,
        left_out=replace(digest.left_out, for_reader=more),
    )


def digest_of_day(workspace: Workspace, day: date) -> Digest:
    """One day as it stood at its end, whatever came later."""
    with workspace.database.read() as connection:
        return _digest(connection, Period(day, day), workspace.settings)


def digest_after_run(workspace: Workspace, first: date | None) -> Digest:
    """The days that a run analysed, or the last of them if it went through a long history."""
    with workspace.database.read() as connection:
        days = [day for day, _ in store.latest_days(connection, _DAYS_AFTER_RUN + 1)]
    if first is None or len(days) <= _DAYS_AFTER_RUN or first > days[-1]:
        return build_digest(workspace, first.isoformat() if first else None)
    note = (
        f"These are the last {_DAYS_AFTER_RUN} days that have messages. "
        f"For all of them: `stacks digest --since {first.isoformat()}`."
    )
    return replace(build_digest(workspace, days[-2].isoformat()), note=note)


def mark_read(
    workspace: Workspace, through: int | datetime | None = None, mark_of: str = arrivals.OWNER
) -> None:
    """Move a reader's mark forward: to a `Digest.arrival`, or over all that is analysed.

    A time, such as `Digest.until`, stops the mark before the first message dated after it.
    """
    with workspace.database.write() as connection:
        if not isinstance(through, int):
            mark = arrivals.read_mark(connection, mark_of) or 0
            through = arrivals.ready_after(connection, mark, until=through).through
        if through:
            arrivals.advance_mark(connection, through, mark_of)


def _digest(
    connection: Connection, period: Period, settings: Settings, limit: int | None = None
) -> Digest:
    limit, floor = limit or settings.digest.topics, settings.digest.chatter_below
    ranked = store.rank_stacks(connection, period, floor, limit + _RUNNERS_UP)
    if not ranked:
        return Digest(settings.timezone, "There were no messages.")
    # Where there was only small talk, that is the news.
    leading = [row for row in ranked if row["sort"] == "topic"] or [
        row for row in ranked if row["sort"] == "chatter"
    ]
    accounts = Accounts(connection, period, settings, [row["stack_id"] for row in leading])
    # Whoever misses a reversal goes on acting on the old decision, so reversals come first.
    leading.sort(key=lambda row: not accounts.has_reversal(row["stack_id"]))
    in_full = [row["stack_id"] for row in leading[:limit]]
    topics = [_topic(row, accounts) for row in leading[:limit]]
    shown = {point.citations[0].key for topic in topics for point in topic.points}
    decisions = accounts.loose("decision", in_full, shown, _LOOSE_POINTS)
    questions = accounts.loose("open_question", in_full, shown, _LOOSE_POINTS)
    named = {item.stack_id for item in (*decisions, *questions)}
    rest = [row for row in leading[limit:] if row["stack_id"] not in named]
    also = [_topic(row, accounts) for row in rest[:_ALSO_NAMED]]
    totals = {row["sort"]: row for row in ranked}
    messages = sum(row["messages"] for row in totals.values())

    def hidden(sort: str) -> int:
        count: int = totals[sort]["stacks"] if sort in totals else 0
        return count - (len(topics + also) if leading and leading[0]["sort"] == sort else 0)

    return Digest(
        timezone=settings.timezone,
        first_day=min(row["since"] for row in ranked),
        last_day=period.last,
        until=max(row["until"] for row in ranked),
        message_count=messages,
        stack_count=sum(row["stacks"] for row in totals.values()),
        topics=tuple(topics),
        decisions=decisions,
        questions=questions,
        also=tuple(also),
        left_out=LeftOut(
            topics=hidden("topic"),
            chatter=hidden("chatter"),
            bots=hidden("bots"),
            muted=hidden("muted"),
            messages=messages - sum(topic.message_count for topic in topics + also),
        ),
    )


def _topic(rank: Row, accounts: Accounts) -> DigestStack:
    stack = rank["stack_id"]
    row, points = accounts.rows[stack], accounts.points[stack]
    is_new = row["is_new"]
    chosen, others = choose_points(points, accounts.sources, is_new, row["news"])
    if not chosen and (message := accounts.sources.messages.get(row["longest"])):
        # The day's own line may tell of what was read before, so one of the new messages speaks.
        point = Point("key_point", shorten(message.content, _LONGEST_QUOTATION), (message.key,))
        chosen = (accounts.sources.cite(point),)
    is_repeat = any(opens_with(point.text, row["news"]) for point in points)
    return DigestStack(
        stack_id=stack,
        title=row["title"],
        summary=row["summary"],
        news="" if is_repeat and chosen else row["news"],
        is_new=is_new,
        message_count=rank["message_count"],
        participants=tuple(dict.fromkeys(row["participants"])),
        conversations=tuple(dict.fromkeys(row["conversations"])),
        points=chosen,
        points_left_out=others,
    )
