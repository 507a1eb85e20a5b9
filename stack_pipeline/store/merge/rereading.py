"""Corrects stored messages when a new import reads the same file better, as in another encoding.

They keep their keys, so corrections and read marks hold. The merge then finds them known.
"""

from collections import Counter
from datetime import date

from stack_pipeline.core.post import CODE_PAGES
from stack_pipeline.store.db.database import Connection, among, column, insert, scalar
from stack_pipeline.store.merge import naming, teams_names
from stack_pipeline.store.merge.pairing import text_hash


def correct_messages(connection: Connection, is_live: bool) -> tuple[set[int], set[date]]:
    """Correct stored messages from `posts`. Return the corrected keys and their days."""
    naming.name_posts(connection)
    teams_names.settle_names(connection)
    day_of = naming.name_messages(connection)
    if not is_live:  # Nobody is there to agree to analysing all of a person's history again.
        day_of |= naming.name_other_messages(connection)
    _complete_links(connection)
    if scalar(connection, "SELECT count(code_page) FROM posts"):
        _find_garbled_copies(connection)
    if scalar(connection, "SELECT count(former_content) FROM posts"):
        day_of |= _replace_misread(connection)
    return set(day_of), set(day_of.values())


def count_as_edited(connection: Connection, outcomes: Counter[str], corrected: set[int]) -> None:
    """Count the corrected messages as edited. The merge counted them as known."""
    sql = f"SELECT count(*) FROM placed WHERE outcome = 'known' AND {among('key', corrected)}"
    number = scalar(connection, sql)
    outcomes.update(known=-number, edited=number)


def _find_garbled_copies(connection: Connection) -> None:
    """Fill in the `former_` columns of posts that the archive holds in a wrong code page."""
    at_these_times = "created_at IN (SELECT created_at FROM posts WHERE code_page NOT NULL)"
    sql = f"""
        SELECT created_at, md5(author), md5(content) FROM messages WHERE {at_these_times}
        UNION SELECT created_at, author_hash, text_hash FROM past_texts WHERE {at_these_times}
    """
    if not (stored := set(connection.execute(sql).fetchall())):
        return
    names = set(column(connection, "SELECT DISTINCT conversation_name FROM messages"))
    sql = """
        SELECT sequence, created_at, code_page, author, content, conversation_name FROM posts
        ANTI JOIN messages USING (family, author, content)
        WHERE code_page NOT NULL AND former_content IS NULL
    """
    times, rows = {time for time, *_ in stored}, []
    for sequence, time, code_page, *texts in connection.execute(sql).fetchall():
        if time not in times or "".join(texts).isascii():
            continue
        raw = [text.encode(code_page, "replace") for text in texts]
        readings = ([one.decode(wrong, "replace") for one in raw] for wrong in CODE_PAGES)
        found = [one for one in readings if (time, *map(text_hash, one[:2])) in stored]
        if found:
            author, content, name = max(found, key=lambda one: one[2] in names)
            rows.append({"sequence": sequence, "author": author, "content": content, "name": name})
    connection.execute(
        "CREATE TEMP TABLE garbled (sequence BIGINT, author VARCHAR, content VARCHAR, name VARCHAR)"
    )
    insert(connection, "garbled", rows)
    connection.execute(
        """
        UPDATE posts
        SET former_author = g.author, former_content = g.content, former_conversation = g.name
        FROM garbled g WHERE posts.sequence = g.sequence
        """
    )


def _replace_misread(connection: Connection) -> dict[int, date]:
    """Replace messages that match a post's `former_` columns. Return their days by key."""
    connection.execute(
        """
        CREATE TEMP TABLE reread AS
        SELECT *, row_number() OVER (
            PARTITION BY created_at, former_author, former_content ORDER BY sequence
        ) AS nth
        FROM posts WHERE former_content IS NOT NULL
        -- Of exports that overlap, the first is enough.
        QUALIFY part = min(part) OVER (PARTITION BY key);

        CREATE TEMP TABLE misread AS
        SELECT m.key AS stored_key, m.day AS stored_day, p.* FROM reread p JOIN messages m
            ON m.created_at = p.created_at AND m.author = p.former_author
            AND m.content IN (p.former_content, p.content)
        WHERE (m.conversation_id = p.conversation_id
                OR p.former_conversation IN (m.conversation_id, m.conversation_name))
            AND (m.family, m.author, m.content) != (p.family, p.author, p.content)
            AND (m.key = p.key OR p.key NOT IN (SELECT key FROM messages))
        QUALIFY nth = dense_rank() OVER (
            PARTITION BY sequence ORDER BY m.content != p.former_content, m.position, m.key
        );

        UPDATE messages m SET
            id = if(m.conversation_id = p.conversation_id, m.id, p.id),
            family = p.family, author = p.author,
            content = if(p.kind = 'deletion', m.content, p.content),
            conversation_id = p.conversation_id, conversation_name = p.conversation_name
        FROM misread p WHERE m.key = p.stored_key;

        -- What was deleted or forgotten under its old reading stays so under the new.
        UPDATE past_texts t
        SET family = p.family, author_hash = md5(p.author), text_hash = md5(p.content)
        FROM reread p
        WHERE t.created_at = p.created_at AND t.author_hash = md5(p.former_author)
            AND t.text_hash IN (md5(p.former_content), md5(p.content)) AND t.fate != 'replaced';
        """
    )
    return dict(connection.execute("SELECT stored_key, stored_day FROM misread").fetchall())


def _complete_links(connection: Connection) -> None:
    """Replace stored links by fuller ones."""
    connection.execute(
        """
        UPDATE messages m SET url = p.url FROM posts p
        WHERE m.key = p.key AND kind = 'message' AND id_scope = 'global'
            AND length(p.url) > length(m.url) AND (p.url ^@ m.url OR m.url ^@ 'https://slack.com/')
        """
    )
