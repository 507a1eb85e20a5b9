-- The outbox: a row for each digest and recipient. It holds no chat text.
CREATE TABLE deliveries (
    recipient VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    after_arrival BIGINT NOT NULL,
    through_arrival BIGINT NOT NULL,
    since DATE,
    began_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    posts INTEGER NOT NULL DEFAULT 0,  -- none for a quiet period
    sent VARCHAR[] NOT NULL DEFAULT [],
    error VARCHAR
);

-- Conversations and threads. An id can be a name, so only its hash may outlive `forget`.
CREATE TABLE private_places (hash VARCHAR NOT NULL);

-- The written digests said what had been posted. services/delivery/upgrading.py carries that over.
INSERT INTO facts SELECT 'arrivals_before_outbox', value FROM facts
WHERE name = 'arrivals' AND value != '0';
