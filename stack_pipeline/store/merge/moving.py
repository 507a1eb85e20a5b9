"""Finds the stored messages that posts put in another channel or on another date, and moves them.

This comes before the merge, which then meets them as known. A moved message keeps its id and key,
and one that was deleted or forgotten is followed too, so that it does not come back.
"""

from datetime import date

from stack_pipeline.store.db.database import Connection, scalar

_PLACE = ("conversation_id", "conversation_name", "thread_id", "thread_title")


def move_messages(connection: Connection, is_live: bool) -> tuple[set[int], set[date]]:
    """Move messages to where `posts` has them. Return the moved keys and the changed days."""
    connection.execute("CREATE TEMP TABLE moves (key BIGINT, old_day DATE, new_day DATE)")
    if connection.execute("FROM posts WHERE may_move LIMIT 1").fetchall():
        _move_to_other_channels(connection, is_live)
        _update_replies(connection)
    if connection.execute("FROM posts WHERE id_scope = 'moment' LIMIT 1").fetchall():
        _move_to_swapped_dates(connection)
        _avoid_taken_keys(connection)
    moves = connection.execute("SELECT DISTINCT * FROM moves").fetchall()
    return {key for key, *_ in moves}, {day for _, *days in moves for day in days}


def _identity(table: str) -> str:
    """Return SQL for what a move keeps: both ends of the id, and the second."""
    ends = f"split_part({table}.id, '-', 1), split_part({table}.id, '-', -1)"
    return f"({ends}, date_trunc('second', {table}.created_at))"


def _is_same(one: str, other: str) -> str:
    """Return SQL for whether two rows are one message. Its author may have a new name by now."""
    is_theirs = f"({one}.author = {other}.author OR {one}.author_id = {other}.author_id)"
    return f"{_identity(one)} = {_identity(other)} AND {is_theirs}"


def _move_to_other_channels(connection: Connection, is_live: bool) -> None:
    """Apply moves between channels. On a tie, only a sync moves out of a private one."""
    connection.execute(
        f"""
        -- An archive that is kept up to date may hold a message in both places.
        DELETE FROM posts WHERE sequence IN (
            SELECT sequence FROM posts WHERE may_move
            QUALIFY conversation_id != first(conversation_id) OVER (
                PARTITION BY {_identity("posts")}, author
                ORDER BY edited_at DESC NULLS LAST, sequence DESC
            )
        );
        UPDATE posts SET key = own.key, family = own.family, id = own.id FROM (
            SELECT sequence, m.key, m.family, m.id
            FROM posts p JOIN messages m ON {_is_same("p", "m")} WHERE may_move
            QUALIFY row_number() OVER (
                PARTITION BY sequence ORDER BY m.conversation_id = p.conversation_id DESC, m.key
            ) = 1
        ) own WHERE posts.sequence = own.sequence AND posts.family != own.family;
        -- A deleted one has the id of the channel that it was first seen in.
        UPDATE posts SET key = own.key, family = own.family, id = own.id FROM (
            SELECT sequence, past.key, past.family, id_hash,
                home || '-' || split_part(p.id, '-', -1) AS id
            FROM posts p JOIN past_texts past
                ON date_trunc('second', past.created_at) = date_trunc('second', p.created_at), (
                SELECT conversation_id AS home FROM conversation_days
                UNION SELECT conversation_id FROM posts
            )
            WHERE may_move AND fate != 'replaced' AND p.family NOT IN (SELECT family FROM messages)
        ) own WHERE posts.sequence = own.sequence AND md5(own.id) = own.id_hash;
        UPDATE posts SET key = past.key, family = past.family FROM past_texts past
        WHERE may_move AND fate != 'replaced' AND author_hash = md5(author)
            AND (past.is_inferred IS false OR fate = 'forgotten' OR text_hash = md5(content))
            AND date_trunc('second', past.created_at) = date_trunc('second', posts.created_at)
            AND past.family NOT IN (SELECT family FROM posts)
            AND posts.family NOT IN (SELECT family FROM messages)
            AND posts.family NOT IN (SELECT family FROM past_texts);

        INSERT INTO moves
        SELECT m.key, m.day, m.day FROM posts p JOIN messages m USING (family)
        WHERE may_move AND kind = 'message' AND {_is_same("p", "m")}
            AND (p.conversation_id != m.conversation_id OR p.thread_id != m.thread_id)
            AND (
                {is_live} OR coalesce(p.edited_at, 'epoch') > coalesce(m.edited_at, 'epoch')
                OR p.edited_at IS NOT DISTINCT FROM m.edited_at AND (
                    p.conversation_id = m.conversation_id
                    OR md5(m.conversation_id) NOT IN (SELECT hash FROM places WHERE is_private)
                )
            );
        UPDATE messages SET {", ".join(f"{name} = p.{name}" for name in _PLACE)},
            url = coalesce(p.url, messages.url)
        FROM (FROM posts QUALIFY sequence = max(sequence) OVER (PARTITION BY family, created_at)) p
        WHERE messages.key IN (SELECT key FROM moves)
            AND {_is_same("p", "messages")};
        """
    )


