"""The JSON routes, which docs/api.md describes."""
