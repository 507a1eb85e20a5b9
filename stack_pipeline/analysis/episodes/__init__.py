"""Finds where a conversation breaks or changes subject."""
