"""Repairs what formats 6 and 14 stored wrongly, where a migration cannot.

The archive lacks what these repairs need, or holds only hashes of it, so they wait for an import of
the same messages. They run only in a workspace that migration 021 has marked. Each reads the
table `posts`, and comes before the merge.
"""

from stack_pipeline.store.db.database import Connection, column, scalar

_SLACK_NOTICE = r"<@\w+(\|[^>]*)?> (has joined|has left|set the|renamed the|archived the) .*"


def are_needed(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT value FROM facts WHERE name = 'needs_repairs'"))


def match_generic_records(connection: Connection) -> None:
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
        INSERT INTO posts BY NAME
        SELECT (SELECT max(sequence) FROM posts) + row_number() OVER () AS sequence, 0 AS part,
            'deletion' AS kind, 'local' AS id_scope, family, key, id, created_at, day, author,
            '' AS content, conversation_id, conversation_name
        FROM messages
        WHERE 'slack-' || conversation_id IN (SELECT conversation_id FROM posts)
            AND regexp_full_match(content, '{_SLACK_NOTICE}', 's');
        """
    )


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
