"""The search index and its scoring: records in, records out, no storage."""
