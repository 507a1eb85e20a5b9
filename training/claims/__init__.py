"""Fits when a point's kind is claimed: `python -m training.claims CORPORA`."""
