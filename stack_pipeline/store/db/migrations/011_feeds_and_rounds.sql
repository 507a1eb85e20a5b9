-- Of a feed's post: a number that the posts on its subject share. Otherwise 0.
ALTER TABLE validated_units ADD COLUMN feed_subject BIGINT DEFAULT 0;

-- The stack whose next round this one is.
ALTER TABLE stack_states ADD COLUMN follows VARCHAR;
