-- What the encoder made of each text, so that no text is encoded twice. Any row may be deleted.
CREATE TABLE encodings (
    text_hash VARCHAR NOT NULL,  -- MD5 of a message's content or a thread's title, as it is read
    model VARCHAR NOT NULL,      -- a hash of the weights and settings that made it
    sentence_vector BLOB NOT NULL,
    point_vector BLOB NOT NULL,
    quotation_scores BLOB NOT NULL,
    title_words VARCHAR NOT NULL,
    title_scores BLOB NOT NULL
);

-- These have another layout now. The next run makes them again.
UPDATE stack_states SET profile = '';
