"""What one request leaves for the next, in memory alone."""

from secrets import token_urlsafe
from threading import Lock
from time import monotonic
from typing import TypeVar

_MOST = 200
_SECONDS = 3600
_Value = TypeVar("_Value")


class Kept:
    """So that a form can answer with a redirect, and Back or Reload never sends it again."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._values: dict[str, tuple[float, object]] = {}

    def keep(self, value: object) -> str:
        """The ticket to find it by."""
        ticket = token_urlsafe(12)
        with self._lock:
            self._values[ticket] = (monotonic() + _SECONDS, value)
        return ticket

    def find(self, ticket: str, kind: type[_Value]) -> _Value | None:
        """None once it is old, or the server has restarted."""
        with self._lock:
            latest = list(self._values.items())[-_MOST:]
            self._values = {name: kept for name, kept in latest if kept[0] > monotonic()}
            _, value = self._values.get(ticket, (0, None))
        return value if isinstance(value, kind) else None

    def take(self, ticket: str, kind: type[_Value]) -> _Value | None:
        """As `find`, but only once."""
        value = self.find(ticket, kind)
        with self._lock:
            return value if value and self._values.pop(ticket, None) else None
