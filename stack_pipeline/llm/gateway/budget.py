"""Keeps spending under the run's cap and the day's, by reserving each request's worst case."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from threading import Condition
from typing import TypeVar

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.files import replace_text
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.store.workspace import Workspace

_SPENT_BY_DAY = TypeAdapter(dict[str, float])
_Reply = TypeVar("_Reply")


class CostLimitError(StacksError):
    """The next request could pass a cap on spending."""


class RunLimitError(CostLimitError):
    """The cap is the one that the user gave for this run."""


@dataclass(slots=True)
class Reservation:
    """What is reserved for a request. It counts as spent unless it is set to the true amount."""

    amount: float


def unless_capped(ask: Callable[[], _Reply]) -> _Reply | Failure:
    """Return what `ask` returns, or a `Failure` if it reaches a cap."""
    try:
        return ask()
    except CostLimitError as error:
        return Failure(str(error), is_content_error=False)


class Budget:
    """Counts dollars or, for models with no known price, tokens."""

    def __init__(self, workspace: Workspace, max_cost: float | None, in_tokens: bool) -> None:
        settings = workspace.settings.claude
        self._in_tokens, self._run_cap = in_tokens, max_cost
        self._daily_cap = settings.daily_cap_tokens if in_tokens else settings.daily_cap_usd
        is_chosen = "daily_cap_usd" in settings.model_fields_set
        self.needs_a_price = in_tokens and (is_chosen or max_cost is not None)
        if max_cost is not None and not is_chosen:  # The user's own cap replaces our default.
            self._daily_cap = float("inf")
        self._zone = workspace.settings.zone
        self._record = workspace.root / "claude-spend.json"
        self._settled = Condition()
        self._committed = 0.0
        self._reservations = 0
        self._min_reservation = 0.0  # raised if a server ever bills more than our worst case

    @contextmanager
    def reserving(self, worst_case: float) -> Iterator[Reservation]:
        """Reserve `worst_case` for the block, or raise `CostLimitError`.

        The reservation is on disk before anything is sent, so it holds across processes and kills.
        """
        today = f"{datetime.now(self._zone).date()}{' tokens' * self._in_tokens}"
        worst_case = max(worst_case, self._min_reservation)
        with self._settled:
            while refusal := self._try_reserve(today, worst_case):
                if not self._reservations:
                    raise refusal
                self._settled.wait()  # requests in flight will cost less than was set aside
            self._reservations += 1
        reservation = Reservation(worst_case)
        try:
            yield reservation
        finally:
            with self._settled:
                self._reservations -= 1
                self._settled.notify_all()
                self._committed += reservation.amount - worst_case
                if reservation.amount > worst_case:
                    self._min_reservation = max(self._min_reservation, reservation.amount)
                with self._edit_spending() as spent:
                    spent[today] = spent.get(today, worst_case) + reservation.amount - worst_case

    def _try_reserve(self, today: str, amount: float) -> CostLimitError | None:
        """Reserve the amount and return None, or return the error of the cap that forbids it."""
        daily = f"the daily cap (claude.daily_cap_{'tokens' if self._in_tokens else 'usd'})"
        with self._edit_spending() as spent:
            so_far = spent.get(today, 0.0)
            for error, name, cap, used in (
                (RunLimitError, "--max-cost", self._run_cap, self._committed),
                (CostLimitError, daily, self._daily_cap, so_far),
            ):
                if amount and cap is not None and used + amount > cap:
                    return error(
                        f"stopped before passing {name} of {self._in_words(cap)}: the next request "
                        f"could cost {self._in_words(amount)}, which is more than is left. "
                        "Finished work is kept, and nothing will be paid for twice"
                    )
            spent[today] = so_far + amount
            self._committed += amount
        return None

    def _in_words(self, amount: float) -> str:
        return f"{amount:,.0f} tokens" if self._in_tokens else f"${round(amount, 3):g}"

    @contextmanager
    def _edit_spending(self) -> Iterator[dict[str, float]]:
        with FileLock(self._record.with_suffix(".lock"), mode=0o600):
            try:
                spent = _SPENT_BY_DAY.validate_json(self._record.read_bytes())
            except FileNotFoundError:
                spent = {}
            except ValidationError:
                raise StacksError(
                    f"{self._record}: not a record of spending; delete it to count today from zero"
                ) from None
            yield spent
            replace_text(self._record, _SPENT_BY_DAY.dump_json(spent).decode())
