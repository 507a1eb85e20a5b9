-- Of a key point: the kind that it is only likely to be.
ALTER TABLE points ADD COLUMN possible_kind VARCHAR;

CREATE OR REPLACE VIEW assets.points AS
SELECT day, stack_id, position, kind, text, list_prepend(key, coalesce(other_keys, [])) AS keys,
    author, owner, status, closed_by, weight, closes, due, is_written, possible_kind
FROM main.points ORDER BY day, stack_id, position;

CREATE OR REPLACE VIEW assets.summaries AS
SELECT day, stack_id, coalesce(l.title, s.title) AS title, summary, news, keywords,
    coalesce(p.points, '[]') AS points,
    importance, started_at, ended_at, message_count, participants, conversations, written_by
FROM main.summaries s LEFT JOIN main.stack_labels l USING (stack_id) LEFT JOIN (
    SELECT day, stack_id, to_json(list(
        struct_pack(
            kind, text, keys, author, owner, status, closed_by, weight, closes, due, possible_kind
        )
        ORDER BY position
    ))::VARCHAR AS points
    FROM assets.points GROUP BY day, stack_id
) p USING (day, stack_id) ORDER BY started_at, stack_id;
