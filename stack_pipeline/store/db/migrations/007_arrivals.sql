-- Unread goes by arrival, and the archive keeps what the source says of a message's standing.

ALTER TABLE messages ADD COLUMN arrival BIGINT;  -- counts up, and is never given twice
-- Only a digest reads these two, so they are no part of a day's hash.
ALTER TABLE messages ADD COLUMN reactions INTEGER DEFAULT 0;
ALTER TABLE messages ADD COLUMN is_resolved BOOLEAN DEFAULT false;
-- Of a message that waits for its time to come. The record is then the whole message.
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

-- Messages that are dated days ahead leave the archive to wait, as store/archive/postponing.py says.
CREATE TEMP TABLE ahead AS
SELECT DISTINCT day FROM conversation_days WHERE epoch(day) > epoch(now()) + 2 * 86400;
INSERT INTO set_aside BY NAME
SELECT key::VARCHAR AS hash, conversation_name AS source, 'id ' || id AS place,
    'it is dated in the future; an import brings it in once that day has come' AS reason,
    to_json(messages) AS record, author, conversation_id, key, created_at
FROM messages WHERE day IN (FROM ahead) ORDER BY created_at, position;
DELETE FROM messages WHERE day IN (FROM ahead);
DELETE FROM conversation_days WHERE day IN (FROM ahead);
DELETE FROM ledger WHERE day IN (FROM ahead);
DELETE FROM raw_messages WHERE day IN (FROM ahead);
DELETE FROM atomic_units WHERE day IN (FROM ahead);
DELETE FROM validated_units WHERE day IN (FROM ahead);
DELETE FROM verdicts WHERE day IN (FROM ahead);
DELETE FROM stacks WHERE day IN (FROM ahead);
DELETE FROM stack_states WHERE day IN (FROM ahead);
DELETE FROM placements WHERE day IN (FROM ahead);
DELETE FROM summaries WHERE day IN (FROM ahead);
DELETE FROM episodes WHERE day IN (FROM ahead);
DELETE FROM episode_days WHERE day IN (FROM ahead);
DELETE FROM search_index WHERE day IN (FROM ahead);
DROP TABLE ahead;
-- An edit from the future would outrank every real one.
UPDATE messages SET edited_at = created_at WHERE epoch(edited_at) > epoch(now()) + 2 * 86400;

-- A correction's number is never given twice, and one that has lost its stack stays on the list.
INSERT INTO facts SELECT 'corrections', coalesce(max(id), 0) FROM corrections;
ALTER TABLE corrections ADD COLUMN has_lapsed BOOLEAN DEFAULT false;
