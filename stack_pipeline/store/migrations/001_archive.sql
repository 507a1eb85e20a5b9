-- The archive: what was imported. Analysis never changes it. All times are UTC.

CREATE TABLE messages (
    key BIGINT NOT NULL,
    id VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    author VARCHAR NOT NULL,
    content VARCHAR NOT NULL,
    conversation_id VARCHAR NOT NULL,
    conversation_name VARCHAR NOT NULL,
    thread_id VARCHAR,
    reply_to VARCHAR,
    thread_title VARCHAR,
    edited_at TIMESTAMP,
    url VARCHAR,
    is_bot BOOLEAN NOT NULL,
    day DATE NOT NULL,        -- in the workspace's zone
    position BIGINT NOT NULL  -- orders messages that have the same time
);

-- Kept in step with `messages`, so that planning a run never scans them.
CREATE TABLE conversation_days (
    day DATE NOT NULL,
    conversation_id VARCHAR NOT NULL,
    message_count INTEGER NOT NULL,
    digest VARCHAR NOT NULL
);

CREATE TABLE facts (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);
