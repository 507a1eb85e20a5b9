"""Reads Matrix's exports and events."""
