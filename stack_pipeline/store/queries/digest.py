"""The queries of a digest: a period's stacks, and the reactions and replies to their messages."""

from collections.abc import Collection, Mapping
from datetime import date

from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, Row, among, select
from stack_pipeline.store.queries.period import AMONG_IDS, Period, ids_parameter
from stack_pipeline.store.queries.points import attach_points
from stack_pipeline.store.readers.choices import NO_CHOICES, Choice

MANY_REACTIONS = 3  # A message with this many is a candidate, whatever it says.


def span_of_arrivals(connection: Connection, arrivals: Arrivals) -> tuple[date, date] | None:
    """Return the first and last day of these arrivals, or None if there are no such messages."""
    [(first, last)] = connection.execute(
        "SELECT min(day), max(day) FROM messages WHERE arrival > ? AND arrival <= ?",
        [arrivals.after, arrivals.through],
    ).fetchall()
    return (first, last) if first else None


def latest_days(connection: Connection, period: Period, count: int) -> list[tuple[date, int]]:
    """Return the period's last `count` analysed days with their sizes, the latest first."""
    sql = f"SELECT day, sum(message_count) FROM {period.parts()} GROUP BY 1 ORDER BY 1 DESC LIMIT ?"
    return connection.execute(sql, [count]).fetchall()


def finished_days(connection: Connection, after: date, before: date, count: int) -> list[date]:
    """Return the last `count` analysed days strictly between these two, in order."""
    sql = "SELECT DISTINCT day FROM summaries WHERE day > ? AND day < ? ORDER BY day DESC LIMIT ?"
    return [row[0] for row in connection.execute(sql, [after, before, count]).fetchall()][::-1]


def rank_stacks(
    connection: Connection,
    period: Period,
    chatter_below: float,
    limit: int,
    choices: Mapping[str, Choice] = NO_CHOICES,
) -> list[Row]:
    """Return the `limit` best stacks of each category, each with the totals of its category.

    The categories are news, chatter, bots and muted. A stack that the reader follows is news, and
    comes first.
    """
    return select(
        connection,
        f"""
        WITH popular AS (
            SELECT stack_id, max(reactions) AS reactions
            FROM messages JOIN placements USING (day, key)
            WHERE {period.messages()} AND reactions >= {MANY_REACTIONS} GROUP BY stack_id
        ), active AS (
            SELECT stack_id, sum(message_count) AS message_count, max(ended_at) AS ended_at,
                min(day) AS first_day, max(day) AS last_day, max(importance) AS importance,
                max(importance) + ln(coalesce(max(reactions), 1)) / 10
                    + 100 * list_contains($follow::VARCHAR[], stack_id)::INTEGER AS score,
                CASE WHEN bool_or(muted) OR list_contains($mute::VARCHAR[], stack_id) THEN 'muted'
                    WHEN list_contains($follow::VARCHAR[], stack_id) THEN 'news'
                    WHEN sum(bot_count) = sum(message_count) THEN 'bots'
                    WHEN score < $chatter THEN 'chatter'
                    ELSE 'news' END AS category
            FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id)
            LEFT JOIN popular USING (stack_id) GROUP BY stack_id
        ), totals AS (
            SELECT category, count(*) AS stacks, sum(message_count) AS messages,
                min(first_day) AS since, max(last_day) AS through, max(ended_at) AS until
            FROM active GROUP BY category
        )
        SELECT * FROM (
            SELECT * FROM active QUALIFY row_number() OVER (
                PARTITION BY category ORDER BY score DESC, ended_at DESC, stack_id
            ) <= $limit
        ) JOIN totals USING (category) ORDER BY score DESC, ended_at DESC, stack_id
        """,
        {"chatter": chatter_below, "limit": limit}
        | {one: [id_ for id_ in choices if choices[id_] == one] for one in ("follow", "mute")},
    )


def latest_summaries(connection: Connection, last: date, stacks: Collection[str]) -> dict[str, Row]:
    """Return each stack's title, summary and points at the end of a day, and its first day."""
    rows = select(
        connection,
        f"""
        WITH span AS (
            SELECT stack_id, min(day) AS began, max(day) AS day FROM summaries
            WHERE day <= ? AND {AMONG_IDS} GROUP BY stack_id
        )
        SELECT stack_id, day, began, coalesce(label.title, latest.title) AS title, summary,
            label.title NOT NULL OR written_by != '' AS is_titled
        FROM span JOIN summaries latest USING (stack_id, day)
        LEFT JOIN stack_labels label USING (stack_id)
        """,
        [last, ids_parameter(stacks)],
    )
    attach_points(connection, rows)
    return {row["stack_id"]: row for row in rows}


def stack_activity(
    connection: Connection, period: Period, stacks: Collection[str]
) -> dict[str, Row]:
    """Return each stack's participants and conversations in the period."""
    rows = select(
        connection,
        f"""
        SELECT stack_id,
            flatten(list(participants ORDER BY day DESC)) AS participants,
            flatten(list(conversations ORDER BY day)) AS conversations
        FROM {period.parts()} WHERE {AMONG_IDS} GROUP BY stack_id
        """,
        [ids_parameter(stacks)],
    )
    return {row["stack_id"]: row for row in rows}


