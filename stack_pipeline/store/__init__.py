"""All SQL: the schema, the archive, the ledger of days and the queries."""
