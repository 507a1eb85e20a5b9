"""Gets a Matrix login from the options of `stacks connect`, or asks for it at a terminal."""

import os
import sys
from collections.abc import Callable
from dataclasses import astuple, dataclass

from stack_pipeline.cli.output import warn
from stack_pipeline.cli.secrets import prompt, show_steps, with_secret
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.connections import ConnectionSettings
from stack_pipeline.ingest.connectors.connector import TokenAccess
from stack_pipeline.ingest.connectors.matrix.signing_in import (
    BrowserLogin,
    Login,
    PasswordLogin,
    check_user,
)
from stack_pipeline.services.guides import CONNECTION_GUIDES, MATRIX_TOKEN_GUIDE

_ID = "Matrix ID, such as @stacks:example.org"


@dataclass(frozen=True, slots=True)
class LoginOptions:
    user: str | None
    password_env: str | None
    password_stdin: bool
    sso: bool

    def refuse(self) -> None:
        if any(astuple(self)):
            raise InputError("--user, --password-env, --password-stdin and --sso are for matrix")


def with_login(
    options: LoginOptions,
    use: Callable[[str | Login], TokenAccess],
    token_env: str | None,
    stored: ConnectionSettings | None,
) -> TokenAccess:
    """Call `use` with a login, a pasted token, or "" for the variable or for what is `stored`."""
    if any(astuple(options)):
        if token_env:
            raise InputError("sign in or give --token-env, but not both")
        return use(_login(options, options.user or _ask_for_user(options)))
    if token_env or (stored and not sys.stdin.isatty()):
        return use("")
    if not sys.stdin.isatty():
        raise InputError(
            "matrix needs --user with --password-env or --password-stdin to sign in, "
            "or --token-env, the variable that holds a token"
        )
    account = stored.user if stored else ""
    show_steps("To sign in:", CONNECTION_GUIDES["matrix"])
    otherwise = f"stay signed in as {account}" if account else "use an access token"
    if user := prompt(f"{_ID}, or press Enter to {otherwise}").strip():
        return use(_login(options, user))
    return use("") if account else with_secret(MATRIX_TOKEN_GUIDE, use, is_stored=bool(stored))


def _ask_for_user(options: LoginOptions) -> str:
    if options.password_stdin or not sys.stdin.isatty():
        raise InputError(f"signing in needs --user, the account's {_ID}")
    return prompt(_ID).strip()


def _login(options: LoginOptions, user: str) -> Login:
    check_user(user)
    if bool(options.password_env) + options.password_stdin + options.sso > 1:
        raise InputError("give only one of --password-env, --password-stdin and --sso")
    if options.sso:
        return BrowserLogin(user, _show_link)
    # Space around a password may be part of it. An error names no variable, which may be it too.
    if options.password_env:
        password = os.environ.get(options.password_env, "")
        lack = "--password-env takes the name of a variable that is set"
    elif sys.stdin.isatty():
        password, lack = prompt("Password (it is not shown, and not kept)", True), "none was typed"
    elif options.password_stdin:
        password, lack = sys.stdin.readline().rstrip("\r\n"), "standard input is empty"
    else:
        password, lack = "", "give --password-env or --password-stdin"
    if not password:
        raise InputError(f"signing in needs the password: {lack}")
    return PasswordLogin(user, password)


def _show_link(link: str) -> None:
    warn(f"Open this link in a browser on this machine, and sign in:\n{link}")
