"""Answers a server's questions in the background, a few at a time."""

from collections.abc import Callable
from threading import Event, Semaphore, Thread

from stack_pipeline.core.errors import BusyError


class Answerers:
    """A bounded executor. The standard one would hold up the server's exit until its jobs end."""

    def __init__(self, at_once: int, waiting: int) -> None:
        self._turns, self._places = Semaphore(at_once), Semaphore(at_once + waiting)

    def submit(self, job: Callable[[], None]) -> Event:
        """Return an event that is set at the job's end. Raises `BusyError` if too many wait."""
        if not self._places.acquire(blocking=False):
            raise BusyError("too many questions are waiting for an answer; ask again in a minute")
        ended = Event()

        def work() -> None:
            try:
                with self._turns:
                    job()
            finally:
                self._places.release()
                ended.set()

        Thread(target=work, daemon=True).start()
        return ended
