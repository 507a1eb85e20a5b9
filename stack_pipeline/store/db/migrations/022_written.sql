-- The language model that wrote the day's part, and the statements that its check removed.
ALTER TABLE summaries ADD COLUMN written_by VARCHAR DEFAULT '';
ALTER TABLE summaries ADD COLUMN removed VARCHAR[];  -- null if there are none
-- A hash of what the model wrote it from. While that is the same, the row is not written again.
ALTER TABLE summaries ADD COLUMN input_hash VARCHAR;

ALTER TABLE points ADD COLUMN closes_id BIGINT;  -- a hash of the point that it closes
ALTER TABLE points ADD COLUMN due DATE;
ALTER TABLE points ADD COLUMN is_written BOOLEAN DEFAULT false;

CREATE OR REPLACE VIEW assets.points AS
SELECT day, stack_id, position, kind, text, list_prepend(key, coalesce(other_keys, [])) AS keys,
    author, owner, status, closed_by, weight, closes, due, is_written
FROM main.points ORDER BY day, stack_id, position;

CREATE OR REPLACE VIEW assets.summaries AS
SELECT day, stack_id, coalesce(l.title, s.title) AS title, summary, news, keywords,
    coalesce(p.points, '[]') AS points,
    importance, started_at, ended_at, message_count, participants, conversations, written_by
FROM main.summaries s LEFT JOIN main.stack_labels l USING (stack_id) LEFT JOIN (
    SELECT day, stack_id, to_json(list(
        struct_pack(kind, text, keys, author, owner, status, closed_by, weight, closes, due)
        ORDER BY position
    ))::VARCHAR AS points
    FROM assets.points GROUP BY day, stack_id
) p USING (day, stack_id) ORDER BY started_at, stack_id;
