"""Reads Slack's exports."""
