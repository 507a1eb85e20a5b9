"""Finds the conversations that share messages with an import under other ids, and loads them.

Most imports have none, and then all the work is done in SQL, on the days that the import covers.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from stack_pipeline.core.post import ATTACHMENT, NAMED_BY_GUESS
from stack_pipeline.store.archive.identity import APPS, CONVERSATION_HASH
from stack_pipeline.store.db.database import Connection, Row, column, scalar, select
from stack_pipeline.store.merge.joining.chats import (
    DISTINCTIVE_LENGTH,
    MADE_UP_ID,
    MINUTE,
    NOT_TITLED,
    SECOND,
    TITLED,
    UNKNOWN,
    Chat,
    Copy,
    step_of,
)

UNPLACED = ""  # the conversation of a tombstone from before they noted theirs

_IS_TITLED = f"""(
    regexp_full_match(conversation_id, '{TITLED}')
    AND NOT regexp_full_match(conversation_id, '{NOT_TITLED}')
)"""
# Of two copies of a message, at least one is in a format that lacks an id.
_LACKS_ID = f"(regexp_matches(id, '{MADE_UP_ID}') OR {_IS_TITLED})"
_TOMBSTONE_LACKS_ID = f"""(
    family != key OR {_IS_TITLED} OR conversation_id ^@ 'discord-'
    OR conversation_id = '{UNPLACED}' AND created_at != date_trunc('second', created_at)
)"""
_TOMBSTONES = f"""(
    SELECT t.* REPLACE (
        coalesce(t.conversation_id, named.conversation_id, '{UNKNOWN}' || hash, '{UNPLACED}')
        AS conversation_id
    )
    FROM (SELECT *, conversation_hash AS hash FROM past_texts ANTI JOIN messages USING (key)) t
    LEFT JOIN (
        SELECT conversation_id, {CONVERSATION_HASH} AS hash FROM (
            SELECT conversation_id FROM conversation_days
            UNION SELECT unnest([
                conversation_id, thread_id,
                split_part(conversation_id, '-', 1) || '-' || conversation_name
            ]) FROM (SELECT DISTINCT conversation_id, thread_id, conversation_name FROM posts)
        )
    ) named USING (hash)
)"""
_NEARBY = "created_at BETWEEN $1 AND $2"
_RARE = 2  # times in one file
_BROADCAST = 5  # conversations that get one text in one minute


def earlier_joins(connection: Connection) -> dict[str, str]:
    """Map conversations of `posts` to those that they joined in earlier imports."""
    sql = f"""
        SELECT own.conversation_id, coalesce(other.conversation_id, '{UNKNOWN}' || target)
        FROM (SELECT DISTINCT conversation_id FROM posts) own
        JOIN joined_chats ON source = md5('conversation ' || own.conversation_id)
        LEFT JOIN (SELECT DISTINCT conversation_id FROM conversation_days) other
            ON target = md5('conversation ' || other.conversation_id)
        WHERE other.conversation_id NOT NULL OR target IN (FROM forgotten)
    """
    return dict(connection.execute(sql).fetchall())


def may_lack_ids(connection: Connection) -> bool:
    """Check whether the posts, or the messages of their time, may have come without ids."""
    sql = f"""
        SELECT EXISTS (FROM posts WHERE id_scope != 'global' OR {_LACKS_ID})
            OR EXISTS (FROM messages WHERE {_NEARBY} AND {_LACKS_ID})
            OR EXISTS (FROM past_texts WHERE {_NEARBY} AND fate != 'replaced')
    """
    return bool(scalar(connection, sql, _span(connection)))


def neighbours(connection: Connection) -> defaultdict[str, set[str]]:
    """Map conversations of `posts` to those, stored or not, that may hold the same messages."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for own, other in _pairs(connection, _span(connection)):
        found[own].add(other)
    return found


def doubled(connection: Connection) -> list[str]:
    """Name the chats of `posts` whose talk the archive already has from two formats."""
    sql = f"""
        WITH stored AS MATERIALIZED (
            SELECT conversation_id, conversation_name, family, author,
                md5_number_lower(content) AS text, epoch_ms(created_at) // 60000 AS minute,
                (epoch_ms(created_at) % 60000 = 0, regexp_matches(id, '{MADE_UP_ID}')) AS format,
                {_LACKS_ID} AS lacks_id, split_part(conversation_id, '-', 1) || '-' AS app
            FROM messages WHERE {_NEARBY} AND length(content) > 3
            QUALIFY count(*) OVER (PARTITION BY text, minute) BETWEEN 2 AND {2 * _BROADCAST}
        )
        SELECT DISTINCT min(a.conversation_name)
        FROM (FROM stored SEMI JOIN posts USING (family)) a JOIN stored b USING (text, minute)
        WHERE a.format != b.format AND (a.lacks_id OR b.lacks_id)
            AND (a.app = b.app OR '{NAMED_BY_GUESS}' IN (a.app, b.app))
        GROUP BY a.conversation_id, b.conversation_id
        HAVING count(DISTINCT text) > 2
            AND (a.conversation_id = b.conversation_id OR count(DISTINCT a.author) > 1)
        ORDER BY 1
    """
    return column(connection, sql, _span(connection))


