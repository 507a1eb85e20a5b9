-- Format 6 stored a moved Zulip message once in each channel. The copy that was edited last stays,
-- or else a private one, or else the later one. The next import moves it if that is the wrong place.
CREATE TEMP TABLE copies AS
SELECT key, day, conversation_id FROM messages WHERE conversation_id ^@ 'zulip-' AND id ^@ 'zulip-'
QUALIFY row_number() OVER (
    PARTITION BY split_part(id, '-', -1), date_trunc('second', created_at), author
    ORDER BY edited_at DESC NULLS LAST,
        md5(conversation_id) IN (SELECT hash FROM places WHERE is_private) DESC, arrival DESC
) > 1;
DELETE FROM messages WHERE key IN (SELECT key FROM copies);
-- Any other digest makes the next run analyse the day again.
UPDATE conversation_days d SET message_count = message_count - lost, digest = md5(digest)
FROM (SELECT day, conversation_id, count(*) AS lost FROM copies GROUP BY ALL) c
WHERE d.day = c.day AND d.conversation_id = c.conversation_id;
DELETE FROM conversation_days WHERE message_count = 0;
DROP TABLE copies;

-- The other faults of formats 6 and 14 show only beside the export. This turns on
-- store/merge/repairs.py, which never runs in a workspace that was created later.
INSERT INTO facts SELECT 'needs_repairs', 'true'
WHERE EXISTS (FROM messages) OR EXISTS (FROM past_texts) OR EXISTS (FROM set_aside);
