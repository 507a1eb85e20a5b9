"""Reads tokens, passwords and webhook addresses from the variables that the settings name."""

import os

from stack_pipeline.core.errors import InputError


def secret_in(variable: str, flag: str = "--secret-env", noun: str = "secret") -> str:
    """Return the secret in an environment variable, or raise an error that does not repeat it.

    The error calls it `noun`. `flag` is the option that named the variable.
    """
    if secret := os.environ.get(variable, "").strip():
        if not (secret.isascii() and secret.isprintable()):
            raise InputError(f"the {noun} in {variable} must be one line of ASCII")
        return secret
    # Anything but a usual name may be the secret itself, given by mistake.
    if variable.replace("_", "").isalnum() and variable.isupper():
        raise InputError(f"the variable {variable} is not set; it should hold the {noun}")
    raise InputError(f"no variable has that name; {flag} takes a name, not the {noun}")
