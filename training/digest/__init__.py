"""Fits the models that choose what a quoted digest shows."""
