"""The small networks behind every learned choice of the grouping, and what they read."""
