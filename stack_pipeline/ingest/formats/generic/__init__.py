"""Reads records of any app that use the usual field names."""