def stacks_read_before(
    connection: Connection, unread: Arrivals, stacks: Collection[str]
) -> set[str]:
    """Return those of the stacks that have a message which the reader has read already."""
    sql = f"""
        SELECT DISTINCT stack_id FROM placements JOIN messages USING (day, key)
        WHERE (arrival <= ? OR {among("arrival", unread.excluded)}) AND {AMONG_IDS}
    """
    rows = connection.execute(sql, [unread.after, ids_parameter(stacks)]).fetchall()
    return {row[0] for row in rows}


def top_messages(connection: Connection, period: Period, stacks: Collection[str]) -> dict[str, int]:
    """Return the key of each stack's most reacted-to message in the period, or else its longest."""
    sql = f"""
        SELECT stack_id, arg_max(key, (NOT is_bot, reactions, length(content), key))
        FROM placements JOIN messages USING (day, key)
        WHERE {period.messages()} AND {AMONG_IDS} GROUP BY stack_id
    """
    return dict(connection.execute(sql, [ids_parameter(stacks)]).fetchall())


def messages_to_read(
    connection: Connection, period: Period, stacks: Collection[str], most: int
) -> list[Row]:
    """Return where each of these stacks' messages was placed, by stack and then in time order.

    A stack has up to `most` from the period: its weightiest points, then those with reactions,
    then the longest. Before them come its first message, and those from before the period that
    they reply to. Bots are left out.
    """
    return select(
        connection,
        f"""
        WITH own AS (
            SELECT stack_id, day, key, unit_id, created_at, position, reactions,
                {period.messages()} AS is_covered, strlen(content) AS size
            FROM placements JOIN messages USING (day, key)
            WHERE {AMONG_IDS} AND day <= ? AND NOT is_bot
        ), weights AS (
            SELECT key, max(weight) AS weight FROM points WHERE {period.days()} GROUP BY key
        ), covered AS (
            SELECT own.*, parent FROM own LEFT JOIN weights USING (key)
            LEFT JOIN (FROM validated_units WHERE {period.days()}) USING (day, key)
            WHERE is_covered AND coalesce(feed_subject, 0) = 0
            QUALIFY row_number() OVER (
                PARTITION BY stack_id
                ORDER BY reactions >= {MANY_REACTIONS} DESC, weight DESC NULLS LAST, size DESC, key
            ) <= ?
        ), earlier AS (
            FROM own QUALIFY NOT is_covered AND (
                key IN (SELECT parent FROM covered)
                OR row_number() OVER (PARTITION BY stack_id ORDER BY created_at, position, key) = 1
            )
        )
        SELECT stack_id, key, day, unit_id, coalesce(episode_id, '') AS episode_id, parent,
            is_covered
        FROM (FROM covered UNION ALL BY NAME FROM earlier)
        LEFT JOIN (FROM episodes WHERE {period.days()}) USING (day, key)
        ORDER BY stack_id, created_at, position, key
        """,
        [ids_parameter(stacks), period.last, most],
    )


def find_mentions(
    connection: Connection,
    period: Period,
    authors: Collection[str],
    pattern: str,
    limit: int,
    offset: int = 0,
) -> list[Row]:
    """Return others' latest messages that match, ignoring accents, with their stack and a total."""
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


def period_messages(connection: Connection, period: Period, stacks: Collection[str]) -> list[Row]:
    """Return a row for each message that these stacks have in the period, in time order.

    It has no text, but its `size`, and whether a model wrote its day's summary (`is_written`).
    """
    return select(
        connection,
        f"""
        SELECT key, stack_id, unit_id, conversation_id, strlen(content) AS size,
            written_by != '' AS is_written
        FROM placements JOIN messages USING (day, key)
        JOIN (SELECT day, stack_id, written_by FROM summaries) USING (day, stack_id)
        WHERE {period.messages()} AND {AMONG_IDS} ORDER BY created_at, position, key
        """,
        [ids_parameter(stacks)],
    )


def earlier_keys(
    connection: Connection, period: Period, stacks: Collection[str]
) -> dict[str, list[int]]:
    """Return each stack's first message, and its last before the period, if it began earlier."""
    sql = f"""
        WITH own AS (
            SELECT stack_id, key, (created_at, position) AS place, {period.messages()} AS is_covered
            FROM placements JOIN messages USING (day, key) WHERE {AMONG_IDS}
        )
        SELECT stack_id, arg_min(key, place), arg_max(key, place) FROM own
        JOIN (SELECT stack_id, min(place) AS start FROM own WHERE is_covered GROUP BY 1)
            USING (stack_id)
        WHERE place < start GROUP BY stack_id
    """
    rows = connection.execute(sql, [ids_parameter(stacks)]).fetchall()
    return {stack: list(dict.fromkeys(keys)) for stack, *keys in rows}


def feed_posts(connection: Connection, period: Period) -> list[Row]:
    """Return the start of each post of a bot or a feed, in time order, but for muted stacks."""
    return select(
        connection,
        f"""
        SELECT key, stack_id, conversation_id, author, feed_subject, left(content, 200) AS start
        FROM messages JOIN placements USING (day, key) LEFT JOIN stack_labels USING (stack_id)
        LEFT JOIN (SELECT day, key, feed_subject FROM validated_units) USING (day, key)
        WHERE {period.messages()} AND (is_bot OR feed_subject != 0) AND muted IS NOT true
        ORDER BY created_at, key
        """,
    )
