"""Cuts a conversation into exchanges: by fixed rules, then by reply links."""
