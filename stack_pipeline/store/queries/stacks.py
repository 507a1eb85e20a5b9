"""Stacks as readers see them: all days together, with corrections and current point statuses."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.ids import key_bits
from stack_pipeline.core.records import Point, Summary
from stack_pipeline.store.archive.messages import IN_ORDER
from stack_pipeline.store.db.database import Connection, Row, column, scalar, select
from stack_pipeline.store.queries.period import AMONG_IDS, ids_parameter
from stack_pipeline.store.queries.point_statuses import PointStatuses
from stack_pipeline.store.queries.points import attach_points


@dataclass(frozen=True)
class Stack:
    id: str
    title: str
    summary: str
    started_at: datetime
    ended_at: datetime
    message_count: int
    participants: tuple[str, ...]  # the most recent first
    conversations: tuple[str, ...]
    keywords: tuple[str, ...]
    points: tuple[Point, ...]
    importance: float
    muted: bool
    written_by: str = ""  # the language model that last wrote a day of it, if one has
    removed: tuple[str, ...] = ()  # what its check took out, each with its reason


@dataclass(frozen=True)
class StackFilter:
    since: date | None = None
    until: date | None = None
    conversation: str | None = None
    person: str | None = None
    title: str | None = None
    with_muted: bool = False


def summary_from_row(row: Row) -> Summary:
    """Build a summary from a row of `summaries` that has its points attached."""
    return Summary(
        title=row["title"],
        summary=row["summary"],
        news=row["news"],
        keywords=tuple(row["keywords"]),
        points=row["points"],
        importance=row["importance"],
        notes=row["notes"],
        written_by=row["written_by"],
    )


def get_stacks(connection: Connection, ids: Collection[str]) -> dict[str, Stack]:
    """Return the stacks by id, in the order asked for. Unknown ids are left out."""
    if not ids:
        return {}
    rows = select(
        connection,
        f"""
        WITH whole AS (
            SELECT stack_id, max(day) AS day, min(started_at) AS started_at,
                max(ended_at) AS ended_at, sum(message_count) AS message_count,
                max(importance) AS importance,
                flatten(list(participants ORDER BY day DESC)) AS participants,
                flatten(list(conversations ORDER BY day)) AS conversations,
                coalesce(arg_max(nullif(written_by, ''), day), '') AS written_by,
                flatten(list(coalesce(removed, []) ORDER BY day)) AS removed
            FROM summaries WHERE {AMONG_IDS} GROUP BY stack_id
        )
        SELECT whole.*, summary, keywords,
            coalesce(label.title, latest.title) AS title, coalesce(muted, false) AS muted
        FROM whole JOIN summaries latest USING (stack_id, day)
        LEFT JOIN stack_labels label USING (stack_id)
        """,
        [ids_parameter(ids)],
    )
    attach_points(connection, rows)
    statuses, found = PointStatuses(connection, ids), {}
    for row in rows:
        id_ = row.pop("stack_id")
        del row["day"]
        row["summary"], row["points"] = statuses.update_stack(id_, row["summary"], row["points"])
        for name in ("participants", "conversations", "keywords", "removed"):
            row[name] = tuple(dict.fromkeys(row[name]))
        found[id_] = Stack(id_, **row)
    return {stack_id: found[stack_id] for stack_id in ids if stack_id in found}


def stack_titles(connection: Connection, ids: Iterable[str]) -> dict[str, str]:
    sql = f"""
        SELECT stack_id, coalesce(any_value(label.title), arg_max(summaries.title, day))
        FROM summaries LEFT JOIN stack_labels label USING (stack_id)
        WHERE {AMONG_IDS} GROUP BY stack_id
    """
    return dict(connection.execute(sql, [ids_parameter(ids)]).fetchall())


def get_stack(connection: Connection, stack_id: str) -> Stack:
    """Return a stack. The id of one that was merged or regrouped leads to its successor."""
    sql = "SELECT merged_into FROM stack_labels WHERE stack_id = ?"
    current = scalar(connection, sql, [stack_id]) or stack_id
    if stack := get_stacks(connection, [current]).get(current):
        return stack
    sql = f"SELECT stack_id FROM placements WHERE key % {2**48} = ?"
    if holder := scalar(connection, sql, [key_bits(stack_id)]):
        return get_stacks(connection, [holder])[holder]
    raise NotFoundError(f"there is no stack {stack_id!r}; `stacks search` finds their ids")


def find_stack(connection: Connection, name: str) -> Stack:
    """Return the stack with this id, or the only one whose title contains this text."""
    try:
        return get_stack(connection, name)
    except NotFoundError:
        matches, total = list_stacks(connection, StackFilter(title=name, with_muted=True), limit=5)
        if total > 1:
            choices = "; ".join(f"{stack.id} {stack.title}" for stack in matches)
            raise InputError(f"{total} stacks match {name!r}, so give an id: {choices}") from None
        if not matches:
            raise
        return matches[0]


def list_stacks(
    connection: Connection, wanted: StackFilter | None = None, limit: int = 50, offset: int = 0
) -> tuple[list[Stack], int]:
    """Return a page of the matching stacks, the most recently active first, and their total."""
    wanted = wanted or StackFilter()
    conditions = {
        "since": "max(day) >= $since",
        "until": "bool_or(day <= $until" + (" AND day >= $since)" if wanted.since else ")"),
        "conversation": "bool_or(list_contains(conversations, $conversation))",
        "person": "bool_or(list_contains(participants, $person))",
        "title": "contains(lower(coalesce(any_value(label.title), arg_max(summaries.title, day))),"
        " lower($title))",
    }
    given = {name: value for name in conditions if (value := getattr(wanted, name))}
    matching = f"""
        SELECT stack_id, max(ended_at) AS ended_at
        FROM summaries LEFT JOIN stack_labels label USING (stack_id)
        WHERE {"true" if wanted.with_muted else "muted IS NOT true"}
        GROUP BY stack_id HAVING {" AND ".join(conditions[name] for name in given) or "true"}
    """
    page = column(
        connection, f"{matching} ORDER BY 2 DESC, 1 LIMIT {limit:d} OFFSET {offset:d}", given
    )
    total = scalar(connection, f"SELECT count(*) FROM ({matching})", given)
    return list(get_stacks(connection, page).values()), total


def stack_count(connection: Connection) -> int:
    return int(scalar(connection, "SELECT count(DISTINCT stack_id) FROM summaries"))


def stack_ids(connection: Connection) -> list[str]:
    """Return the ids of all stacks, in the order that they began."""
    sql = "SELECT stack_id FROM summaries GROUP BY stack_id ORDER BY min(started_at), stack_id"
    return column(connection, sql)


def stack_members(connection: Connection, ids: Collection[str]) -> dict[str, dict[int, date]]:
    """Return each stack's messages in time order, as the day of each by its key."""
    sql = f"""
        SELECT stack_id, key, day FROM messages
        JOIN (SELECT key, stack_id FROM placements WHERE {AMONG_IDS}) USING (key) {IN_ORDER}
    """
    members: dict[str, dict[int, date]] = {}
    for stack_id, key, day in connection.execute(sql, [ids_parameter(ids)]).fetchall():
        members.setdefault(stack_id, {})[key] = day
    return members
