"""The API key. It is read from the environment, and never stored, logged or shown."""

import os

from stack_pipeline.core.errors import StacksError

_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
# Local servers take any word for a key, and hiding a word would garble the log.
_SHORTEST_SECRET = 8


def api_key() -> str:
    for variable in _VARIABLES:
        if key := os.environ.get(variable, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise StacksError(f"{variable} holds characters that no API key has")
            return key
    raise StacksError(
        "the Claude engine needs an API key: set ANTHROPIC_API_KEY, "
        "or work offline with `stacks run --engine local`"
    )


def without_key(text: str) -> str:
    for variable in _VARIABLES:
        if len(key := os.environ.get(variable, "").strip()) >= _SHORTEST_SECRET:
            text = text.replace(key, "[key]")
    return text
