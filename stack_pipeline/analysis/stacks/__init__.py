"""Follows topics across days and conversations."""
