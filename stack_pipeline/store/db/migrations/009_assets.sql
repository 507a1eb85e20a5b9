-- One readable view for each Dagster asset. Users' own assets and queries may rely on these.

CREATE SCHEMA assets;

CREATE VIEW assets.archive AS
SELECT day, key, id, created_at, author, content, conversation_id, conversation_name, thread_id,
    reply_to, is_bot, url
FROM main.messages ORDER BY created_at, position;

CREATE VIEW assets.corrections AS SELECT id, created_at, kind, keys, target, title FROM main.corrections;

CREATE VIEW assets.raw_messages AS
SELECT m.*, parent, reason FROM assets.archive m JOIN main.raw_messages USING (day, key)
ORDER BY created_at;

CREATE VIEW assets.atomic_units AS
SELECT m.*, unit_id, rule FROM assets.archive m JOIN main.atomic_units USING (day, key)
ORDER BY created_at;

CREATE VIEW assets.validated_units AS
SELECT m.*, unit_id, parent, reason, confidence
FROM assets.archive m JOIN main.validated_units USING (day, key) ORDER BY created_at;

CREATE VIEW assets.stacks AS
SELECT m.*, s.unit_id, coalesce(p.stack_id, s.stack_id) AS stack_id, s.reason
FROM assets.archive m JOIN main.stacks s USING (day, key) LEFT JOIN main.placements p
    ON (p.day, p.key, p.found_stack_id) = (s.day, s.key, s.stack_id)
ORDER BY created_at;

CREATE VIEW assets.summaries AS
SELECT day, stack_id, coalesce(l.title, s.title) AS title, summary, news, keywords, points,
    importance, started_at, ended_at, message_count, participants, conversations
FROM main.summaries s LEFT JOIN main.stack_labels l USING (stack_id) ORDER BY started_at, stack_id;

CREATE VIEW assets.episodes AS FROM main.episode_days ORDER BY started_at, episode_id;

CREATE VIEW assets.search_index AS SELECT DISTINCT day, size FROM main.search_index ORDER BY day;
