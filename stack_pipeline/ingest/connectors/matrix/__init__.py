"""The Matrix connector: signing in, listing rooms, and reading their events as they arrived."""
