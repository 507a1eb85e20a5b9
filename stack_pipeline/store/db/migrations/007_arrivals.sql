-- Unread goes by arrival, and the archive keeps what the source says of a message's standing.

ALTER TABLE messages ADD COLUMN arrival BIGINT;  -- counts up, and is never given twice
-- Only a digest reads these two, so they are no part of a day's hash.
ALTER TABLE messages ADD COLUMN reactions INTEGER DEFAULT 0;
ALTER TABLE messages ADD COLUMN is_resolved BOOLEAN DEFAULT false;
-- Of a message that waits for its time to come. The record is then the whole post.
ALTER TABLE set_aside ADD COLUMN created_at TIMESTAMP;

-- The old mark was a time. What it covered gets the first numbers.
CREATE TEMP TABLE numbered AS
WITH mark AS (
    SELECT read_until, epoch(read_until) > epoch(now()) + 2 * 86400 AS is_ahead,
        (SELECT max(rowid) FROM messages WHERE created_at = read_until) AS its_row
    FROM read_marks WHERE reader = ''
), judged AS (
    SELECT key, created_at, conversation_id, position, coalesce(
        -- A mark in the future hid all that was imported after the message that put it there.
        if(is_ahead, messages.rowid <= its_row, created_at <= read_until)
        -- No digest has shown what was added to analysed days since the last run.
        AND (key IN (SELECT key FROM placements) OR day > (SELECT max(day) FROM placements)
            OR NOT EXISTS (FROM placements)),
        false
    ) AS is_read
    FROM messages LEFT JOIN mark ON true
)
SELECT key, is_read,
    row_number() OVER (ORDER BY is_read DESC, created_at, conversation_id, position, key) AS arrival
FROM judged;

UPDATE messages SET arrival = numbered.arrival FROM numbered WHERE messages.key = numbered.key;
INSERT INTO facts SELECT 'arrivals', count(*) FROM numbered;

DROP TABLE read_marks;
CREATE TABLE read_marks (reader VARCHAR PRIMARY KEY, arrival BIGINT NOT NULL);
INSERT INTO read_marks SELECT '', max(arrival) FROM numbered WHERE is_read HAVING count(*) > 0;
DROP TABLE numbered;

-- A correction's number is never given twice, and one that has lost its stack stays on the list.
INSERT INTO facts SELECT 'corrections', coalesce(max(id), 0) FROM corrections;
ALTER TABLE corrections ADD COLUMN has_lapsed BOOLEAN DEFAULT false;
