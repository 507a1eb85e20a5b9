"""Finds the proxy that the environment names for an address, and checks those variables."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies

import httpx2

from stack_pipeline.core.errors import InputError

_SCHEMES = ("http", "https", "socks5", "socks5h")


@dataclass(frozen=True, slots=True)
class Proxy:
    variable: str
    url: httpx2.URL = field(repr=False)  # It may hold a password.

    def __str__(self) -> str:
        return f"the proxy in {self.variable} ({self.url.scheme}://{self.url.netloc.decode()})"


def proxy_for(url: httpx2.URL) -> Proxy | None:
    """Return the proxy to reach an address by, if any.

    Raise `InputError` for a malformed variable, but only if it matters to this address: desktops
    set ALL_PROXY to socks://… beside an HTTPS_PROXY that works.
    """
    settings = getproxies()
    kind = next((kind for kind in (url.scheme, "all") if settings.get(kind, "").strip()), None)
    if not kind or _is_exempt(url, settings.get("no", "")):
        return None
    return _parse_proxy(_variable(kind), settings[kind].strip())


def _variable(kind: str) -> str:
    """Return the variable's name as it is set. The one in lower case outranks the others."""
    names = [
        name for name, value in os.environ.items() if value and name.lower() == f"{kind}_proxy"
    ]
    return max(names, default="the system's settings")


def _parse_proxy(variable: str, value: str) -> Proxy:
    """Errors do not repeat the value, as a malformed one can have its password anywhere."""
    scheme = found[1].lower() if (found := re.match(r"([a-zA-Z]\w*)://", value)) else ""
    if scheme and scheme not in _SCHEMES:
        raise InputError(
            f"{variable} names a {scheme}:// proxy, which Stacks cannot use; "
            "give socks5://, socks5h://, http:// or https://, or unset it"
        )
    try:
        url = httpx2.URL(value if scheme else f"http://{value}")
        is_host = re.fullmatch(r"[\w.:-]+", url.host) and (url.port is None or 0 < url.port < 65536)
        # A password with such a sign in it would leave the user's name for the host.
        if is_host and url.raw_path == b"/" and not url.fragment:
            url.raw_host.decode().encode("idna")  # as the socket will
            return Proxy(variable, url)
    except (httpx2.InvalidURL, ValueError):
        pass
    raise InputError(
        f"{variable} is not a proxy's address, such as socks5://USER:PASSWORD@HOST:1080; "
        "percent-encode any signs in the password"
    )


def _is_exempt(url: httpx2.URL, no_proxy: str) -> bool:
    """Check NO_PROXY. Programs differ on its syntax, so an entry that cannot be read is skipped."""
    for entry in re.split(r"[\s,;]+", no_proxy.lower()):
        with suppress(ValueError):
            if entry and _matches(url, entry):
                return True
    return False


def _matches(url: httpx2.URL, entry: str) -> bool:
    """Check one entry of NO_PROXY. Raise `ValueError` if it is malformed."""
    scheme, _, place = entry.rpartition("://")
    if scheme not in ("", "all", url.scheme):
        return False
    place = place.rstrip("/")
    if "/" in place or (place.count(":") > 1 and not place.startswith("[")):
        network = ip_network(re.sub(r"[\[\]]", "", place), strict=False)
        try:
            return ip_address(url.host) in network
        except ValueError:
            return False
    parts = urlsplit(f"//{place}")
    if parts.port not in (None, url.port or {"http": 80, "https": 443}.get(url.scheme)):
        return False
    name = (parts.hostname or "").removeprefix("*")
    # With a dot in front, it stands only for the hosts under it.
    ending = name if name.startswith(".") else f".{name}"
    hosts = (url.host, url.raw_host.decode())
    return place == "*" or any(host == name or host.endswith(ending) for host in hosts)
