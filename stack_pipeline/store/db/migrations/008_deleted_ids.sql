-- Of a message that was deleted at the source, so that `stacks forget` still finds it by its id.
ALTER TABLE past_texts ADD COLUMN id_hash VARCHAR;
