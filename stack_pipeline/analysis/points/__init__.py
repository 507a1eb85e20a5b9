"""Titles and cited points: records in, records out."""
