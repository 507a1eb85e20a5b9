"""Reads WhatsApp's exported chats."""
