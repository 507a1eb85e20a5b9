"""What an import does to the archive: which posts are new, known, edited, moved or deleted."""
