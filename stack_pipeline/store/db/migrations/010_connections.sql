-- Live connections, by the names that the settings give them.

-- Written in the transaction of the messages that they stand for. They hold ids and times only.
CREATE TABLE cursors (
    name VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,  -- a hash of the server and the starting date
    place VARCHAR NOT NULL,   -- a channel or a thread
    position VARCHAR NOT NULL -- JSON, which only the connector reads
);

CREATE TABLE syncs (
    name VARCHAR PRIMARY KEY,
    tried_at TIMESTAMP NOT NULL,
    synced_at TIMESTAMP,      -- when the last sync that read everything began
    error VARCHAR
);
