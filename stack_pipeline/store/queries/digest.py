"""What a digest reads: a period's stacks in order of importance."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date

from stack_pipeline.store.archive.arrivals import Arrivals
from stack_pipeline.store.db.database import Connection, Row, select


@dataclass(frozen=True)
class Period:
    """The messages that a digest covers: those of some days, or only some arrivals among them."""

    first: date
    last: date
    arrivals: Arrivals | None = None

    def days(self) -> str:
        return f"day BETWEEN DATE '{self.first.isoformat()}' AND DATE '{self.last.isoformat()}'"

    def messages(self) -> str:
        """A condition on `messages`."""
        if self.arrivals is None:
            return self.days()
        after, through = self.arrivals.after, self.arrivals.through
        return f"{self.days()} AND arrival > {after:d} AND arrival <= {through:d}"

    def parts(self) -> str:
        """A table like `summaries`, in which each day's part tells of covered messages alone.

        Where that is less than the whole day, `news` is empty and `longest` names a message.
        """
        whole_days = f"(SELECT *, NULL::BIGINT AS longest FROM summaries WHERE {self.days()})"
        if self.arrivals is None:
            return whole_days
        return f"""(
            SELECT day, stack_id, title, summary, points, decided, importance,
                covered.* EXCLUDE (day, stack_id, longest),
                if(covered.message_count = whole.message_count, news, '') AS news,
                if(covered.message_count = whole.message_count, NULL, covered.longest) AS longest
            FROM {whole_days} whole JOIN (
                SELECT day, stack_id, count(*) AS message_count, count_if(is_bot) AS bot_count,
                    max(created_at) AS ended_at, arg_max(key, (length(content), key)) AS longest,
                    list(author ORDER BY created_at DESC, key) AS participants,
                    list(conversation_name ORDER BY created_at, key) AS conversations
                FROM placements JOIN messages USING (day, key) WHERE {self.messages()} GROUP BY ALL
            ) covered USING (day, stack_id)
        )"""


def period_of(connection: Connection, arrivals: Arrivals) -> Period | None:
    """The days that these arrivals lie on. None if there are no such messages."""
    [(first, last)] = connection.execute(
        "SELECT min(day), max(day) FROM messages WHERE arrival > ? AND arrival <= ?",
        [arrivals.after, arrivals.through],
    ).fetchall()
    return Period(first, last, arrivals) if first else None


def latest_days(connection: Connection, count: int) -> list[tuple[date, int]]:
    """The last analysed days that have messages, with how many; the latest first."""
    sql = "SELECT day, sum(message_count) FROM summaries GROUP BY day ORDER BY day DESC LIMIT ?"
    return connection.execute(sql, [count]).fetchall()


def rank_stacks(
    connection: Connection, period: Period, chatter_below: float, limit: int
) -> list[Row]:
    """The `limit` most important stacks of each sort, each with the totals of its sort."""
    return select(
        connection,
        f"""
        WITH active AS (
            SELECT stack_id, sum(message_count) AS message_count, max(ended_at) AS ended_at,
                min(day) AS first_day,
                -- One eventful day outweighs several dull ones.
                round(sum(importance ** 4), 9) AS weight,
                CASE WHEN bool_or(muted) THEN 'muted'
                    WHEN sum(bot_count) = sum(message_count) THEN 'bots'
                    WHEN max(importance) < $chatter THEN 'chatter'
                    ELSE 'topic' END AS sort
            FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id) GROUP BY stack_id
        ), totals AS (
            SELECT sort, count(*) AS stacks, sum(message_count) AS messages,
                min(first_day) AS since, max(ended_at) AS until
            FROM active GROUP BY sort
        )
        SELECT * FROM (
            SELECT * FROM active QUALIFY row_number() OVER (
                PARTITION BY sort ORDER BY weight DESC, ended_at DESC, stack_id
            ) <= $limit
        ) JOIN totals USING (sort) ORDER BY weight DESC, ended_at DESC, stack_id
        """,
        {"chatter": chatter_below, "limit": limit},
    )


def summaries(connection: Connection, period: Period, stacks: Collection[str]) -> dict[str, Row]:
    """Each stack's account at the end of the period, and who took part in the period and where."""
    is_new = f"SELECT stack_id, min(day) >= DATE '{period.first}' AS is_new FROM summaries"
    if period.arrivals:
        is_new = f"""
            SELECT stack_id, min(arrival) > {period.arrivals.after:d} AS is_new
            FROM placements JOIN messages USING (day, key)
        """
    rows = select(
        connection,
        f"""
        WITH wanted AS (SELECT unnest(?::JSON::VARCHAR[]) AS stack_id)
        SELECT part.*, coalesce(label.title, part.latest_title) AS title, is_new FROM (
            SELECT stack_id, arg_max(title, day) AS latest_title, arg_max(summary, day) AS summary,
                arg_max(news, day) AS news, arg_max(points, day) AS points,
                arg_max(longest, day) AS longest,
                flatten(list(participants ORDER BY day DESC)) AS participants,
                flatten(list(conversations ORDER BY day)) AS conversations
            FROM {period.parts()} SEMI JOIN wanted USING (stack_id) GROUP BY ALL
        ) part JOIN (
            {is_new} SEMI JOIN wanted USING (stack_id) GROUP BY ALL
        ) USING (stack_id) LEFT JOIN stack_labels label USING (stack_id)
        """,
        [json.dumps(list(stacks))],
    )
    return {row["stack_id"]: row for row in rows}


