"""Stores the user's inputs: messages, corrections and dialogues."""
