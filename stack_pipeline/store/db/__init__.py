"""The DuckDB file: connections, the schema and its migrations."""
