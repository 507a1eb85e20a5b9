-- The encoder now also finds headlines. The next run encodes what it needs again.
DELETE FROM encodings;
ALTER TABLE encodings ADD COLUMN headlines VARCHAR DEFAULT '';
ALTER TABLE encodings ADD COLUMN headline_scores BLOB DEFAULT '';
