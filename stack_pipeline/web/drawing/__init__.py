"""Lays out what the templates show: chat as HTML, charts, strands and pages of a list."""
