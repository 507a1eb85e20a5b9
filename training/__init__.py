"""Trains the shipped grouping model: `python -m training CORPORA`."""
