"""A grouper finds the units, the stacks and the episodes."""
