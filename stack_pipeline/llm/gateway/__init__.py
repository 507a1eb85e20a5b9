"""The one way to a model: it assembles, remembers, pays for, checks and logs every request."""

from threading import Lock
from typing import TYPE_CHECKING

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.records import Usage
from stack_pipeline.llm.gateway.budget import Budget, CostLimitError
from stack_pipeline.llm.gateway.home import Home
from stack_pipeline.llm.gateway.log import Log
from stack_pipeline.llm.gateway.mending import read_reply
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.gateway.replies import Replies, key_of
from stack_pipeline.llm.outcomes import RATE_LIMITED, Completion, Failure, TokenCounts
from stack_pipeline.llm.prompt import Prompt, ReplyT, Request, assemble
from stack_pipeline.llm.servers import Job, Server

if TYPE_CHECKING:
    from stack_pipeline.llm.providers.base import Provider

# After this many failures in a row, the rest of the run sends nothing.
OUTAGE_AFTER = 4
UNUSABLE_AFTER = 25

_CAUSES = {"cut off": "the reply was cut off", "declined": "the model declined to answer"}


class Gateway:
    """Make one for each run or question. Threads may share it."""

    def __init__(self, workspace: Home, max_cost: float | None = None) -> None:
        self.settings = workspace.settings
        self.usage = Usage()
        self.replies = Replies(workspace.cache)
        self._budget = Budget(workspace, max_cost)
        self._log = Log(workspace.logs)
        self._providers: dict[Server, Provider] = {}
        self._lock = Lock()
        self._alone = Lock()  # while it is held, no other request starts
        self._has_sent = False
        self._fatal: StacksError | None = None
        self._failures_in_a_row: list[Failure] = []
        self._given_up = False

    def stored(self, request: Request[ReplyT]) -> ReplyT | None:
        """The reply, if it is paid for already. This sends nothing."""
        return self.replies.get(key_of(assemble(request, self.settings)), request.reply)

    def fits(self, request: Request[ReplyT]) -> bool:
        """Whether the model's context holds it and its reply. Some servers cut it in silence."""
        return assemble(request, self.settings).max_tokens >= request.reply_tokens

    def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        """The checked reply, or why there is none.

        Raises `CostLimitError` at a cap, and `StacksError` for a bad key, model or account.
        """
        if (stored := self.stored(request)) is not None:
            return stored
        if not self.fits(request):
            return Failure("the request is too long for the model's context", of_content=True)
        prompt = assemble(request, self.settings)
        # The first goes alone: a bad key then costs one request, and the prompt cache is warm.
        with self._alone:
            reply = None if self._has_sent else self._exchange(request, prompt)
            self._has_sent = True
        if reply is None:
            reply = self._exchange(request, prompt)
            if isinstance(reply, Failure) and reply.cause == RATE_LIMITED:
                with self._alone:  # It may have been crowded out by our own other requests.
                    reply = self._exchange(request, prompt)
        if not isinstance(reply, Failure):
            self.replies.put(key_of(prompt), reply)
        self._note(reply if isinstance(reply, Failure) else None)
        return reply

    def _exchange(self, request: Request[ReplyT], prompt: Prompt) -> ReplyT | Failure:
        if self._fatal:
            raise self._fatal
        if self._given_up:
            return Failure("it was not asked, as earlier requests kept failing", of_content=False)
        try:
            sent = self._provider(request.job, prompt.server).send(prompt)
        except CostLimitError:
            raise
        except StacksError as error:
            self._fatal = error
            self._log.write(request.purpose, prompt, "stopped", str(error))
            raise
        reply = sent if isinstance(sent, Failure) else _read(sent, request)
        outcome = reply.cause if isinstance(reply, Failure) else "answered"
        self._account(request.purpose, prompt, sent, outcome)
        return reply

    def _provider(self, job: Job, server: Server) -> "Provider":
        if not (self.settings.llm_writes if job == "writing" else self.settings.uses_llm):
            raise InputError("nothing is sent until you choose it: `stacks run --engine claude`")
        if self._budget.is_capped and price_of(server.model, self.settings.claude) is None:
            raise InputError(
                f"{server.model} has no known price, so a cost cap cannot hold: give its input and "
                f'output prices (0 if it is free) under [claude.prices."{server.model}"] in '
                "settings.toml"
            )
        if server not in self._providers:
            self._providers[server] = _provider_of(server)(
                server, self.settings.claude, self._budget
            )
        return self._providers[server]

    def _account(
        self, purpose: str, prompt: Prompt, sent: Completion | Failure, outcome: str
    ) -> None:
        tokens = sent.tokens if isinstance(sent, Completion) else TokenCounts()
        dollars = cost(tokens, price_of(prompt.server.model, self.settings.claude))
        with self._lock:
            self.usage.requests += 1
            self.usage.input_tokens += tokens.all_input
            self.usage.output_tokens += tokens.output
            self.usage.cost_usd += dollars
        outcome += f" ({tokens.all_input} in, {tokens.output} out, ${dollars:.4f})"
        text = sent.text if isinstance(sent, Completion) else sent.detail
        self._log.write(purpose, prompt, outcome, text)

    def _note(self, failure: Failure | None) -> None:
        """Give up once requests keep failing."""
        with self._lock:
            if failure and not self._given_up:
                self.usage.fallback_cause = failure.cause
            row = self._failures_in_a_row = [*self._failures_in_a_row, failure] if failure else []
            outages = sum(not each.of_content for each in row)
            self._given_up |= outages >= OUTAGE_AFTER or len(row) >= UNUSABLE_AFTER


def _provider_of(server: Server) -> "type[Provider]":
    if server.provider == "anthropic":
        from stack_pipeline.llm.providers.anthropic import AnthropicProvider

        return AnthropicProvider
    from stack_pipeline.llm.providers.openai import OpenAIProvider

    return OpenAIProvider


def _read(completion: Completion, request: Request[ReplyT]) -> ReplyT | Failure:
    reply = read_reply(completion.text, request.reply) if completion.ending == "finished" else None
    if reply is None:
        return Failure(_CAUSES.get(completion.ending, "the reply was not usable"), of_content=True)
    objection = request.objection(reply)
    return Failure(objection, of_content=True) if objection else reply
