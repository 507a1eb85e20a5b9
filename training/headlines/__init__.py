"""Fits the encoder's head for titles."""
