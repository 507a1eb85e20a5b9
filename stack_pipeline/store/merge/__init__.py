"""Merges an import into the archive: finds the new, known, edited, moved and deleted posts."""
