"""Chooses what a quoted digest shows: which messages, which of their words, and beside what."""
