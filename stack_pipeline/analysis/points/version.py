"""Raise this when the same messages would get another account, so that the ledger redoes them."""

VERSION = 11
