"""The forms of Settings that only the owner may send, one module for each of its cards."""
