"""Pretrained models: vectors for text, and the encoder."""
