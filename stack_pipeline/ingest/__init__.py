"""Brings chat into the archive."""
