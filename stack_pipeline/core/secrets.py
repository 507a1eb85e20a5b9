"""Checks tokens, passwords and webhook addresses, and reads them from environment variables."""

import os

from stack_pipeline.core.errors import InputError


def secret_in(variable: str, noun: str = "secret") -> str:
    """Return the secret in a variable, or raise an error that calls it `noun` and omits it."""
    if secret := os.environ.get(variable, "").strip():
        return check_secret(secret, f"the {noun} in {variable}")
    # Anything but a usual name may be the secret itself, given by mistake.
    if variable.replace("_", "").isalnum() and variable.isupper():
        raise InputError(f"the variable {variable} is not set; it should hold the {noun}")
    raise InputError(f"no variable has that name; --{noun}-env takes a name, not the {noun}")


def check_secret(secret: str, what: str) -> str:
    """Return the secret without the space around it. If it will not do, the error says `what`."""
    secret = secret.strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise InputError(f"{what} must be one line of ASCII")
    return secret
