"""The transport of every HTTP client: the environment's proxies, and one shared SSL context.

Give `transport=Transport()` to `httpx2.Client`, which then reads no such variable itself.
"""

import os
import ssl
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import httpx2

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.proxies import Proxy, proxy_for

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")
_TLS_WITH_THE_SERVER = ("socks.start_tls.started", "proxy.start_tls.started")


class ProxyError(httpx2.ConnectError):
    """A proxy did not pass a request on. The text names it, and holds no secret."""


class Transport(httpx2.BaseTransport):
    """Raises `InputError` if a variable is wrong, and `ProxyError` if a proxy fails."""

    def __init__(self, use_proxy: bool = True) -> None:
        self._use_proxy = use_proxy
        self._pools: dict[tuple[Proxy | None, str], httpx2.HTTPTransport] = {}
        self._lock = Lock()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(request.url) if self._use_proxy else None
        pool = self._pool(proxy, request.url.scheme)
        return _send_through(proxy, pool, request) if proxy else pool.handle_request(request)

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def _pool(self, proxy: Proxy | None, scheme: str) -> httpx2.HTTPTransport:
        with self._lock:
            if (proxy, scheme) not in self._pools:
                via = None
                if proxy:
                    context = _ssl_context() if proxy.url.scheme == "https" else None
                    via = httpx2.Proxy(proxy.url, ssl_context=context)
                # Plain HTTP never uses its context, so it gets an empty one, which is free.
                own = (
                    _ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                )
                self._pools[proxy, scheme] = httpx2.HTTPTransport(verify=own, proxy=via)
            return self._pools[proxy, scheme]


def _send_through(
    proxy: Proxy, pool: httpx2.HTTPTransport, request: httpx2.Request
) -> httpx2.Response:
    """Send a request, and blame the proxy for whatever fails before the server is spoken to."""
    is_past_proxy = False

    def trace(event: str, details: dict[str, Any]) -> None:
        nonlocal is_past_proxy
        if event.endswith("send_request_headers.started"):
            is_past_proxy = details["request"].method != b"CONNECT"
        is_past_proxy |= event in _TLS_WITH_THE_SERVER

    request.extensions = {**request.extensions, "trace": trace}
    try:
        response = pool.handle_request(request)
    except Exception as error:  # The SOCKS library's own errors come through as they are.
        if is_past_proxy:
            raise
        raise ProxyError(f"{proxy} {_describe_failure(error)}") from None
    if response.status_code == httpx2.codes.PROXY_AUTHENTICATION_REQUIRED:
        response.close()
        raise ProxyError(f"{proxy} refused: it wants a user name and a password that it knows")
    return response


def _describe_failure(error: Exception) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return "did not answer in time"
    if isinstance(error, httpx2.ConnectError):
        return f"seems to be down: {error}"
    if isinstance(error, httpx2.ProxyError):
        return f"refused: {str(error).rstrip('.')}"
    return "does not answer as such a proxy does"


def _ssl_context() -> ssl.SSLContext:
    """Return the context for the certificates that are trusted now."""
    file, folder = (os.environ.get(name, "") for name in _CERTIFICATE_VARIABLES)
    try:
        return _load_certificates(file, folder, Path(file).stat().st_mtime_ns if file else 0)
    except OSError as error:
        why = "it holds none" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"cannot read the certificates in SSL_CERT_FILE, {file}: {why}") from None


@lru_cache(maxsize=1)
def _load_certificates(*_what_it_depends_on: object) -> ssl.SSLContext:
    return httpx2.create_ssl_context()
