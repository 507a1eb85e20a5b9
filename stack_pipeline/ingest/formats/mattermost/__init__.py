"""Reads Mattermost: the bulk export, and the CSV of one channel."""
