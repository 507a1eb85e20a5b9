"""For each asset and day: read the context, compute, write."""
