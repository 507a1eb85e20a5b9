"""The commands that manage a workspace: its settings, corrections, exports and backups."""
