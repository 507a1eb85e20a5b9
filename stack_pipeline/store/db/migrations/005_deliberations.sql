-- The dialogues of `stacks decide`. They are the user's own data, and no run changes them.

CREATE TABLE deliberation_turns (
    deliberation_id VARCHAR NOT NULL,
    position INTEGER NOT NULL,   -- counts the turns of the whole workspace
    user_name VARCHAR NOT NULL,
    created_at TIMESTAMP NOT NULL,
    kind VARCHAR NOT NULL,       -- question, approach, condition, summary or closing
    said VARCHAR NOT NULL,
    reply VARCHAR NOT NULL,
    cited BIGINT[] NOT NULL,     -- the messages that the reply numbers, in its order
    sources BIGINT[] NOT NULL,   -- every message that its words may have come from
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE NOT NULL
);
