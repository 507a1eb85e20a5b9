"""Checks of web addresses and host names."""

from ipaddress import ip_address
from urllib.parse import urlsplit


def origin_of(address: str) -> tuple[str, str, int] | None:
    """Return the scheme, host and port of a plain web address, or None for anything else."""
    try:
        parts = urlsplit(address)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return None
    is_plain = address.isprintable() and not (set(" \\?#") & set(address) or "@" in parts.netloc)
    if parts.scheme in ("http", "https") and parts.hostname and port and is_plain:
        return parts.scheme, parts.hostname, port
    return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
