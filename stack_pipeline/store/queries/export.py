"""The rows of `stacks export`, read a few days at a time so that no run is kept waiting."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import duckdb

from stack_pipeline.store.db.database import Database, Row, select
from stack_pipeline.store.results import ledger

_MESSAGES_AT_ONCE = 20_000


def message_rows(database: Database) -> Iterator[Row]:
    def of_days(table: str) -> str:
        return f"(FROM {table} WHERE day BETWEEN $1 AND $2) AS {table}"

    sql = f"""
        SELECT id, created_at, author, content, conversation_id, conversation_name, thread_id,
            reply_to, atomic_units.unit_id AS atomic_unit_id,
            coalesce(placements.unit_id, validated_units.unit_id) AS unit_id,
            coalesce(placements.stack_id, stacks.stack_id) AS stack_id, episode_id,
            edited_at, url, is_bot, author_id
        FROM {of_days("messages")}
        LEFT JOIN {of_days("atomic_units")} USING (key, day)
        LEFT JOIN {of_days("validated_units")} USING (key, day)
        LEFT JOIN {of_days("stacks")} USING (key, day)
        LEFT JOIN {of_days("placements")} USING (key, day)
        LEFT JOIN {of_days("episodes")} USING (key, day)
        ORDER BY created_at, position, key
    """
    return _by_span(database, sql)


def episode_rows(database: Database) -> Iterator[Row]:
    sql = """
        SELECT episode_id AS id, any_value(conversation_id) AS conversation_id,
            arg_max(conversation_name, day) AS conversation_name, min(started_at) AS started_at,
            max(ended_at) AS ended_at, sum(message_count) AS message_count,
            list_sort(list_distinct(flatten(list(participants)))) AS participants,
            arg_max(title, day) AS title, arg_max(summary, day) AS summary,
            arg_max(tags, day) AS tags, arg_max(importance, day) AS importance,
            arg_max(tone, day) AS tone, any_value(score) AS score,
            any_value(signals) AS signals, any_value(reason) AS reason
        FROM episode_days GROUP BY episode_id HAVING min(day) BETWEEN $1 AND $2
        ORDER BY 4, 1
    """
    return _by_span(database, sql)


def atomic_unit_rows(database: Database) -> Iterator[Row]:
    sql = """
        WITH units AS (
            SELECT unit_id FROM atomic_units WHERE key = opening AND day BETWEEN $1 AND $2
        ), judged AS (
            SELECT atomic_unit_id AS unit_id,
                arg_max((verdict, reason), (verdict != 'kept', day)) AS judgement
            FROM verdicts WHERE atomic_unit_id IN (FROM units) GROUP BY ALL
        )
        SELECT unit_id AS id, any_value(conversation_id) AS conversation_id,
            any_value(conversation_name ORDER BY created_at DESC) AS conversation_name,
            min(created_at) AS started_at, max(created_at) AS ended_at,
            list(id ORDER BY created_at, position) AS message_ids,
            list(rule ORDER BY created_at, position) AS rules,
            list_sort(list(DISTINCT author)) AS authors,
            string_agg(content, chr(10) ORDER BY created_at, position) AS text,
            any_value(judgement)[1] AS verdict, any_value(judgement)[2] AS reason
        FROM atomic_units JOIN messages USING (key, day) LEFT JOIN judged USING (unit_id)
        WHERE day >= $1 AND unit_id IN (FROM units) GROUP BY unit_id ORDER BY 4, 1
    """
    return _by_span(database, sql)


def json_lines_to_parquet(source: Path, target: Path, columns: dict[str, str]) -> None:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        rows = connection.sql(
            "FROM read_json(?, columns = ?, format = 'newline_delimited', "
            "maximum_object_size = 1e9::INTEGER)",
            params=[str(source), columns],
        )
        rows.write_parquet(str(target))


def _by_span(database: Database, sql: str) -> Iterator[Row]:
    for span in _spans(database):
        with database.read() as connection:
            rows = select(connection, sql, span)
        yield from rows


def _spans(database: Database) -> Iterator[list[date]]:
    with database.read() as connection:
        days = ledger.archive_days(connection)
    first, size = None, 0
    for entry in days:
        first, size = first or entry.day, size + entry.message_count
        if size >= _MESSAGES_AT_ONCE or entry is days[-1]:
            yield [first, entry.day]
            first, size = None, 0
