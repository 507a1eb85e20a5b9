"""The one way to a model: it builds, caches, pays for, checks and logs every request."""

from threading import Lock
from typing import TYPE_CHECKING

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.records import Usage
from stack_pipeline.llm.gateway.budget import Budget, CostLimitError
from stack_pipeline.llm.gateway.cache import ReplyCache, cache_key
from stack_pipeline.llm.gateway.log import Log
from stack_pipeline.llm.gateway.parsing import parse_reply
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.outcomes import RATE_LIMITED, Completion, Failure, TokenCounts
from stack_pipeline.llm.prompt import Prompt, ReplyT, Request, build_prompt
from stack_pipeline.llm.servers import Job, Server
from stack_pipeline.store.workspace import Workspace

if TYPE_CHECKING:
    from stack_pipeline.llm.providers.base import Provider

# After this many failures in a row, the rest of the run sends nothing.
OUTAGE_AFTER = 4
UNUSABLE_AFTER = 25

_CAUSES = {"cut off": "the reply was cut off", "declined": "the model declined to answer"}


class Gateway:
    """Sends the requests of one run or question, under one budget. Threads may share it."""

    def __init__(self, workspace: Workspace, max_cost: float | None = None) -> None:
        self.settings = workspace.settings
        self.usage = Usage()
        self.cache = ReplyCache(workspace.cache)
        self._budget = Budget(workspace, max_cost)
        self._log = Log(workspace.logs)
        self._providers: dict[Server, Provider] = {}
        self._lock = Lock()
        self._exclusive = Lock()  # while it is held, no other request starts
        self._has_sent = False
        self._fatal: StacksError | None = None
        self._failures_in_a_row: list[Failure] = []
        self._given_up = False

    def stored(self, request: Request[ReplyT]) -> ReplyT | None:
        """Return the cached reply to the request, if there is one. Nothing is sent."""
        return self.cache.get(cache_key(build_prompt(request, self.settings)), request.reply)

    def fits(self, request: Request[ReplyT]) -> bool:
        """Return whether the context holds the request and its reply.

        Some servers cut it silently.
        """
        return build_prompt(request, self.settings).max_tokens >= request.reply_tokens

    def ask(self, request: Request[ReplyT]) -> ReplyT | Failure:
        """Return the checked reply, or a `Failure` that says why there is none.

        Raises `CostLimitError` at a cap, and `StacksError` for a bad key, model or account.
        """
        if (stored := self.stored(request)) is not None:
            return stored
        if not self.fits(request):
            return Failure("the request is too long for the model's context", is_content_error=True)
        prompt = build_prompt(request, self.settings)
        # The first goes alone: a bad key then costs one request, and the prompt cache is warm.
        with self._exclusive:
            reply = None if self._has_sent else self._send(request, prompt)
            self._has_sent = True
        if reply is None:
            reply = self._send(request, prompt)
            if isinstance(reply, Failure) and reply.cause == RATE_LIMITED:
                with self._exclusive:  # It may have been crowded out by our own other requests.
                    reply = self._send(request, prompt)
        if not isinstance(reply, Failure):
            self.cache.put(cache_key(prompt), reply)
        self._track_failures(reply if isinstance(reply, Failure) else None)
        return reply

    def _send(self, request: Request[ReplyT], prompt: Prompt) -> ReplyT | Failure:
        if self._fatal:
            raise self._fatal
        if self._given_up:
            return Failure(
                "it was not asked, as earlier requests kept failing", is_content_error=False
            )
        try:
            sent = self._provider(request.job, prompt.server).send(prompt)
        except CostLimitError:
            raise
        except StacksError as error:
            self._fatal = error
            self._log.write(request.purpose, prompt, "stopped", str(error))
            raise
        reply = sent if isinstance(sent, Failure) else _check_completion(sent, request)
        outcome = reply.cause if isinstance(reply, Failure) else "answered"
        self._record_usage(request.purpose, prompt, sent, outcome)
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
            self._providers[server] = _provider_class(server)(
                server, self.settings.claude, self._budget
            )
        return self._providers[server]

    def _record_usage(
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

    def _track_failures(self, failure: Failure | None) -> None:
        """Count failures in a row, and stop sending once there are too many."""
        with self._lock:
            if failure and not self._given_up:
                self.usage.fallback_cause = failure.cause
            row = self._failures_in_a_row = [*self._failures_in_a_row, failure] if failure else []
            outages = sum(not each.is_content_error for each in row)
            self._given_up |= outages >= OUTAGE_AFTER or len(row) >= UNUSABLE_AFTER


def _provider_class(server: Server) -> "type[Provider]":
    if server.provider == "anthropic":
        from stack_pipeline.llm.providers.anthropic import AnthropicProvider

        return AnthropicProvider
    from stack_pipeline.llm.providers.openai import OpenAIProvider

    return OpenAIProvider


def _check_completion(completion: Completion, request: Request[ReplyT]) -> ReplyT | Failure:
    reply = parse_reply(completion.text, request.reply) if completion.ending == "finished" else None
    if reply is None:
        return Failure(
            _CAUSES.get(completion.ending, "the reply was not usable"), is_content_error=True
        )
    check = request.check(reply)
    return Failure(check, is_content_error=True) if check else reply
