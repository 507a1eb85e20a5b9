"""The grouper in which Claude reviews the local grouping."""
