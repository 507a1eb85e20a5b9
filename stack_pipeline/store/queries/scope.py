"""The messages in the scope of a search: its SQL condition, a page of them, and their authors."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.analysis.search.scanning import Scope
from stack_pipeline.store.archive.messages import IN_ORDER
from stack_pipeline.store.db.database import Connection, Row, column, scalar, select

# The source marks bots. A feed is an account that the analysis found to post notices.
BY_BOT = "(is_bot OR key IN (SELECT key FROM validated_units WHERE feed_subject != 0))"
BOT_SHARE = 0.9  # of the messages of an author or a channel, for it to count as a bot or a feed
IN_STACK = "key IN (SELECT key FROM placements WHERE stack_id = $value)"
_LIMITS = {
    "authors": "list_contains($authors, author)",
    "conversation_ids": "list_contains($conversation_ids, conversation_id)",
    "since": "day >= $since",
    "until": "day <= $until",
}


@dataclass(frozen=True)
class AuthorStats:
    author: str
    message_count: int
    bot_count: int
    first_day: date
    last_day: date


def scope_condition(scope: Scope) -> tuple[str, Row]:
    """Return an SQL condition for `messages`, and its named parameters."""
    given = {name: bound for name in _LIMITS if (bound := getattr(scope, name)) is not None}
    conditions = [_LIMITS[name] for name in given] + [f"NOT {BY_BOT}"] * bool(scope.bot_keys)
    return " AND ".join(conditions) or "true", given


def bot_keys(connection: Connection, scope: Scope) -> frozenset[int]:
    """Return the keys of the posts of bots and feeds in the scope."""
    where, given = scope_condition(scope)
    sql = f"SELECT key FROM messages WHERE {where} AND {BY_BOT}"
    return frozenset(column(connection, sql, given))


def page_in_scope(
    connection: Connection, scope: Scope, stack_id: str | None, limit: int, offset: int
) -> tuple[list[tuple[int, date, bool]], int]:
    """Return a page of messages in order, as key, day and whether a bot's; and the total."""
    where, given = scope_condition(scope)
    if stack_id:
        where, given = f"{where} AND {IN_STACK}", given | {"value": stack_id}
    source = f"FROM messages WHERE {where}"
    sql = f"SELECT key, day, {BY_BOT} {source} {IN_ORDER} LIMIT {limit:d} OFFSET {offset:d}"
    page = connection.execute(sql, given).fetchall()
    return page, scalar(connection, f"SELECT count(*) {source}", given)


def author_stats(connection: Connection, scope: Scope) -> list[AuthorStats]:
    """Return how much and when each author wrote in the scope."""
    where, given = scope_condition(scope)
    sql = f"""
        SELECT author, count(*) AS message_count, count_if({BY_BOT}) AS bot_count,
            min(day) AS first_day, max(day) AS last_day
        FROM messages WHERE {where} GROUP BY author
    """
    return [AuthorStats(**row) for row in select(connection, sql, given)]
