-- The search index: each day's packed arrays, which analysis/search/index.py describes, in pieces.
-- It knows nothing of stacks, so a merge or a move needs no new index.

CREATE TABLE search_index (
    day DATE NOT NULL,
    digest VARCHAR NOT NULL,  -- of the arrays, so that a server knows which of its copies still hold
    size BIGINT NOT NULL,
    piece INTEGER NOT NULL,
    entries BLOB NOT NULL,
    terms BLOB NOT NULL,
    vectors BLOB NOT NULL
);
