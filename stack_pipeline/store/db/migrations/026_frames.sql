-- Each view of `assets` has a row for each thing that it is named after. docs/frames.md lists them.
-- Every join, group and window names `day`, so that a filter on it reaches each table's scan. Only
-- what may lie on an earlier day is looked up by `key` alone.

CREATE OR REPLACE VIEW assets.archive AS
SELECT day, key, id, created_at, author, content, conversation_id, conversation_name, thread_id,
    reply_to, is_bot, url
FROM main.messages ORDER BY created_at, position, key;

CREATE OR REPLACE VIEW assets.raw_messages AS
SELECT day, key, id, created_at, author, content, conversation_id, conversation_name, thread_id,
    reply_to, is_bot, url, parent, reason
FROM main.messages JOIN main.raw_messages USING (day, key) ORDER BY created_at, position, key;

CREATE OR REPLACE VIEW assets.atomic_units AS
SELECT day, unit_id AS atomic_unit_id,
    row_number() OVER (PARTITION BY day ORDER BY min((created_at, position, key))) - 1
        AS index_in_day,
    any_value(conversation_id) AS conversation_id,
    arg_max(conversation_name, (created_at, position)) AS conversation_name,
    min(created_at) AS started_at, max(created_at) AS ended_at, count(*) AS message_count,
    list_sort(list(DISTINCT author)) AS authors,
    list(key ORDER BY created_at, position, key) AS message_keys,
    list(id ORDER BY created_at, position, key) AS message_ids,
    list(rule ORDER BY created_at, position, key) AS rules,
    string_agg(content, chr(10) ORDER BY created_at, position, key) AS text
FROM main.messages JOIN main.atomic_units USING (day, key)
GROUP BY day, unit_id ORDER BY day, index_in_day;

CREATE OR REPLACE VIEW assets.validated_units AS
SELECT day, v.unit_id,
    row_number() OVER (PARTITION BY day ORDER BY min((created_at, position, key))) - 1
        AS index_in_day,
    any_value(conversation_id) AS conversation_id,
    arg_max(conversation_name, (created_at, position)) AS conversation_name,
    min(created_at) AS started_at, max(created_at) AS ended_at, count(*) AS message_count,
    list_sort(list(DISTINCT author)) AS authors,
    list(key ORDER BY created_at, position, key) AS message_keys,
    list(id ORDER BY created_at, position, key) AS message_ids,
    list(reason ORDER BY created_at, position, key) AS unit_reasons,
    list_sort(list_distinct(list(a.unit_id))) AS atomic_unit_ids,
    string_agg(content, chr(10) ORDER BY created_at, position, key) AS text
FROM main.messages JOIN main.validated_units v USING (day, key)
LEFT JOIN main.atomic_units a USING (day, key)
GROUP BY day, v.unit_id ORDER BY day, index_in_day;

-- Each message's stack after the user's corrections, for the views below. `summaries` publishes
-- that. Until it has, a message follows its unit's move, or else its stack's merge.
CREATE VIEW assets._placements AS
SELECT s.day, s.key, s.unit_id, s.reason,
    coalesce(published.stack_id, moved.stack_id, label.merged_into, s.stack_id) AS stack_id
FROM main.stacks s
LEFT JOIN main.placements published
    ON published.day = s.day AND published.key = s.key
    AND published.unit_id = s.unit_id AND published.found_stack_id = s.stack_id
LEFT JOIN (
    SELECT unit_id, arg_max(stack_id, day) AS stack_id FROM main.placements
    WHERE key IN (SELECT unnest(keys) FROM main.corrections WHERE kind = 'move' AND NOT has_lapsed)
    GROUP BY unit_id
) moved ON moved.unit_id = s.unit_id
LEFT JOIN main.stack_labels label ON label.stack_id = s.stack_id;

CREATE VIEW assets.memberships AS
SELECT m.day, m.key, m.id, a.unit_id AS atomic_unit_id, v.unit_id, s.stack_id, episode_id, rule,
    verdict, j.reason AS verdict_reason, v.parent AS unit_parent, v.reason AS unit_reason,
    v.confidence AS unit_confidence, s.reason AS stack_reason
FROM main.messages m
LEFT JOIN main.atomic_units a USING (day, key)
LEFT JOIN main.validated_units v USING (day, key)
LEFT JOIN assets._placements s USING (day, key)
LEFT JOIN main.episodes USING (day, key)
LEFT JOIN main.verdicts j ON j.day = m.day AND j.atomic_unit_id = a.unit_id
ORDER BY created_at, position, m.key;

