"""Repairs what formats 6 and 14 stored wrongly, where a migration cannot.

The archive lacks what these repairs need, or holds only hashes of it, so they wait for an import of
the same messages. They run only in a workspace that migration 021 has marked. Each reads the
table `posts`, and comes before the merge.
"""

from stack_pipeline.core.ids import message_key
from stack_pipeline.store.archive import days
from stack_pipeline.store.archive.identity import CONVERSATION_HASH, IS_FORGOTTEN
from stack_pipeline.store.db.database import Connection, column, insert, scalar

_SLACK_NOTICE = r"<@\w+(\|[^>]*)?> (has joined|has left|set the|renamed the|archived the) .*"
# The merge deletes them, as if their source had.
_DELETE_MESSAGES = """
    INSERT INTO posts BY NAME
    SELECT (SELECT max(sequence) FROM posts) + row_number() OVER () AS sequence, 0 AS part,
        'deletion' AS kind, 'local' AS id_scope, family, key, id, created_at, day, author,
        '' AS content, conversation_id, conversation_name
    FROM messages
"""


def are_needed(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT value FROM facts WHERE name = 'needs_repairs'"))


def match_generic_records(connection: Connection) -> None:
    """Match posts to their copies from when their format was read as generic records."""
    _match_slack_and_messenger(connection)
    if _find_teams_copies(connection):
        _carry_over_forgetting(connection)
        _move_teams_copies(connection)


def _match_slack_and_messenger(connection: Connection) -> None:
    """Format 6 took slackdump's dumps and Messenger's encrypted chats for generic records.

    Their times are exact enough to identify them. `rereading` then corrects the stored messages.
    """
    connection.execute(
        f"""
        UPDATE posts p SET former_author = m.author, former_content = m.content,
            former_conversation = m.conversation_id
        FROM messages m WHERE m.created_at = p.created_at AND (
            p.conversation_id = 'slack-' || m.conversation_id
            OR p.conversation_id ^@ 'messenger-' AND m.conversation_id = 'chat'
                AND m.author = p.author
        );

        UPDATE past_texts t
        SET family = p.family, author_hash = md5(p.author), text_hash = md5(p.content)
        FROM posts p
        WHERE t.created_at = p.created_at AND t.fate != 'replaced'
            AND regexp_matches(p.conversation_id, '^(slack|messenger)-')
            AND t.family NOT IN (SELECT family FROM posts)
            AND p.family NOT IN (SELECT family FROM messages UNION SELECT family FROM past_texts)
            AND (t.author_hash IN (md5(p.author), md5(split_part(p.author_id, '-', 2)))
                OR t.text_hash = md5(p.content));

        -- Slack's notices were stored too. The reader gives no post for them.
        {_DELETE_MESSAGES}
        WHERE 'slack-' || conversation_id IN (SELECT conversation_id FROM posts)
            AND regexp_full_match(content, '{_SLACK_NOTICE}', 's');
        """
    )


def _find_teams_copies(connection: Connection) -> bool:
    """Format 14 put the files of the Teams browser extension into `chat`, under Teams' own ids.

    This fills `teams_copies` with the posts that are there, or were. It returns whether any are.
    """
    sql = """
        SELECT sequence, id[length(conversation_id) + 2:] FROM posts
        WHERE conversation_id ^@ 'teams-' AND created_at IN (
            SELECT created_at FROM messages WHERE conversation_id = 'chat'
            UNION SELECT created_at FROM past_texts
        )
    """
    if not (found := connection.execute(sql).fetchall()):
        return False
    connection.execute("CREATE TEMP TABLE in_chat (sequence BIGINT, old_family BIGINT)")
    rows = [{"sequence": n, "old_family": message_key("chat", own_id)} for n, own_id in found]
    insert(connection, "in_chat", rows)
    connection.execute(
        """
        CREATE TEMP TABLE teams_copies AS
        WITH known AS (
            SELECT family, key, created_at FROM messages
            UNION SELECT family, key, created_at FROM past_texts
        )
        SELECT DISTINCT ON (old.key) old.key AS old_key, p.*,
            p.family IN (SELECT family FROM known) AS is_doubled  -- as Graph gave it too
        FROM posts p JOIN in_chat USING (sequence)
        JOIN known old ON old.family = old_family AND old.created_at = p.created_at
        ORDER BY sequence
        """
    )
    return bool(scalar(connection, "SELECT count(*) FROM teams_copies"))


def _carry_over_forgetting(connection: Connection) -> None:
    """Skip in Teams the people and conversations that were forgotten as generic records."""
    connection.execute(
        f"""
        INSERT INTO forgotten
        WITH gone AS (
            FROM teams_copies WHERE NOT is_doubled
                AND old_key IN (SELECT key FROM past_texts WHERE fate = 'forgotten')
        )
        SELECT {CONVERSATION_HASH} FROM gone WHERE md5('conversation chat') IN (FROM forgotten)
        UNION SELECT md5('who teams:' || lower(author)) FROM gone
        WHERE md5('who records:' || lower(author)) IN (FROM forgotten)
        EXCEPT FROM forgotten;

        -- It is too late for this import to skip their newer posts, other than one by one.
        INSERT INTO past_texts BY NAME
        SELECT DISTINCT family, key, created_at, md5(author) AS author_hash, 'forgotten' AS fate
        FROM posts WHERE {IS_FORGOTTEN} AND family NOT IN (
            SELECT family FROM teams_copies UNION SELECT family FROM messages
            UNION SELECT family FROM past_texts
        );
        """
    )


def _move_teams_copies(connection: Connection) -> None:
    """Move them out of `chat` under their keys. The merge then fills in their text and replies."""
    connection.execute(
        f"""
        -- Notices were stored too. Those of Teams have the time in milliseconds for an id.
        {_DELETE_MESSAGES}
        WHERE key IN (SELECT old_key FROM teams_copies WHERE is_doubled)
            OR conversation_id = 'chat' AND author = '[system]' AND (
                regexp_full_match(id, '\\d{{13}}') OR day IN (SELECT day FROM teams_copies)
            );

        UPDATE past_texts t SET family = p.family
        FROM teams_copies p WHERE t.key = old_key AND NOT is_doubled;

        UPDATE messages m SET
            family = p.family, id = p.id, author = p.author, thread_id = NULL, reply_to = NULL,
            conversation_id = p.conversation_id, conversation_name = p.conversation_name,
            -- The CSV has an apostrophe before what a spreadsheet would take for a formula.
            content = if(m.content = chr(39) || p.content, p.content, m.content)
        FROM teams_copies p WHERE m.key = old_key AND NOT is_doubled;
        """
    )
    sql = "SELECT DISTINCT m.day FROM messages m JOIN teams_copies ON m.key = old_key"
    days.refresh(connection, column(connection, sql))


def mark_inferred_deletions(connection: Connection, is_live: bool) -> None:
    """Format 14 did not note which deletions a sync had inferred, nor the app of a past text.

    Discord and Zulip never state a deletion, and what a service still has was not deleted.
    """
    connection.execute(
        f"""
        UPDATE past_texts SET is_inferred = true
        WHERE is_inferred IS NULL AND fate = 'deleted' AND family IN (
            SELECT family FROM posts WHERE kind = 'message'
                AND ({is_live} OR may_move OR id_scope = 'global' AND id ^@ 'discord-')
        )
        """
    )


def identify_edit_senders(connection: Connection) -> None:
    """Format 14 set a Matrix edit aside with its sender's name, but not the sender's id."""
    connection.execute(
        """
        UPDATE posts edit SET author_id = coalesce((
            SELECT any_value(author_id) FROM posts
            WHERE kind = 'message' AND key = edit.key AND author = edit.author
        ), 'matrix-' || author)
        WHERE kind = 'edit' AND part = 0 AND author_id IS NULL
        """
    )


def find_forged_edits(connection: Connection) -> set[int]:
    """Return the keys of Matrix messages to which format 14 applied another sender's edit."""
    sql = """
        SELECT key FROM messages m JOIN posts p USING (key, content, edited_at)
        WHERE p.kind = 'edit' AND m.edit_key IS NULL AND m.conversation_id ^@ 'matrix-'
            AND p.author_id != coalesce(m.author_id, (
                SELECT any_value(author_id) FROM posts WHERE kind = 'message' AND key = m.key
            ))
    """
    return set(column(connection, sql))
