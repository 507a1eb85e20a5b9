"""Trains the encoder: a deep teacher on labelled messages, then a shallow student on any text."""
