"""Keeps spending under the run's cap and the day's, by reserving each request's worst case."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from threading import Condition

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.files import replace_text
from stack_pipeline.store.workspace import Workspace

_DOLLARS_BY_DAY = TypeAdapter(dict[str, float])


class CostLimitError(StacksError):
    """The next request could pass a cap on spending."""


@dataclass(slots=True)
class Reservation:
    """Dollars reserved for a request. They count as spent unless set to the true cost."""

    dollars: float


class Budget:
    def __init__(self, workspace: Workspace, max_cost: float | None) -> None:
        self._run_cap = max_cost
        self._daily_cap = workspace.settings.claude.daily_cap_usd
        self._zone = workspace.settings.zone
        self._record = workspace.root / "claude-spend.json"
        self._settled = Condition()
        self._committed = 0.0
        self._reservations = 0
        self._min_reservation = 0.0  # raised if a server ever bills more than our worst case

    @property
    def is_capped(self) -> bool:
        return self._run_cap is not None or self._daily_cap is not None

    @contextmanager
    def reserving(self, worst_case: float) -> Iterator[Reservation]:
        """Reserve `worst_case` dollars for the block, or raise `CostLimitError`.

        The reservation is on disk before anything is sent, so it holds across processes and kills.
        """
        today = datetime.now(self._zone).date().isoformat()
        worst_case = max(worst_case, self._min_reservation)
        with self._settled:
            while refusal := self._try_reserve(today, worst_case):
                if not self._reservations:
                    raise CostLimitError(refusal)
                self._settled.wait()  # requests in flight will cost less than was set aside
            self._reservations += 1
        reservation = Reservation(worst_case)
        try:
            yield reservation
        finally:
            with self._settled:
                self._reservations -= 1
                self._settled.notify_all()
                self._committed += reservation.dollars - worst_case
                if reservation.dollars > worst_case:
                    self._min_reservation = max(self._min_reservation, reservation.dollars)
                with self._edit_spending() as spent:
                    spent[today] = spent.get(today, worst_case) + reservation.dollars - worst_case

    def _try_reserve(self, today: str, dollars: float) -> str | None:
        """Reserve the money and return None, or return a message on the cap that forbids it."""
        with self._edit_spending() as spent:
            so_far = spent.get(today, 0.0)
            for name, cap, used in (
                ("--max-cost", self._run_cap, self._committed),
                ("the daily cap (claude.daily_cap_usd)", self._daily_cap, so_far),
            ):
                if cap is not None and used + dollars > cap:
                    return (
                        f"stopped before passing {name} of ${cap:g}: the next request could cost "
                        f"${dollars:.3f}, which is more than is left. Finished work is kept, and "
                        "nothing will be paid for twice"
                    )
            spent[today] = so_far + dollars
            self._committed += dollars
        return None

    @contextmanager
    def _edit_spending(self) -> Iterator[dict[str, float]]:
        with FileLock(self._record.with_suffix(".lock"), mode=0o600):
            try:
                spent = _DOLLARS_BY_DAY.validate_json(self._record.read_bytes())
            except FileNotFoundError:
                spent = {}
            except ValidationError:
                raise StacksError(
                    f"{self._record}: not a record of spending; delete it to count today from zero"
                ) from None
            yield spent
            replace_text(self._record, _DOLLARS_BY_DAY.dump_json(spent).decode())
