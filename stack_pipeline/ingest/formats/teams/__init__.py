"""Reads Microsoft Teams: what Graph gives, and the files of a browser extension."""
