-- Derived rows. Each carries its day, so that a day can be replaced by itself.

CREATE TABLE ledger (
    stage VARCHAR NOT NULL,
    day DATE NOT NULL,
    input VARCHAR NOT NULL,     -- a hash of the messages of this day and all before it
    settings VARCHAR NOT NULL,  -- a hash of the settings and models that matter to the stage
    fallbacks INTEGER NOT NULL,
    metadata VARCHAR NOT NULL,
    reported BOOLEAN NOT NULL   -- whether Dagster's event log knows of it
);

CREATE TABLE runs (
    id VARCHAR NOT NULL,        -- also Dagster's id for it
    mode VARCHAR NOT NULL,
    status VARCHAR NOT NULL,
    engine VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    finished_at TIMESTAMP,
    first_day DATE,
    last_day DATE,
    days INTEGER NOT NULL,
    new_messages INTEGER NOT NULL,
    context_messages INTEGER NOT NULL,
    progress DOUBLE NOT NULL,
    stacks INTEGER NOT NULL,
    input_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cost_usd DOUBLE NOT NULL,
    max_cost_usd DOUBLE,
    fallbacks INTEGER NOT NULL,
    fallback_cause VARCHAR,
    error VARCHAR
);

CREATE TABLE raw_messages (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    parent BIGINT,              -- from the source's own thread or reply
    reason VARCHAR
);

CREATE TABLE atomic_units (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    unit_id VARCHAR NOT NULL,
    opening BIGINT NOT NULL,    -- the unit's first message
    rule VARCHAR NOT NULL
);

CREATE TABLE validated_units (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    unit_id VARCHAR NOT NULL,
    parent BIGINT,
    reason VARCHAR NOT NULL,
    confidence DOUBLE NOT NULL,
    runner_up BIGINT,
    runner_up_chance DOUBLE NOT NULL
);

CREATE TABLE verdicts (
    day DATE NOT NULL,
    atomic_unit_id VARCHAR NOT NULL,
    verdict VARCHAR NOT NULL,   -- kept, split or merged
    reason VARCHAR NOT NULL
);

-- The engine's choice of stack for each message, before the user's corrections.
CREATE TABLE stacks (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    unit_id VARCHAR NOT NULL,
    stack_id VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE TABLE stack_states (
    day DATE NOT NULL,
    id VARCHAR NOT NULL,
    conversation_id VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP NOT NULL,
    message_count INTEGER NOT NULL,
    participants VARCHAR[] NOT NULL,
    sample BIGINT[] NOT NULL,
    profile BLOB NOT NULL
);

-- What readers see: `stacks` after corrections, written together with `summaries`.
CREATE TABLE placements (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    unit_id VARCHAR NOT NULL,
    stack_id VARCHAR NOT NULL,
    found_stack_id VARCHAR NOT NULL,  -- the engine's choice, which `reason` explains
    reason VARCHAR NOT NULL
);

CREATE TABLE summaries (
    day DATE NOT NULL,
    stack_id VARCHAR NOT NULL,
    -- The running account at the end of the day.
    title VARCHAR NOT NULL,
    summary VARCHAR NOT NULL,
    keywords VARCHAR[] NOT NULL,
    points VARCHAR NOT NULL,
    notes VARCHAR NOT NULL,
    -- That day's part alone.
    news VARCHAR NOT NULL,
    importance DOUBLE NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP NOT NULL,
    message_count INTEGER NOT NULL,
    bot_count INTEGER NOT NULL,
    participants VARCHAR[] NOT NULL,  -- the most recent first
    conversations VARCHAR[] NOT NULL  -- names
);

CREATE TABLE episodes (
    day DATE NOT NULL,
    key BIGINT NOT NULL,
    episode_id VARCHAR NOT NULL
);

CREATE TABLE episode_days (
    day DATE NOT NULL,
    episode_id VARCHAR NOT NULL,
    conversation_id VARCHAR NOT NULL,
    conversation_name VARCHAR NOT NULL,
    started_at TIMESTAMP NOT NULL,
    ended_at TIMESTAMP NOT NULL,
    message_count INTEGER NOT NULL,
    participants VARCHAR[] NOT NULL,
    title VARCHAR NOT NULL,
    summary VARCHAR NOT NULL,
    tags VARCHAR[] NOT NULL,
    importance DOUBLE NOT NULL,
    tone VARCHAR NOT NULL,
    -- The boundary that began it, on its first day only.
    score DOUBLE,
    signals VARCHAR,
    reason VARCHAR
);
