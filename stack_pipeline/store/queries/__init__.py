"""The queries that read the results."""
