"""The commands that look after a workspace: its settings, corrections and copies."""
