-- Up to format 26, the files of the Teams browser extension were read as generic records, and
-- names in Teams were missed. This turns on store/merge/repairs.py where either may have happened.
INSERT INTO facts SELECT 'needs_repairs', 'true'
WHERE NOT EXISTS (FROM facts WHERE name = 'needs_repairs') AND (
    EXISTS (FROM messages WHERE conversation_id = 'chat' OR conversation_id ^@ 'teams-')
    OR EXISTS (FROM past_texts)
);
