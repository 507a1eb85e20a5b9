-- A row for each attempt to post a digest or a test. It holds no chat text and no secret.
CREATE TABLE delivery_log (
    recipient VARCHAR NOT NULL,
    number INTEGER NOT NULL,  -- gives the order, as the clock may have been wrong
    tried_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    posts INTEGER NOT NULL DEFAULT 0,
    messages INTEGER NOT NULL DEFAULT 0,
    history INTEGER NOT NULL DEFAULT 0,
    first_day DATE,
    last_day DATE,
    error VARCHAR,
    failures INTEGER NOT NULL DEFAULT 0,
    retry_at TIMESTAMP
);

-- The outbox did not keep how many messages a digest had, or of which days.
INSERT INTO delivery_log BY NAME
SELECT recipient, number, coalesce(finished_at, began_at) AS tried_at, 'digest' AS kind,
    CASE WHEN error NOT NULL THEN 'failed'
        WHEN finished_at IS NULL THEN 'unfinished'
        WHEN posts > 0 THEN 'delivered'
        ELSE 'nothing_new' END AS outcome,
    if(finished_at IS NULL, 0, posts) AS posts, error,
    if(finished_at IS NULL, began_at, NULL) AS retry_at
FROM deliveries
QUALIFY row_number() OVER (PARTITION BY recipient, outcome ORDER BY number DESC) <= 30;

-- A change of time zone must move neither where a first digest starts, nor the day it was made on.
CREATE TEMP TABLE earlier AS
SELECT * EXCLUDE (since, error),
    coalesce((SELECT min(created_at) FROM messages WHERE day >= since), since) AS starts_at
FROM deliveries;
DROP TABLE deliveries;
CREATE TABLE deliveries (
    recipient VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    after_arrival BIGINT NOT NULL,
    through_arrival BIGINT NOT NULL,
    starts_at TIMESTAMP,
    began_at TIMESTAMP NOT NULL,
    made_on DATE,
    finished_at TIMESTAMP,
    posts INTEGER NOT NULL DEFAULT 0,  -- none for a quiet period
    sent VARCHAR[] NOT NULL DEFAULT [],
    writer_was_asked BOOLEAN NOT NULL DEFAULT false
);
INSERT INTO deliveries BY NAME FROM earlier;
DROP TABLE earlier;
