"""Pretrained models: vectors for text, the encoder, and language models."""
