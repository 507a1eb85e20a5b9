"""Decide: a dialogue that asks for the user's own approach, then sets it beside the archive."""
