"""One module for each API. Only they touch an SDK, and they are slow to import."""
