"""Trains the encoder that finds decisions, actions, outcomes, answers and announcements."""
