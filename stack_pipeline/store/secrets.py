"""Keeps the secrets that the owner pasted, one private file each, and reads any secret's file.

A setting names the file, and never holds the secret. A file that Stacks wrote has a second line,
which names the server that the secret was pasted for. It is given out for no other. The tokens
of a sign-in are kept in the same way.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stack_pipeline.core.errors import InputError, MissingSecretError
from stack_pipeline.core.files import replace_text
from stack_pipeline.core.secrets import check_secret, secret_in
from stack_pipeline.core.settings.connections import NAME, ConnectionSettings

FOLDER = "stacks.secrets"
_OWN_FILE = re.compile(rf"{re.escape(FOLDER)}/((connections|recipients)/{NAME}|writer)\.secret")
_SERVER_LINE = "\npasted for "


class Secrets:
    """A pasted secret is only written with the settings, so a failed check stores none."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._unsaved: dict[str, str] = {}

    def paste(self, section: str, secret: str, server: str, noun: str = "secret") -> str:
        """Take the secret of a section, such as `recipients.news`. Return its file's name."""
        file = f"{FOLDER}/{section.replace('.', '/')}.secret"
        secret = check_secret(secret, f"the {noun}")
        self._unsaved[file] = _file_text(secret, server)
        return file

    def rotate(self, file: str, secret: str, server: str) -> None:
        """Replace a secret that its server has renewed. Hold the settings' lock meanwhile."""
        if self.is_unsaved(file):
            self._unsaved[file] = _file_text(secret, server)
        else:
            replace_text(self._root / file, _file_text(secret, server))

    def is_unsaved(self, file: str) -> bool:
        return file in self._unsaved

    def read(self, variable: str, file: str, server: str, noun: str = "secret") -> str:
        """Return the secret in a variable or a file, to send to `server`. With neither, return "".

        Raises `InputError` if it is missing, or was pasted for another server.
        """
        if variable and file:
            raise InputError(f"give one of a variable and a file for the {noun}")
        if not file:
            return variable and secret_in(variable, noun)
        secret, _, pasted_for = self._text_of(file, noun).partition(_SERVER_LINE)
        if pasted_for and pasted_for.strip() != server.strip():
            raise InputError(f"the {noun} was pasted for another server, so paste it again")
        return check_secret(secret, f"the {noun}'s file")

    def token_of(self, own: ConnectionSettings) -> str:
        """Return a connection's token, or raise `InputError`. No service is read without one."""
        try:
            token = self.read(own.token_env, own.token_file, own.server, "token")
        except InputError:
            if not (own.user and is_pasted(own.token_file)):
                raise
            raise InputError(
                f"there is no sign-in for {own.url}, so sign in again; a backup leaves it out"
            ) from None
        if token:
            return token
        raise MissingSecretError(own.service, "token", "--token-env")

    def save(self, settings: Mapping[str, Any]) -> None:
        """Write the pasted secrets that these stored settings name, and forget any others."""
        for file in _own_files(settings) & self._unsaved.keys():
            replace_text(self._root / file, self._unsaved[file])
        self._unsaved = {}

    def delete_unused(self, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
        """Delete the files that Stacks wrote, and that the stored settings have ceased to name."""
        for file in _own_files(before) - _own_files(after):
            (self._root / file).unlink(missing_ok=True)

    def _text_of(self, file: str, noun: str) -> str:
        # Errors leave out the path, which may be the secret itself, given by mistake.
        try:
            return self._unsaved.get(file) or (self._root / file).read_text("utf-8", "replace")
        except OSError as error:
            if is_pasted(file) and isinstance(error, FileNotFoundError):
                cause = f"the {noun} is missing, so paste it again; a backup leaves it out"
                raise InputError(cause) from None
            raise InputError(f"the {noun}'s file cannot be read: {error.strerror}") from None


def is_pasted(file: str) -> bool:
    """Return whether a setting names a file that Stacks wrote, and not one of the user's."""
    return bool(_OWN_FILE.fullmatch(file))


def _file_text(secret: str, server: str) -> str:
    return f"{secret}{_SERVER_LINE}{server}\n"


def _own_files(settings: Mapping[str, Any]) -> set[str]:
    files: set[str] = set()
    for name, value in settings.items():
        if isinstance(value, Mapping):
            files |= _own_files(value)
        elif name.endswith("_file") and is_pasted(str(value)):
            files.add(value)
    return files
