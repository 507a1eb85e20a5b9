"""What readers ask of the results."""
