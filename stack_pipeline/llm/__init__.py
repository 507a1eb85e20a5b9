"""The gateway to a language model, and the prompts."""
