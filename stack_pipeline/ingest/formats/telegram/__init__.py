"""Reads Telegram Desktop's exports."""
