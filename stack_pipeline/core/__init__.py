"""The nouns: records, ids, errors and settings."""
