"""Raise this when the same messages would get another summary, so that the ledger redoes them."""

VERSION = 11