def _span(connection: Connection) -> list[datetime]:
    """Return the first and the last time that the posts may have in another zone or date order."""
    sql = """
        SELECT min(least(created_at, swapped_at)) - INTERVAL 1 DAY,
            max(greatest(created_at, swapped_at)) + INTERVAL 1 DAY
        FROM posts
    """
    return list(connection.execute(sql).fetchall()[0])


def _pairs(connection: Connection, span: Sequence[datetime]) -> list[tuple[str, str]]:
    shared = f"""conversation_id, lower(conversation_name) AS name, thread_id, family, key,
        created_at, epoch_ms(created_at) // 60000 AS minute,
        md5_number_lower(if(content ^@ '{ATTACHMENT}', '{ATTACHMENT}]', content)) AS text,
        {_LACKS_ID} AS lacks_id"""
    sql = f"""
        WITH stored AS MATERIALIZED (
            SELECT 0 AS part, {shared} FROM messages WHERE {_NEARBY}
            UNION ALL SELECT 0, conversation_id, '', NULL, family, key, created_at,
                epoch_ms(created_at) // 60000, {_hash_as_number("text_hash")}, {_TOMBSTONE_LACKS_ID}
            FROM {_TOMBSTONES} WHERE {_NEARBY}
        ), incoming AS MATERIALIZED (
            SELECT part, {shared}, length(content) AS size, id_scope = 'moment' AS is_moment,
                if(is_moment, epoch_ms(swapped_at) // 60000, NULL) AS swapped
            FROM posts WHERE kind != 'edit' AND may_move IS NULL
        ), unknown AS MATERIALIZED (
            FROM (FROM incoming WHERE is_moment) ANTI JOIN stored USING (family, key)
            UNION ALL
            FROM (FROM incoming WHERE NOT is_moment) ANTI JOIN stored USING (family, created_at)
        ), known AS MATERIALIZED (
            FROM stored UNION ALL SELECT * EXCLUDE (size, is_moment, swapped) FROM unknown
            WHERE (SELECT min(part) < max(part) FROM unknown)
        ), shared AS MATERIALIZED (
            SELECT unknown.* FROM unknown
            SEMI JOIN known ON unknown.text = known.text AND unknown.part != known.part
            ANTI JOIN (
                SELECT text, minute FROM known GROUP BY ALL
                HAVING count(DISTINCT conversation_id) >= {_BROADCAST}
            ) USING (text, minute)
        )
        -- The same texts in the same minutes, of which another zone keeps the place in a quarter.
        SELECT a.conversation_id, b.conversation_id FROM (
            SELECT *, unnest(range(reading // 1440 - 1, reading // 1440 + 2)) AS day FROM (
                SELECT *, unnest([minute, swapped]) AS reading FROM shared
                -- Any two busy chats have an "ok" in the same minute.
                SEMI JOIN (
                    SELECT part, conversation_id, text FROM incoming GROUP BY ALL
                    HAVING count(*) <= {_RARE}
                ) USING (part, conversation_id, text)
            )
        ) a JOIN known b
            ON a.text = b.text AND a.reading % 15 = b.minute % 15 AND a.day = b.minute // 1440
        WHERE a.part != b.part AND (a.lacks_id OR b.lacks_id)
            AND (a.family != b.family OR a.created_at != b.created_at)
        GROUP BY a.conversation_id, b.conversation_id, a.reading - b.minute
        HAVING min(a.text) < max(a.text) OR bool_or(a.minute = b.minute AND (
            a.size >= {DISTINCTIVE_LENGTH} OR b.name IN (a.name, '')
            OR a.conversation_id ^@ '{NAMED_BY_GUESS}'
            OR b.conversation_id ^@ '{NAMED_BY_GUESS}'
        ))
        -- A routine or photos, of which only one side has the seconds.
        UNION SELECT a.conversation_id, b.conversation_id
        FROM ({_minutes("shared")}) a JOIN ({_minutes("known")}) b USING (text, minute)
        WHERE a.is_round != b.is_round GROUP BY ALL HAVING count(*) > 1
        -- Any texts in the same minute of one conversation, or in the same millisecond.
        UNION SELECT a.conversation_id, b.conversation_id
        FROM ({_slots("unknown")}) a JOIN ({_slots("known")}) b USING (slot)
        WHERE a.part != b.part AND (a.lacks_id OR b.lacks_id) AND a.families != b.families
        -- Messages that an earlier import put in the conversation that it joined.
        UNION SELECT a.conversation_id, b.conversation_id
        FROM incoming a JOIN stored b USING (family)
        WHERE b.conversation_id NOT IN (a.conversation_id, '{UNPLACED}') AND a.lacks_id
        -- Records with ids that were stored by a wall clock, and now come with their zone.
        UNION SELECT a.conversation_id, b.conversation_id
        FROM unknown a JOIN known b USING (family, text)
        WHERE NOT a.is_moment AND a.minute != b.minute AND (a.minute - b.minute) % 15 = 0
    """
    return connection.execute(sql, span).fetchall()