CREATE OR REPLACE VIEW assets.stacks AS
WITH numbered AS (
    SELECT day, stack_id, unit_id, key, id, created_at, author, content, conversation_name,
        row_number() OVER (PARTITION BY day ORDER BY created_at, conversation_id, position, key)
            AS nth
    FROM main.messages JOIN assets._placements USING (day, key)
), marked AS (
    -- `list(DISTINCT ...)` cannot be ordered by time, so one message speaks for each value.
    SELECT *, nth = max(nth) OVER (PARTITION BY day, stack_id, author) AS is_authors_last,
        nth = min(nth) OVER (PARTITION BY day, stack_id, conversation_name) AS opens_conversation,
        nth = min(nth) OVER (PARTITION BY day, stack_id, unit_id) AS opens_unit
    FROM numbered
), touched AS (
    SELECT day, stack_id, arg_min(content, nth) AS opening,
        min(created_at) AS started_at, max(created_at) AS ended_at, count(*) AS message_count,
        count(*) FILTER (opens_unit) AS unit_count,
        list(author ORDER BY nth DESC) FILTER (is_authors_last) AS participants,
        list(conversation_name ORDER BY nth) FILTER (opens_conversation) AS conversations,
        list(unit_id ORDER BY nth) FILTER (opens_unit) AS unit_ids,
        list(key ORDER BY nth) AS message_keys, list(id ORDER BY nth) AS message_ids
    FROM marked GROUP BY day, stack_id
)
SELECT day, stack_id,
    coalesce(label.title, s.title, left(trim(regexp_replace(opening, '\s+', ' ', 'g')), 50)) AS title,
    t.* EXCLUDE (day, stack_id, opening), coalesce(muted, false) AS muted,
    s.title NOT NULL AS is_summarised
FROM touched t LEFT JOIN main.summaries s USING (day, stack_id)
LEFT JOIN main.stack_labels label USING (stack_id)
ORDER BY t.started_at, stack_id;

CREATE OR REPLACE VIEW assets.points AS
WITH mentions AS (
    -- The message that closed a point comes first, even if null, and then the one that it quotes.
    SELECT day, stack_id, position, unnest(keys) AS key, generate_subscripts(keys, 1) AS nth
    FROM (SELECT *, list_concat([closed_by, key], other_keys) AS keys FROM main.points)
), cited AS (
    SELECT p.day, stack_id, p.position,
        any_value(id) FILTER (nth = 2) AS id, any_value(m.day) FILTER (nth = 2) AS quoted_day,
        list(key ORDER BY nth) FILTER (nth > 1) AS message_keys,
        list(id ORDER BY nth) FILTER (nth > 1) AS message_ids,
        any_value(id) FILTER (nth = 1) AS closed_by, any_value(key) FILTER (nth = 1) AS closed_by_key
    FROM main.messages m JOIN mentions p USING (key) GROUP BY p.day, stack_id, p.position
)
SELECT day, stack_id, position, kind, possible_kind, text, key, id, quoted_day, message_keys,
    message_ids, author, owner, due, status, cited.closed_by, closed_by_key, weight, closes,
    is_written
FROM main.points JOIN cited USING (day, stack_id, position)
WHERE id NOT NULL ORDER BY day, stack_id, position;

CREATE OR REPLACE VIEW assets.summaries AS
SELECT day, stack_id, coalesce(label.title, s.title) AS title, summary, news, keywords,
    coalesce(p.points, []) AS points, importance, started_at, ended_at, message_count,
    participants, conversations, coalesce(muted, false) AS muted, written_by
FROM main.summaries s LEFT JOIN main.stack_labels label USING (stack_id) LEFT JOIN (
    SELECT day, stack_id, list(
        struct_pack(
            kind, possible_kind, text, quoted_day, message_keys, message_ids, author, owner, due,
            status, closed_by, closed_by_key, weight, closes, is_written
        )
        ORDER BY position
    ) AS points
    FROM assets.points GROUP BY day, stack_id
) p USING (day, stack_id) ORDER BY started_at, stack_id;

CREATE OR REPLACE VIEW assets.episodes AS
SELECT day, episode_id, conversation_id, conversation_name, started_at, ended_at, message_count,
    participants, coalesce(message_keys, []) AS message_keys,
    coalesce(message_ids, []) AS message_ids, title, summary, tags, importance, tone, score,
    coalesce(signals, '{}')::JSON::MAP(VARCHAR, DOUBLE) AS signals, reason
FROM main.episode_days LEFT JOIN (
    SELECT day, episode_id, list(key ORDER BY created_at, position, key) AS message_keys,
        list(id ORDER BY created_at, position, key) AS message_ids
    FROM main.messages JOIN main.episodes USING (day, key) GROUP BY day, episode_id
) USING (day, episode_id) ORDER BY started_at, episode_id;

-- As analysis/search/index.py packs them, a message's entry has 22 bytes and a term 4.
CREATE OR REPLACE VIEW assets.search_index AS
SELECT day, (sum(octet_length(entries)) // 22)::BIGINT AS message_count,
    (sum(octet_length(terms)) // 4)::BIGINT AS term_count,
    sum(octet_length(vectors)) > 0 AS has_vectors, any_value(size) AS size
FROM main.search_index GROUP BY day ORDER BY day;

CREATE OR REPLACE VIEW assets.corrections AS
SELECT c.id AS correction_id, c.created_at, kind, title, stack_id,
    coalesce(message_keys, []) AS message_keys, coalesce(message_ids, []) AS message_ids,
    target AS target_key, m.id AS target_id, has_lapsed
FROM main.corrections c LEFT JOIN (
    SELECT correction_id, list(key ORDER BY nth) AS message_keys,
        list(id ORDER BY nth) AS message_ids, arg_min(stack_id, nth) AS stack_id
    FROM (
        SELECT id AS correction_id, unnest(keys) AS key, generate_subscripts(keys, 1) AS nth
        FROM main.corrections
    ) JOIN main.messages USING (key) LEFT JOIN main.placements USING (day, key)
    GROUP BY correction_id
) named ON named.correction_id = c.id
LEFT JOIN main.messages m ON m.key = c.target
ORDER BY c.id;
