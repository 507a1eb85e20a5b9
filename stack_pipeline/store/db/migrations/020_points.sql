-- The points of each row of `summaries`: all that the stack had at the end of that day.
CREATE TABLE points (
    day DATE NOT NULL,
    stack_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,  -- orders the points of one summary, and may have gaps
    kind VARCHAR NOT NULL,
    text VARCHAR NOT NULL,
    key BIGINT NOT NULL,        -- the message that it quotes
    other_keys BIGINT[],        -- the other messages that it cites; null if there are none
    author VARCHAR NOT NULL,
    owner VARCHAR,
    status VARCHAR NOT NULL,
    closed_by BIGINT,
    weight DOUBLE NOT NULL,
    closes VARCHAR,             -- the kind of point that it may close in another stack
    -- These match a point with those of other stacks. They are set only on the day that it was
    -- made, and only if it can close a point or be closed.
    subject VARCHAR[],          -- the stems of its distinctive words
    line VARCHAR,               -- its text as a stack's one-line summary
    made_at TIMESTAMP,
    conversation_id VARCHAR
);

-- Format 6 stored no weight, and noted only in the second list which decisions reverse another.
INSERT INTO points
WITH listed AS (
    SELECT day, stack_id, generate_subscripts(list, 1) - 1 AS position,
        unnest(list, recursive := true)
    FROM (
        SELECT day, stack_id, from_json(points, '[{
            "kind": "VARCHAR", "text": "VARCHAR", "keys": ["BIGINT"], "author": "VARCHAR",
            "owner": "VARCHAR", "status": "VARCHAR", "closed_by": "BIGINT", "weight": "DOUBLE",
            "closes": "VARCHAR"
        }]') AS list FROM summaries
    )
), matchable AS (
    SELECT day, stack_id, generate_subscripts(list, 1) AS position, unnest(list, recursive := true)
    FROM (
        SELECT day, stack_id, from_json(loose_ends, '[{
            "key": "BIGINT", "kind": "VARCHAR", "closes": "VARCHAR", "subject": ["VARCHAR"],
            "line": "VARCHAR", "made_at": "DOUBLE", "conversation_id": "VARCHAR"
        }]') AS list FROM summaries
    )
)
SELECT day, stack_id, p.position, kind, text, key, nullif(keys[2:], []), coalesce(author, ''), owner,
    status, closed_by, coalesce(weight, 0), coalesce(p.closes, m.closes),
    subject, line, make_timestamp((made_at * 1e6)::BIGINT), conversation_id
-- One message can give several points of a kind, so `nth` pairs the two lists in their order.
FROM (
    SELECT *, keys[1] AS key, row_number() OVER (
        PARTITION BY day, stack_id, keys[1], kind
        ORDER BY closes IS NULL AND status != 'current', position
    ) AS nth FROM listed
) p LEFT JOIN (
    SELECT *, row_number() OVER (PARTITION BY day, stack_id, key, kind ORDER BY position) AS nth
    FROM matchable
) m USING (day, stack_id, key, kind, nth)
ORDER BY day, stack_id, p.position;

DROP VIEW assets.summaries;
ALTER TABLE summaries DROP COLUMN points;
ALTER TABLE summaries DROP COLUMN loose_ends;

CREATE VIEW assets.points AS
SELECT day, stack_id, position, kind, text, list_prepend(key, coalesce(other_keys, [])) AS keys,
    author, owner, status, closed_by, weight, closes
FROM main.points ORDER BY day, stack_id, position;

CREATE VIEW assets.summaries AS
SELECT day, stack_id, coalesce(l.title, s.title) AS title, summary, news, keywords,
    coalesce(p.points, '[]') AS points,
    importance, started_at, ended_at, message_count, participants, conversations
FROM main.summaries s LEFT JOIN main.stack_labels l USING (stack_id) LEFT JOIN (
    SELECT day, stack_id, to_json(list(
        struct_pack(kind, text, keys, author, owner, status, closed_by, weight, closes)
        ORDER BY position
    ))::VARCHAR AS points
    FROM assets.points GROUP BY day, stack_id
) p USING (day, stack_id) ORDER BY started_at, stack_id;
