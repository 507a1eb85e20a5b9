"""Digest, search, ask and decide: what readers get from the results."""
