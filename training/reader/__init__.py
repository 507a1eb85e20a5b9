"""Fits the reader, which says whether a message answers a question, to chat."""
