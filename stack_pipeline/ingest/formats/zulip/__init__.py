"""Zulip's exports and archives."""
