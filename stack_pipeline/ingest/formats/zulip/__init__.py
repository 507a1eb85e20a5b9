"""Reads Zulip's exports and archives."""
