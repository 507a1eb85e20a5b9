"""The one way to Claude: it assembles, remembers, pays for, checks and logs every request."""

from threading import Lock
from typing import TYPE_CHECKING

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.records import Usage
from stack_pipeline.models.llm.gateway.budget import Budget, CostLimitError
from stack_pipeline.models.llm.gateway.home import Home
from stack_pipeline.models.llm.gateway.log import Log
from stack_pipeline.models.llm.gateway.mending import read_reply
from stack_pipeline.models.llm.gateway.prices import cost, price_of
from stack_pipeline.models.llm.gateway.replies import Replies, key_of
from stack_pipeline.models.llm.outcomes import RATE_LIMITED, Completion, Failure, Tokens
from stack_pipeline.models.llm.prompt import Body, ReplyT, Request, assemble

if TYPE_CHECKING:
    from stack_pipeline.models.llm.gateway.transport import Transport

# After this many failures in a row, the rest of the run sends nothing.
OUTAGE_AFTER = 4
UNUSABLE_AFTER = 25

_BAD_ENDINGS = {
    "max_tokens": "the reply was cut off",
    "model_context_window_exceeded": "the reply was cut off",
    "refusal": "Claude declined to answer",
}


class Gateway:
    """Make one for each run or question. Threads may share it."""

    def __init__(self, workspace: Home, max_cost: float | None = None) -> None:
        self.settings = workspace.settings.claude
        self.usage = Usage()
        self.replies = Replies(workspace.cache / "claude")
        self._is_chosen = workspace.settings.uses_llm
        self._budget = Budget(workspace, max_cost)
        self._log = Log(workspace.logs)
        self._transport: Transport | None = None
        self._lock = Lock()
        self._alone = Lock()  # while it is held, no other request starts
        self._has_sent = False
        self._fatal: StacksError | None = None
        self._failures_in_a_row: list[Failure] = []
        self._given_up = False

    def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        """The checked reply, or why there is none.

        Raises `CostLimitError` at a cap, and `StacksError` for a bad key, model or account.
        """
        body = assemble(request, self.settings)
        key = key_of(body)
        if (stored := self.replies.get(key, request.reply)) is not None:
            return stored
        # The first goes alone: a bad key then costs one request, and the prompt cache is warm.
        with self._alone:
            reply = None if self._has_sent else self._exchange(request, body)
            self._has_sent = True
        if reply is None:
            reply = self._exchange(request, body)
            if isinstance(reply, Failure) and reply.cause == RATE_LIMITED:
                with self._alone:  # It may have been crowded out by our own other requests.
                    reply = self._exchange(request, body)
        if not isinstance(reply, Failure):
            self.replies.put(key, reply)
        self._note(reply if isinstance(reply, Failure) else None)
        return reply

    def _exchange(self, request: Request[ReplyT], body: Body) -> ReplyT | Failure:
        if self._fatal:
            raise self._fatal
        if self._given_up:
            return Failure("it was not asked, as earlier requests kept failing", of_content=False)
        try:
            sent = self._connected(body["model"]).send(body)
        except CostLimitError:
            raise
        except StacksError as error:
            self._fatal = error
            self._log.write(request.purpose, body, "stopped", str(error))
            raise
        reply = sent if isinstance(sent, Failure) else _read(sent, request.reply)
        outcome = reply.cause if isinstance(reply, Failure) else "answered"
        self._account(request.purpose, body, sent, outcome)
        return reply

    def _connected(self, model: str) -> "Transport":
        if not self._is_chosen:
            raise InputError("nothing is sent until you choose it: `stacks run --engine claude`")
        if self._budget.is_capped and price_of(model, self.settings) is None:
            raise InputError(
                f"{model} has no known price, so a cost cap cannot hold: give its input and output "
                f'prices under [claude.prices."{model}"] in settings.toml'
            )
        if self._transport is None:
            from stack_pipeline.models.llm.gateway.transport import Transport

            self._transport = Transport(self.settings, self._budget)
        return self._transport

    def _account(self, purpose: str, body: Body, sent: Completion | Failure, outcome: str) -> None:
        tokens = sent.tokens if isinstance(sent, Completion) else Tokens()
        dollars = cost(tokens, price_of(body["model"], self.settings))
        with self._lock:
            self.usage.requests += 1
            self.usage.input_tokens += tokens.all_input
            self.usage.output_tokens += tokens.output
            self.usage.cost_usd += dollars
        outcome += f" ({tokens.all_input} in, {tokens.output} out, ${dollars:.4f})"
        text = sent.text if isinstance(sent, Completion) else sent.detail
        self._log.write(purpose, body, outcome, text)

    def _note(self, failure: Failure | None) -> None:
        """Give up once requests keep failing."""
        with self._lock:
            if failure and not self._given_up:
                self.usage.fallback_cause = failure.cause
            row = self._failures_in_a_row = [*self._failures_in_a_row, failure] if failure else []
            outages = sum(not each.of_content for each in row)
            self._given_up |= outages >= OUTAGE_AFTER or len(row) >= UNUSABLE_AFTER


def _read(completion: Completion, reply: type[ReplyT]) -> ReplyT | Failure:
    if completion.stop_reason in ("end_turn", "stop_sequence"):
        checked = read_reply(completion.text, reply)
        if checked is not None:
            return checked
    cause = _BAD_ENDINGS.get(completion.stop_reason, "the reply was not usable")
    return Failure(cause, of_content=True)