def _minutes(table: str) -> str:
    return f"""
        SELECT DISTINCT conversation_id, text, minute, epoch_ms(created_at) % 60000 = 0 AS is_round
        FROM {table} WHERE lacks_id
    """


def _slots(table: str) -> str:
    return f"""
        SELECT part, conversation_id, slot, bool_or(lacks_id) AS lacks_id,
            bit_xor(DISTINCT family) AS families
        FROM (
            SELECT *, unnest([
                hash(conversation_id, minute),
                if(thread_id NOT NULL, hash(thread_id, minute), NULL),
                if(epoch_ms(created_at) % 1000 != 0, hash(epoch_ms(created_at)), NULL)
            ]) AS slot FROM {table}
        ) WHERE slot NOT NULL GROUP BY ALL
    """


def _hash_as_number(name: str) -> str:
    """Return SQL for what `md5_number_lower` gives: the last eight bytes, the lowest first."""
    digits = " || ".join(f"{name}[{start}:{start + 1}]" for start in range(31, 16, -2))
    return f"('0x' || {digits})::UBIGINT"


def files(connection: Connection, conversations: Collection[str]) -> list[Chat]:
    """Load the posts of these conversations, as one chat for each file that has any."""
    sql = """
        SELECT *, md5(author) AS author_hash, [md5(content)] AS text_hashes,
            epoch_ms(created_at) AS time
        FROM posts WHERE kind != 'edit' AND conversation_id IN (SELECT unnest(?::VARCHAR[]))
        ORDER BY part, conversation_id, time, sequence
    """
    rows = select(connection, sql, [list(conversations)])
    chats = []
    for (_, conversation), group in groupby(rows, itemgetter("part", "conversation_id")):
        own = list(group)
        step = step_of(row["time"] for row in own)
        if re.match(rf"({APPS})-", conversation) and not own[0]["on_wall_clock"]:
            step = min(step, SECOND)  # An app's own times are exact, even where they are round.
        chats.append(Chat(conversation))
        chats[-1].add(Copy(row, row["time"], step) for row in own)
    return chats


def stored(connection: Connection, conversations: Collection[str]) -> dict[str, Chat]:
    """Load these conversations from the archive, with their tombstones, by id.

    Beyond the time of the posts, only the first and the last day of each are loaded.
    """
    wanted = "conversation_id IN (SELECT unnest($3::VARCHAR[]))"
    sql = f"""
        SELECT key, family, id, created_at, day, author, author_id, content, conversation_id,
            conversation_name, thread_id, thread_title, reply_to, edited_at, is_bot, position,
            md5(author) AS author_hash, list_append(past, md5(content)) AS text_hashes,
            epoch_ms(created_at) AS time
        FROM messages
        LEFT JOIN (SELECT key, list(text_hash) AS past FROM past_texts GROUP BY 1) USING (key)
        WHERE {wanted} AND ({_NEARBY} OR (conversation_id, day) IN (
            SELECT (conversation_id, unnest([min(day), max(day)])) FROM conversation_days
            GROUP BY conversation_id
        ))
        UNION ALL BY NAME
        SELECT key, min(family) AS family, min(created_at) AS created_at,
            min(author_hash) AS author_hash, list(text_hash) AS text_hashes,
            max(conversation_id) AS conversation_id, epoch_ms(min(created_at)) AS time,
            bool_or(md5('author ' || author_hash) IN (FROM forgotten)) AS is_author_forgotten
        FROM {_TOMBSTONES} WHERE {_NEARBY} GROUP BY key HAVING max({wanted})
        ORDER BY conversation_id, time, position, key
    """
    chats = {one: Chat(one) for one in {*conversations, UNPLACED}}
    rows = select(connection, sql, [*_span(connection), list(chats)])
    for conversation, group in groupby(rows, itemgetter("conversation_id")):
        chats[conversation].add(_with_steps(list(group)))
    sql = f"""
        SELECT conversation_id FROM unnest(?::VARCHAR[]) t(conversation_id)
        WHERE {CONVERSATION_HASH} IN (FROM forgotten)
            OR conversation_id IN (SELECT '{UNKNOWN}' || hash FROM forgotten)
    """
    for conversation in column(connection, sql, [list(chats)]):
        chats[conversation].is_forgotten = True
    return chats


def _with_steps(rows: Sequence[Row]) -> list[Copy]:
    """Tell each time's step by itself, as a conversation may be from several formats."""
    times = [row["time"] for row in rows]
    copies = []
    for index, (row, time) in enumerate(zip(rows, times, strict=True)):
        # One without seconds takes the time of the one before it, to stay behind that.
        is_borrowed = index > 0 and times[index - 1] == time and row["family"] != row["key"]
        step = MINUTE if is_borrowed else step_of([time])
        if re.match(rf"({APPS})-", row["id"] or ""):
            step = min(step, SECOND)
        beside = [*times[max(index - 1, 0) : index], *times[index + 1 : index + 2]]
        by_chance = step == MINUTE and not is_borrowed and all(one % MINUTE for one in beside)
        copies.append(Copy(row, time, step, is_round_by_chance=by_chance and bool(beside)))
    return copies
