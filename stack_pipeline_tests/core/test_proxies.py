"""Every HTTP client takes the environment's proxy, and says when that is what failed."""

import os
import socket
import ssl
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import quote

import httpx2
import pytest
import trustme
from huggingface_hub import constants

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.proxies import proxy_for
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.core.transport import Transport
from stack_pipeline.ingest.connectors import client
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.providers.anthropic import AnthropicProvider
from stack_pipeline.llm.providers.openai import OpenAIProvider
from stack_pipeline.llm.servers import Server
from stack_pipeline.models import files
from stack_pipeline.services.delivery.requesting import request
from stack_pipeline_tests.core.socks_server import PASSWORD, SocksServer

HOST = "chat.test"  # Only the proxy knows it.
LOGIN = f"ann:{quote(PASSWORD, safe='')}"
REVISION = "a" * 40
BODY = b'{"data": [{"id": "small"}]}'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        for name, value in {
            "Content-Length": len(BODY),
            "ETag": "1",
            "X-Repo-Commit": REVISION,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(BODY * (self.command != "HEAD"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The port of an HTTPS server for HOST, and the file of the authority that vouches for it."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    authority.cert_pem.write_to_path(file := tmp_path_factory.mktemp("tls") / "authority.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"https://{HOST}:{server.server_port}", str(file)
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def proxy():
    with SocksServer() as server:
        yield server


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture(params=["connector", "delivery", "anthropic", "openai", "hub"])
def fetch(request, site, monkeypatch, tmp_path):
    """Has each client in turn ask the site, and raises its failure as a `StacksError`."""
    url, authority = site
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    monkeypatch.setattr(client, "RETRY_SECONDS", ())
    for name, value in {
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "ENDPOINT": url,
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    return lambda: _fetch(request.param, url)


def _fetch(kind, url):
    if kind == "connector":
        with closing(client.Client(url, "Bearer token", "token")) as own:
            return own.get("models")["data"][0]["id"]
    if kind == "delivery":
        return request("GET", url, None, {}, 30).content["data"][0]["id"]
    if kind == "hub":
        path = files._from_hub(files.Release("bakery/model", REVISION), "vocab.json", "")
        return path.read_bytes() == BODY and constants.HF_HUB_DISABLE_XET and "small"
    provider = {"anthropic": AnthropicProvider, "openai": OpenAIProvider}[kind]
    server = Server(kind, "small", "writer.model", 30, url)
    models = provider(server, ClaudeSettings(retries=0), None).list_models()
    if isinstance(models, Failure):
        raise StacksError(models.cause)
    return next(iter(models))


@pytest.mark.parametrize("start", ["socks5://", f"socks5h://{LOGIN}@"])
def test_socks_works(fetch, proxy, monkeypatch, start):
    monkeypatch.setenv("ALL_PROXY", start + proxy.place)
    assert fetch() == "small" and set(proxy.hosts) == {HOST}


def test_each_client_names_the_variable_and_no_password(fetch, closed_port, monkeypatch):
    place = f"127.0.0.1:{closed_port}"
    for scheme, cause in {
        "socks4": "ALL_PROXY names a socks4:// proxy, which Stacks cannot use",
        "socks5": f"the proxy in ALL_PROXY (socks5://{place}) seems to be down",
        "http": f"the proxy in ALL_PROXY (http://{place}) seems to be down",
    }.items():
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://{LOGIN}@{place}")
        with pytest.raises(StacksError) as failure:
            fetch()
        assert cause in str(failure.value) and "s3cret" not in str(failure.value)


def get(url):
    with httpx2.Client(transport=Transport()) as own:
        return own.get(url)


def test_the_proxy_is_blamed_only_for_its_own_faults(site, proxy, monkeypatch, tmp_path):
    url, authority = site
    monkeypatch.setenv("SSL_CERT_FILE", authority)
    for value, cause in {
        f"socks5://ann:wrong@{proxy.place}": "refused: Invalid username/password",
        f"http://{proxy.place}": "does not answer as such a proxy does",
    }.items():
        monkeypatch.setenv("https_proxy", value)
        with pytest.raises(httpx2.ConnectError, match=f"^the proxy in https_proxy .* {cause}$"):
            get(url)
    monkeypatch.setenv("https_proxy", f"socks5://{proxy.place}")
    assert get(url).is_success
    monkeypatch.setenv("SSL_CERT_FILE", str(other := tmp_path / "other.pem"))
    with pytest.raises(InputError, match=r"SSL_CERT_FILE, .*other.pem: No such file"):
        get(url)
    trustme.CA().cert_pem.write_to_path(other)
    with pytest.raises(httpx2.ConnectError, match=r"^\[SSL: CERTIFICATE_VERIFY_FAILED"):
        get(url)


@pytest.mark.parametrize(
    "value",
    [
        *("socks://proxy.test", "socks5://", "http://proxy.test:port", "http://proxy.test:99999"),
        *("http://[::1", "a proxy", "://", "http://proxy..test", "socks5:/proxy.test"),
        *("http://ann:s3cret/word@proxy.test", "http://ann:12#s3cret@proxy.test"),
    ],
)
def test_a_malformed_proxy_matters_only_where_it_would_be_used(monkeypatch, value):
    monkeypatch.setenv("ALL_PROXY", value)
    with pytest.raises(InputError, match=r"^ALL_PROXY ") as failure:
        proxy_for(httpx2.URL("https://chat.test"))
    assert "s3cret" not in str(failure.value)
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    found = proxy_for(httpx2.URL("https://chat.test"))
    assert str(found) == "the proxy in HTTPS_PROXY (http://proxy.test:3128)"


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("<local>, 10.*,Chat.test,", "a.chat.test", "achat.test"),
        (".chat.test *.other.test", "a.other.test", "chat.test"),
        ("chat.test:443", "chat.test", "chat.test:8443"),
        ("https://chat.test/,http://other.test", "chat.test", "other.test"),
        ("10.0.0.0/8", "10.1.2.3", "chat.test"),
        ("::1,fd00::/8", "[fd00::2]", "[::2]"),
        ("[::1]:443", "[::1]", "[::1]:8443"),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert not proxy_for(httpx2.URL(f"https://{direct}"))
    assert proxy_for(httpx2.URL(f"https://{proxied}"))


@pytest.mark.parametrize("entry", ["chat.test:port", "[::1", "10.0.0.0/99", "chat.test/path"])
def test_an_unreadable_entry_of_no_proxy_is_skipped(monkeypatch, entry):
    monkeypatch.setenv("NO_PROXY", f"other.test,{entry};last.test")
    monkeypatch.setenv("ALL_PROXY", "socks5://127.0.0.1:9")
    assert not proxy_for(httpx2.URL("https://last.test"))
    assert proxy_for(httpx2.URL(f"https://{HOST}")).variable == "ALL_PROXY"
