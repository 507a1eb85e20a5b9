"""The one way to a model: it builds, caches, pays for, checks and logs every request."""

import re
from threading import Lock
from typing import TYPE_CHECKING

from stack_pipeline.core.errors import InputError, StacksError
from stack_pipeline.core.records import Usage
from stack_pipeline.llm.gateway.budget import Budget, CostLimitError
from stack_pipeline.llm.gateway.cache import ReplyCache, cache_key
from stack_pipeline.llm.gateway.log import Log
from stack_pipeline.llm.gateway.parsing import parse_reply
from stack_pipeline.llm.gateway.prices import cost, price_of
from stack_pipeline.llm.outcomes import NOT_STORED, RATE_LIMITED, Completion, Failure, TokenCounts
from stack_pipeline.llm.prompt import (
    CHARACTERS_PER_TOKEN,
    Prompt,
    ReplyT,
    Request,
    build_prompt,
)
from stack_pipeline.llm.servers import Server
from stack_pipeline.store.workspace import Workspace

if TYPE_CHECKING:
    from stack_pipeline.llm.providers.base import Provider

# After this many failures in a row, the rest of the run sends nothing.
OUTAGE_AFTER = 4
UNUSABLE_AFTER = 25

_CAUSES = {"cut off": "the reply was cut off", "declined": "the model declined to answer"}
_WORD = re.compile(r"[A-Za-z]+|\d+")  # Each takes at least one token.
_FEWEST_CUT_TOKENS = 256  # No context is smaller, so a lower count is not a real one.


class Gateway:
    """Sends the requests of one run or question, under one budget. Threads may share it.

    With `stored_only` it sends nothing, and a request that has no cached reply fails.
    """

    def __init__(
        self, workspace: Workspace, max_cost: float | None = None, stored_only: bool = False
    ) -> None:
        self._stored_only = stored_only
        self.settings = workspace.settings
        self.usage = Usage()
        self.cache = ReplyCache(workspace.cache)
        self._dollars = Budget(workspace, max_cost, in_tokens=False)
        self._tokens = Budget(workspace, max_cost, in_tokens=True)
        self._log = Log(workspace.logs)
        self._secrets = workspace.secrets
        self._providers: dict[Server, Provider] = {}
        self._lock = Lock()
        self._exclusive = Lock()  # while it is held, no other request starts
        self._has_sent = False
        self._fatal: StacksError | None = None
        self._failures_in_a_row: list[Failure] = []
        self._given_up = False

    def ask(self, request: Request[ReplyT], reuse: bool = True) -> ReplyT | Failure:
        """Return the checked reply, or a `Failure` that says why there is none.

        Raises `CostLimitError` at a cap, and `StacksError` for a bad key, model or account.
        """
        prompt = build_prompt(request, self.settings)
        if reuse and (stored := self.cache.get(cache_key(prompt), request.reply)) is not None:
            return stored
        if self._stored_only:
            return Failure(NOT_STORED, is_content_error=False)
        if prompt.spare_tokens < 0:
            return Failure("the request is too long for the model's context", is_content_error=True)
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
            sent = self.provider(prompt.server).send(prompt)
        except CostLimitError:
            raise
        except StacksError as error:
            self._fatal = error
            self._log.write(request.purpose, prompt, "stopped", str(error))
            raise
        reply = sent if isinstance(sent, Failure) else _check_completion(sent, prompt, request)
        outcome = reply.cause if isinstance(reply, Failure) else "answered"
        self._record_usage(request.purpose, prompt, sent, outcome)
        return reply

    def provider(self, server: Server) -> "Provider":
        """Return the client of a server. Raises if no model was chosen, or a cap cannot hold."""
        if not self.settings.llm_writes:
            raise InputError("nothing is sent until you choose a model, with `stacks writer`")
        budget = self._dollars if price_of(server.model, self.settings.claude) else self._tokens
        if budget.needs_a_price:
            raise InputError(
                f"{server.model} has no known price, so a cost cap cannot hold: give its input and "
                f'output prices (0 if it is free) under [claude.prices."{server.model}"] in '
                "settings.toml"
            )
        if server not in self._providers:
            keyed = server.with_key(self._secrets)
            self._log.pasted_key = keyed.pasted_key
            self._providers[server] = _provider_class(server)(keyed, self.settings.claude, budget)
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


def _check_completion(
    completion: Completion, prompt: Prompt, request: Request[ReplyT]
) -> ReplyT | Failure:
    if _was_cut(prompt, read := completion.tokens.all_input):
        return Failure(
            f"the server cut the prompt to {read:,} tokens; give it a context of "
            f"{prompt.server.context_tokens:,} (in Ollama, with OLLAMA_CONTEXT_LENGTH)",
            is_content_error=False,
        )
    reply = parse_reply(completion.text, request.reply) if completion.ending == "finished" else None
    if reply is None:
        return Failure(
            _CAUSES.get(completion.ending, "the reply was not usable"), is_content_error=True
        )
    check = request.check(reply)
    return Failure(check, is_content_error=True) if check else reply


def _was_cut(prompt: Prompt, read: int) -> bool:
    """Return whether the server read too few tokens for the whole prompt, as Ollama may do.

    Such a count is below the number of words, or fills a context of 2,048, 4,096 and so on.
    """
    if prompt.server.provider == "anthropic" or read < _FEWEST_CUT_TOKENS:
        return False
    fills_a_context = read >= 2047 and 1 in (read.bit_count(), (read + 1).bit_count())
    words = sum(len(_WORD.findall(turn.text)) for turn in prompt.turns)
    return read < words or (fills_a_context and read < len(prompt.text) / CHARACTERS_PER_TOKEN)
