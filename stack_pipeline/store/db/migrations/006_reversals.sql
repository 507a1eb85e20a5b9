-- The decisions that the day added to the stack, as JSON; null if none. With it, a reader follows a
-- reversal from one stack to another without reading any account.
ALTER TABLE summaries ADD COLUMN decided VARCHAR;
