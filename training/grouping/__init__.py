"""Trains the networks that make units, stacks and episodes."""
