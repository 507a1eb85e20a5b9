"""Reads the exports of DiscordChatExporter."""
