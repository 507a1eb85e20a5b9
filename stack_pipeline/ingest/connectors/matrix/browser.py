"""Takes the login token that a homeserver hands to the browser after single sign-on."""

from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from secrets import token_urlsafe
from threading import Thread
from urllib.parse import parse_qs, urlencode

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.formatting import duration

_WAIT_SECONDS = 600
_POLL_SECONDS = 0.05


def wait_for_login_token(sign_on_url: str, show: Callable[[str], None]) -> str:
    """Show a link, and listen on loopback until the homeserver sends the browser back."""
    tokens: SimpleQueue[str] = SimpleQueue()
    own_path = f"/stacks-{token_urlsafe(16)}"  # so that no other page can hand in a token

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            if path != own_path or not (given := parse_qs(query).get("loginToken")):
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"You can close this page. Stacks goes on in the terminal.")
            tokens.put(given[0])

        def log_message(self, *_: object) -> None:
            """Log nothing, as the address holds the token."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        try:
            back = f"http://127.0.0.1:{server.server_port}{own_path}"
            show(f"{sign_on_url}?{urlencode({'redirectUrl': back})}")
            return tokens.get(timeout=_WAIT_SECONDS)
        except Empty:
            raise StacksError(f"no browser signed in within {duration(_WAIT_SECONDS)}") from None
        finally:
            server.shutdown()
