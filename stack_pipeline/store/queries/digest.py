"""What a digest reads: a period's stacks, and how people took up their messages."""

from collections.abc import Collection, Mapping
from datetime import date

from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, Row, among, select
from stack_pipeline.store.queries.period import AMONG_IDS, Period, ids_parameter
from stack_pipeline.store.queries.points import attach_points
from stack_pipeline.store.readers.choices import NO_CHOICES, Choice

NOTICED = 3  # reactions, from which a message is a candidate whatever it says


def days_of(connection: Connection, arrivals: Arrivals) -> tuple[date, date] | None:
    """The first and last day that these arrivals lie on. None if there are no such messages."""
    [(first, last)] = connection.execute(
        "SELECT min(day), max(day) FROM messages WHERE arrival > ? AND arrival <= ?",
        [arrivals.after, arrivals.through],
    ).fetchall()
    return (first, last) if first else None


def latest_days(connection: Connection, period: Period, count: int) -> list[tuple[date, int]]:
    """The period's last analysed days that have messages, with how many; the latest first."""
    sql = f"SELECT day, sum(message_count) FROM {period.parts()} GROUP BY 1 ORDER BY 1 DESC LIMIT ?"
    return connection.execute(sql, [count]).fetchall()


def finished_days(connection: Connection, after: date, before: date, count: int) -> list[date]:
    """The last analysed days between these two, in order."""
    sql = "SELECT DISTINCT day FROM summaries WHERE day > ? AND day < ? ORDER BY day DESC LIMIT ?"
    return [row[0] for row in connection.execute(sql, [after, before, count]).fetchall()][::-1]


def rank_stacks(
    connection: Connection,
    period: Period,
    chatter_below: float,
    limit: int,
    choices: Mapping[str, Choice] = NO_CHOICES,
) -> list[Row]:
    """The `limit` likeliest stacks of each sort, each with the totals of its sort.

    The sorts are news, chatter, bots and muted. What the reader follows is news, and comes first.
    """
    return select(
        connection,
        f"""
        WITH noticed AS (
            SELECT stack_id, max(reactions) AS reactions
            FROM messages JOIN placements USING (day, key)
            WHERE {period.messages()} AND reactions >= {NOTICED} GROUP BY stack_id
        ), active AS (
            SELECT stack_id, sum(message_count) AS message_count, max(ended_at) AS ended_at,
                min(day) AS first_day, max(day) AS last_day, max(importance) AS importance,
                max(importance) + ln(coalesce(max(reactions), 1)) / 10
                    + 100 * list_contains($follow::VARCHAR[], stack_id)::INTEGER AS promise,
                CASE WHEN bool_or(muted) OR list_contains($mute::VARCHAR[], stack_id) THEN 'muted'
                    WHEN list_contains($follow::VARCHAR[], stack_id) THEN 'news'
                    WHEN sum(bot_count) = sum(message_count) THEN 'bots'
                    WHEN promise < $chatter THEN 'chatter'
                    ELSE 'news' END AS sort
            FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id)
            LEFT JOIN noticed USING (stack_id) GROUP BY stack_id
        ), totals AS (
            SELECT sort, count(*) AS stacks, sum(message_count) AS messages,
                min(first_day) AS since, max(last_day) AS through, max(ended_at) AS until
            FROM active GROUP BY sort
        )
        SELECT * FROM (
            SELECT * FROM active QUALIFY row_number() OVER (
                PARTITION BY sort ORDER BY promise DESC, ended_at DESC, stack_id
            ) <= $limit
        ) JOIN totals USING (sort) ORDER BY promise DESC, ended_at DESC, stack_id
        """,
        {"chatter": chatter_below, "limit": limit}
        | {one: [id_ for id_ in choices if choices[id_] == one] for one in ("follow", "mute")},
    )


def summaries(connection: Connection, last: date, stacks: Collection[str]) -> dict[str, Row]:
    """Each stack's title, summary and points at the end of a day, and the day that it began."""
    rows = select(
        connection,
        f"""
        WITH span AS (
            SELECT stack_id, min(day) AS began, max(day) AS day FROM summaries
            WHERE day <= ? AND {AMONG_IDS} GROUP BY stack_id
        )
        SELECT stack_id, day, began, coalesce(label.title, latest.title) AS title, summary
        FROM span JOIN summaries latest USING (stack_id, day)
        LEFT JOIN stack_labels label USING (stack_id)
        """,
        [last, ids_parameter(stacks)],
    )
    attach_points(connection, rows)
    return {row["stack_id"]: row for row in rows}


def activity(connection: Connection, period: Period, stacks: Collection[str]) -> dict[str, Row]:
    """Who took part in each stack in the period and where, and its latest day's news."""
    rows = select(
        connection,
        f"""
        SELECT stack_id, arg_max(news, day) AS news,
            flatten(list(participants ORDER BY day DESC)) AS participants,
            flatten(list(conversations ORDER BY day)) AS conversations
        FROM {period.parts()} WHERE {AMONG_IDS} GROUP BY stack_id
        """,
        [ids_parameter(stacks)],
    )
    return {row["stack_id"]: row for row in rows}


def known_before(connection: Connection, unread: Arrivals, stacks: Collection[str]) -> set[str]:
    """Those of the stacks that have a message which was read before these."""
    sql = f"""
        SELECT DISTINCT stack_id FROM placements JOIN messages USING (day, key)
        WHERE (arrival <= ? OR {among("arrival", unread.but)}) AND {AMONG_IDS}
    """
    rows = connection.execute(sql, [unread.after, ids_parameter(stacks)]).fetchall()
    return {row[0] for row in rows}


def standouts(connection: Connection, period: Period, stacks: Collection[str]) -> dict[str, int]:
    """Each stack's message with the most reactions in the period, or else its longest."""
    sql = f"""
        SELECT stack_id, arg_max(key, (NOT is_bot, reactions, length(content), key))
        FROM placements JOIN messages USING (day, key)
        WHERE {period.messages()} AND {AMONG_IDS} GROUP BY stack_id
    """
    return dict(connection.execute(sql, [ids_parameter(stacks)]).fetchall())


def repliers(connection: Connection, period: Period, keys: Collection[int]) -> dict[int, int]:
    """For each of these messages that has replies in the period, how many others wrote them."""
    sql = f"""
        WITH replies AS (
            SELECT parent, author FROM validated_units JOIN messages USING (day, key)
            WHERE {period.days()} AND {among("parent", keys)} AND NOT is_bot
        )
        SELECT parent, count(DISTINCT replies.author) FROM replies
        JOIN (FROM messages WHERE {period.days()}) said ON said.key = parent
        WHERE replies.author != said.author GROUP BY parent
    """
    return dict(connection.execute(sql).fetchall())


def mentions(
    connection: Connection,
    period: Period,
    authors: Collection[str],
    pattern: str,
    limit: int,
    offset: int = 0,
) -> list[Row]:
    """Others' latest messages that match, accents aside; with their stacks and the total."""
    return select(
        connection,
        f"""
        SELECT key, stack_id, count(*) OVER () AS total
        FROM messages JOIN placements USING (day, key) LEFT JOIN stack_labels USING (stack_id)
        WHERE {period.messages()} AND NOT list_contains(?::VARCHAR[], author) AND NOT is_bot
            AND muted IS NOT true AND regexp_matches(strip_accents(content), strip_accents(?))
        ORDER BY created_at DESC, key LIMIT ? OFFSET ?
        """,
        [list(authors), pattern, limit, offset],
    )
