"""Parsers for files, JSON, HTML, tables and times, which all formats share."""
