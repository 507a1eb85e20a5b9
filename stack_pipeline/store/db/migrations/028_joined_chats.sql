-- The conversations that have joined another, so that their later exports go there too.
-- Both are hashes, as in `forgotten`.
CREATE TABLE joined_chats (source VARCHAR NOT NULL, target VARCHAR NOT NULL);
