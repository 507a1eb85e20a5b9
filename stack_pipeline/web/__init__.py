"""The reading app and its HTTP API."""
