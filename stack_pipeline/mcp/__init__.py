"""The door for an assistant."""
