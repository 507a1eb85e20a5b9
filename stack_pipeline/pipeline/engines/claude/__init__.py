"""The engine in which Claude reviews the local grouping."""