def _update_replies(connection: Connection) -> None:
    """Point replies at the id that their parent kept when it moved."""
    connection.execute(
        """
        UPDATE posts SET reply_to = parent.id FROM messages parent
        WHERE may_move AND parent.conversation_id = posts.conversation_id
            AND posts.reply_to != parent.id
            AND posts.reply_to = parent.conversation_id || '-' || split_part(parent.id, '-', -1)
        """
    )


def _move_to_swapped_dates(connection: Connection) -> None:
    """Move messages without ids that were stored under the other date order.

    People do say the same at the same time on 3 April and 4 March. So a stored day moves only if
    the posts have most of it on the other date, and more of it there than where it is.
    """
    connection.execute(
        """
        CREATE TEMP TABLE redated AS
        WITH incoming AS (
            SELECT conversation_id, day, created_at, family, swapped_day, swapped_family,
                md5(content) AS text_hash
            FROM posts WHERE swapped_family IS NOT NULL
        ), known AS (
            SELECT family, md5(content) AS text_hash FROM messages
            WHERE day IN (SELECT day FROM incoming UNION SELECT swapped_day FROM incoming)
            UNION SELECT family, text_hash FROM past_texts
        ), swapped AS (
            SELECT conversation_id, swapped_day AS day, count(*) AS swapped,
                list(text_hash) AS texts
            FROM incoming SEMI JOIN known
                ON known.family = swapped_family AND known.text_hash = incoming.text_hash
            GROUP BY ALL
        ), in_place AS (
            SELECT conversation_id, day, count(*) AS in_place
            FROM incoming SEMI JOIN known USING (family, text_hash) GROUP BY ALL
        ), stored AS (
            SELECT conversation_id, day, count(*) AS stored
            FROM messages SEMI JOIN swapped USING (conversation_id, day) GROUP BY ALL
        ), misread AS (
            SELECT conversation_id, list(day) AS days FROM swapped
            LEFT JOIN in_place USING (conversation_id, day)
            LEFT JOIN stored USING (conversation_id, day)
            WHERE swapped > coalesce(in_place, 0) AND 2 * swapped > coalesce(stored, 0)
            GROUP BY ALL HAVING list_unique(flatten(list(texts))) > 1
        )
        SELECT DISTINCT ON (swapped_family) swapped_family AS old_family, family, created_at, day
        FROM incoming JOIN misread USING (conversation_id) WHERE list_contains(days, swapped_day);

        INSERT INTO moves
        SELECT key, m.day, r.day FROM messages m JOIN redated r ON m.family = old_family;
        -- A file that was too short to move its messages has left them under both dates.
        DELETE FROM messages WHERE key IN (
            SELECT m.key FROM messages m JOIN redated r ON m.family = old_family
            JOIN messages twin ON twin.family = r.family AND twin.content = m.content
            WHERE twin.key NOT IN (SELECT key FROM moves)
        );
        UPDATE messages SET family = r.family, created_at = r.created_at, day = r.day,
            edited_at = if(edited_at = messages.created_at, r.created_at, edited_at)
        FROM redated r WHERE messages.family = old_family;
        UPDATE past_texts SET family = r.family, created_at = r.created_at
        FROM redated r WHERE past_texts.family = old_family;
        """
    )


def _avoid_taken_keys(connection: Connection) -> None:
    """Rename new posts whose id is still in use by a message that moved from their time."""
    rename = """
        UPDATE posts SET id = 'x' || id, key = (md5_number_lower('x' || id) >> 1)::BIGINT
        WHERE sequence IN (
            SELECT sequence FROM posts p JOIN messages m USING (key)
            WHERE id_scope = 'moment' AND p.family != m.family
        )
    """
    while scalar(connection, rename):
        pass  # The new id may have been moved away as well.
