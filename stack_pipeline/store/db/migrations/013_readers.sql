-- What readers did. Like the archive, these are inputs. They name messages by arrival number.

-- Each time that a reader marked something as read.
CREATE TABLE markings (
    reader VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    mark_before BIGINT,         -- null if the reader had no mark
    mark_after BIGINT NOT NULL,
    arrivals BIGINT[] NOT NULL  -- those that it marked above that
);

CREATE TABLE stack_choices (
    reader VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    choice VARCHAR NOT NULL,    -- follow or mute
    anchors BIGINT[] NOT NULL   -- the stack's first messages
);

CREATE TABLE ticks (
    arrival BIGINT NOT NULL,    -- of the message that the point quotes
    kind VARCHAR NOT NULL,      -- of the point
    verdict VARCHAR NOT NULL,   -- done or wrong
    reader VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL
);
