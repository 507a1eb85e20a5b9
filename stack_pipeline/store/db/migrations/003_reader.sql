-- What the reader did. Like the archive, these are inputs.

-- Corrections name messages, not stacks, so that they outlive any regrouping.
CREATE TABLE corrections (
    id INTEGER NOT NULL,
    created_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL,      -- rename, mute, merge or move
    keys BIGINT[] NOT NULL,     -- a stack's first message, or the messages of a moved unit
    target BIGINT,              -- the first message of the stack to merge or move into
    title VARCHAR
);

-- The corrections as they apply to the present grouping. Derived from the above.
CREATE TABLE stack_labels (
    stack_id VARCHAR NOT NULL,
    title VARCHAR,
    muted BOOLEAN NOT NULL,
    merged_into VARCHAR
);

CREATE TABLE read_marks (reader VARCHAR PRIMARY KEY, read_until TIMESTAMP NOT NULL);
