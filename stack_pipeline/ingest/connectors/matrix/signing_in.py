"""Finds an account's homeserver, and signs in there as a device named Stacks."""

import re
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any
from urllib.parse import urljoin

from stack_pipeline.core.errors import InputError
from stack_pipeline.ingest.connectors.client import Client, RefusalError, ServiceError
from stack_pipeline.ingest.connectors.matrix.api import api_url, get_or_none
from stack_pipeline.ingest.connectors.matrix.browser import wait_for_login_token
from stack_pipeline.ingest.connectors.matrix.session import Device, Tokens
from stack_pipeline.ingest.parsing.fields import at, elements, label

_USER_ID = re.compile(r"@[!-9;-~]+:(?P<host>[A-Za-z0-9.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?")
_SECURE = "https://"
_MOST_REDIRECTS = 5
# A login flow has one of these where Matrix Authentication Service keeps the accounts.
_DELEGATED = ("oauth_aware_preferred", "org.matrix.msc3824.delegated_oidc_compatibility")
_BY_BROWSER = "run `stacks connect matrix --sso` in a terminal"


@dataclass(frozen=True, slots=True)
class PasswordLogin:
    user: str
    password: str = field(repr=False)

    def credentials(self, url: str, offered: Collection[str]) -> dict[str, Any]:
        if "m.login.password" not in offered:
            raise InputError(f"{url} takes no passwords; for single sign-on, {_BY_BROWSER}")
        identifier = {"type": "m.id.user", "user": self.user}
        return {"type": "m.login.password", "identifier": identifier, "password": self.password}


@dataclass(frozen=True, slots=True)
class BrowserLogin:
    """Single sign-on. `show` gets the link that the user is to open."""

    user: str
    show: Callable[[str], None]

    def credentials(self, url: str, offered: Collection[str]) -> dict[str, Any]:
        if "m.login.sso" not in offered:
            raise InputError(f"{url} has no single sign-on, so leave out --sso")
        token = wait_for_login_token(f"{api_url(url)}/v3/login/sso/redirect", self.show)
        return {"type": "m.login.token", "token": token}


Login = PasswordLogin | BrowserLogin


def check_user(user: str) -> str:
    """Return the host in a Matrix ID. The error does not repeat it, as it may be a secret."""
    if not (parts := _USER_ID.fullmatch(user)):
        raise InputError("give the account's whole Matrix ID, such as @stacks:example.org")
    return parts["host"]


def find_homeserver(user: str) -> str:
    """Return the address that the domain of a Matrix ID names for its homeserver, or its own."""
    host = check_user(user)
    try:
        found = _well_known(f"{_SECURE}{host}/.well-known/matrix/client")
    except ServiceError as error:
        raise InputError(f"the homeserver was not found: {error}; give it as --url") from None
    url = label(found, "m.homeserver", "base_url") or _SECURE + user.partition(":")[2]
    if not url.startswith(_SECURE):
        raise InputError(f"{host} names a homeserver without https; to use it, give it as --url")
    return url


def _well_known(url: str) -> Any:
    """Return the document, or None if there is none. No secret is sent, so redirects are safe."""
    for _ in range(_MOST_REDIRECTS):
        with closing(Client(urljoin(url, "/"))) as client:
            try:
                return client.get(url)
            except RefusalError as refusal:
                if refusal.status == 404:
                    return None
                url = urljoin(url, refusal.location)
                if not (refusal.location and url.startswith(_SECURE)):
                    raise
    raise ServiceError("its redirects never end")


def sign_in(url: str, login: Login) -> Tokens:
    """Return the tokens of a new device. Raises `InputError` if the server refuses."""
    check_user(login.user)
    with closing(Client(api_url(url))) as client:
        if not (flows := elements(get_or_none(client, "v3/login"), "flows")):
            raise InputError(f"{url} offers no sign-in; is --url the address of a homeserver?")
        offered = {label(flow, "type") for flow in flows}
        # With our own id, a request that is tried again makes no second device.
        device = f"STACKS{token_hex(5).upper()}"
        wish = {"device_id": device, "initial_device_display_name": "Stacks"}

        def log_in(refreshable: bool) -> Any:
            body = login.credentials(url, offered) | wish | {"refresh_token": refreshable}
            try:
                return client.post("v3/login", body)
            except RefusalError as refusal:
                raise InputError(
                    f"not signed in: {refusal}{_advice(refusal, body, offered)}"
                ) from None

        # Matrix Authentication Service spends a refresh token before its answer is safe with us,
        # so a kill could end the session. Asked for none, it gives a token that never expires.
        is_delegated = any(at(flow, name) for flow in flows for name in _DELEGATED)
        answer = log_in(refreshable=not is_delegated)
        if is_delegated and at(answer, "expires_in_ms") and not at(answer, "refresh_token"):
            answer = log_in(refreshable=True)
    tokens = Tokens.granted(answer, label(answer, "device_id") or device)
    account = label(answer, "user_id")
    if isinstance(login, BrowserLogin) and account.casefold() != login.user.casefold():
        Device(url, tokens).sign_out()
        raise InputError(f"the browser signed in as {account}; try again in a private window")
    return tokens


def _advice(refusal: RefusalError, body: dict[str, Any], offered: Collection[str]) -> str:
    if label(refusal.answer, "errcode") != "M_FORBIDDEN" or "password" not in body:
        return ""
    has_none = f"; if the account has no password, {_BY_BROWSER}" * ("m.login.sso" in offered)
    return f"; check the Matrix ID and the password{has_none}"
