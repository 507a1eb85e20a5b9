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
    position BIGINT NOT NULL, -- orders messages that have the same time
    family BIGINT             -- shared by messages that an id alone does not tell apart
);

-- Hashes of texts that were edited away, deleted or forgotten, so that no import restores them.
CREATE TABLE past_texts (
    family BIGINT NOT NULL,
    key BIGINT NOT NULL,
    created_at TIMESTAMP NOT NULL,
    author_hash VARCHAR NOT NULL,
    text_hash VARCHAR,        -- null where only the deletion was ever seen
    fate VARCHAR NOT NULL,    -- replaced, deleted or forgotten
    conversation_id VARCHAR   -- only where it is itself a hash, of a file's name
);

-- Hashes of the people, conversations and set-aside records that imports skip.
CREATE TABLE forgotten (hash VARCHAR NOT NULL);

-- The messages that replies name as their thread's root, whether or not they have arrived.
CREATE TABLE thread_roots (key BIGINT NOT NULL);

CREATE TABLE set_aside (
    hash VARCHAR NOT NULL,
    source VARCHAR NOT NULL,
    place VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    record VARCHAR NOT NULL,
    author VARCHAR NOT NULL,
    conversation_id VARCHAR NOT NULL,
    -- Of an edit that waits for its message. The record is then the new text.
    key BIGINT,
    edited_at TIMESTAMP
);

-- Kept in step with `messages`, so that planning a run never scans them.
CREATE TABLE conversation_days (
    day DATE NOT NULL,
    conversation_id VARCHAR NOT NULL,
    message_count INTEGER NOT NULL,
    digest VARCHAR NOT NULL
);

CREATE TABLE facts (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);
