-- What the day left for other stacks to close, and what it may close in them, as JSON; null if
-- nothing. Until a day is summarised again, the starts of a decision's words stand in for stems.
ALTER TABLE summaries RENAME decided TO loose_ends;

UPDATE summaries SET loose_ends = to_json(list_transform(loose_ends::JSON[], lambda one: {
    'key': (one ->> 'key')::BIGINT,
    'kind': 'decision',
    'closes': CASE WHEN (one ->> 'undoes')::BOOLEAN THEN 'decision' END,
    'subject': list_sort(list_distinct(list_transform(
        list_filter(
            regexp_extract_all(lower(one ->> 'text'), '[\pL\d]{4,}'),
            lambda word: word NOT IN ('that', 'this', 'with', 'from', 'have', 'will', 'then',
                'decision', 'decided', 'agreed', 'going', 'instead', 'back', 'next', 'week')
        ),
        lambda word: left(word, 5)
    ))),
    'line': one ->> 'line',
    'made_at': epoch((one ->> 'made_at')::TIMESTAMP),
    'conversation_id': one ->> 'conversation_id'
}))
WHERE loose_ends IS NOT NULL;