def stacks_holding(
    connection: Connection, period: Period, kind: str, chatter_below: float, limit: int
) -> list[str]:
    """The period's most important stacks whose accounts may hold a point of this kind."""
    rows = connection.execute(
        f"""
        SELECT stack_id FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id)
        WHERE muted IS NOT true AND importance >= ?
        GROUP BY stack_id HAVING arg_max(contains(points, ?), day)
        ORDER BY max(importance) DESC, stack_id LIMIT ?
        """,
        [chatter_below, json.dumps(kind), limit],
    ).fetchall()
    return [row[0] for row in rows]


def stacks_undoing(connection: Connection, period: Period, limit: int) -> list[str]:
    """The period's most important stacks that may have reversed a decision."""
    sql = f"""
        SELECT stack_id FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id)
        WHERE muted IS NOT true AND contains(decided, '"undoes":true')
        GROUP BY stack_id ORDER BY max(importance) DESC, stack_id LIMIT ?
    """
    return [row[0] for row in connection.execute(sql, [limit]).fetchall()]


def finished_days(connection: Connection, after: date, before: date, count: int) -> list[date]:
    """The last analysed days between these two, in order."""
    sql = "SELECT DISTINCT day FROM summaries WHERE day > ? AND day < ? ORDER BY day DESC LIMIT ?"
    return [row[0] for row in connection.execute(sql, [after, before, count]).fetchall()][::-1]


def authors_like(connection: Connection, text: str) -> list[str]:
    sql = """
        SELECT author FROM (SELECT DISTINCT author FROM messages)
        WHERE contains(lower(author), lower(?)) ORDER BY author
    """
    return [row[0] for row in connection.execute(sql, [text]).fetchall()]


def stacks_naming(connection: Connection, period: Period, name: str, limit: int) -> list[str]:
    """The latest stacks whose points hold this text somewhere."""
    rows = connection.execute(
        f"""
        SELECT stack_id FROM {period.parts()} LEFT JOIN stack_labels USING (stack_id)
        WHERE muted IS NOT true AND contains(lower(points), lower(?))
        GROUP BY stack_id ORDER BY max(ended_at) DESC, stack_id LIMIT ?
        """,
        [json.dumps(name, ensure_ascii=False)[1:-1], limit],
    ).fetchall()
    return [row[0] for row in rows]


def mentions(
    connection: Connection, period: Period, name: str, pattern: str, limit: int
) -> list[Row]:
    """The latest messages of other people that match, each with its stack and the total."""
    return select(
        connection,
        f"""
        SELECT key, stack_id, count(*) OVER () AS total
        FROM messages JOIN placements USING (day, key) LEFT JOIN stack_labels USING (stack_id)
        WHERE {period.messages()} AND author != ? AND NOT is_bot AND muted IS NOT true
            AND regexp_matches(content, ?)
        ORDER BY created_at DESC, key LIMIT ?
        """,
        [name, pattern, limit],
    )
