"""Sends small independent questions, called cases, in batches, and caches each answer by itself.

So a day that gains messages pays only for the cases that changed, however they were batched.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from stack_pipeline.core.errors import StacksError
from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import CostLimitError
from stack_pipeline.llm.gateway.cache import cache_key
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import (
    PromptTurn,
    ReplyT,
    Request,
    build_prompt,
    spare_tokens,
    token_upper_bound,
)
from stack_pipeline.llm.servers import Job, server_for

TRIES = 3  # runs in which a case may fail for its content before the local result stands
_REQUEST_CHARACTERS = 60_000
_REQUEST_REPLY_TOKENS = 20_000
_TAG_TOKENS = 10  # around each case
_PERHAPS = "perhaps"  # noted of a failure that shrinks the next batch, and never ends the tries
_LEFT_OUT = Failure("the reply left a part out", is_content_error=True)

_ItemT = TypeVar("_ItemT")
_ResultT = TypeVar("_ResultT")


class CaseAnswer(BaseModel):
    case: int


AnswerT = TypeVar("AnswerT", bound=CaseAnswer)


class Answers(BaseModel, Generic[AnswerT]):
    answers: list[AnswerT]


@dataclass(frozen=True, slots=True)
class Case:
    text: str
    reply_tokens: int  # the most that its answer may take
    usual_reply_tokens: int  # for estimates
    size: int = 1  # how much of a request's capacity it uses


Results = dict[Case, list[AnswerT] | Failure]


@dataclass(frozen=True)
class Task(Generic[AnswerT]):
    """The instructions and the reply's schema for one kind of case."""

    purpose: str
    instructions: str
    reply: type[Answers[AnswerT]]
    job: Job = "grouping"
    answers_all: bool = False  # If not, the model answers only where the draft is wrong.

    def request(self, cases: Sequence[Case]) -> Request[Answers[AnswerT]]:
        text = "\n".join(f"<case {n}>\n{case.text}\n</case>" for n, case in enumerate(cases, 1))
        return Request(
            self.purpose,
            self.instructions,
            [PromptTurn("user", text)],
            self.reply,
            reply_tokens=sum(case.reply_tokens for case in cases),
            job=self.job,
            recurring=True,
        )


class Judge:
    """Answers cases from the cache where it can, and else by concurrent requests to the model.

    An error of the kinds in `stops_on` is raised. Any other, such as a bad key or a cap, only fails
    its request, for callers that have an offline result to fall back on.
    """

    def __init__(
        self, gateway: Gateway, stops_on: tuple[type[StacksError], ...] = (StacksError,)
    ) -> None:
        self.gateway = gateway
        self.settings = gateway.settings.claude
        self._stops_on = stops_on

    def room(self, task: Task[AnswerT]) -> int:
        """Return the most tokens that a case and its answer may take."""
        return spare_tokens(task.request([Case("", 0, 0)]), self.gateway.settings) - _TAG_TOKENS

    def ask_each(self, requests: Sequence[Request[ReplyT]]) -> list[ReplyT | Failure]:
        """Return the reply to each of some whole requests, or why it failed."""

        def ask(request: Request[ReplyT]) -> ReplyT | Failure:
            try:
                return self.gateway.ask(request)
            except StacksError as error:
                return self._as_failure(error)

        return self._side_by_side(ask, requests)

    def answer(
        self, task: Task[AnswerT], cases: Sequence[Case], capacity: int
    ) -> list[list[AnswerT] | Failure]:
        """Return, for each case, the model's answers to it (perhaps none) or why it failed.

        `capacity` is the largest total `size` of the cases in one request.
        """
        results: Results[AnswerT] = {}
        tries: dict[Case, int] = {}
        for case in dict.fromkeys(cases):
            key = self._key(task, case)
            if (stored := self.gateway.cache.get(key, task.reply)) is not None:
                results[case] = stored.answers
                continue
            causes = self.gateway.cache.failures(key)
            if len(sure := [cause for cause in causes if cause != _PERHAPS]) >= TRIES:
                results[case] = Failure(sure[-1], is_content_error=True)
            else:
                tries[case] = min(len(causes), TRIES - 1)
        if tries:
            results |= self._send_batches(task, list(_batches(tries, capacity, self.room(task))))
        return [results[case] for case in cases]

    def _send_batches(self, task: Task[AnswerT], batches: list[list[Case]]) -> Results[AnswerT]:
        answered = self._side_by_side(lambda batch: self._send_batch(task, batch), batches)
        self.gateway.usage.fallbacks += sum(
            any(isinstance(result, Failure) for result in batch.values()) for batch in answered
        )
        return {case: result for batch in answered for case, result in batch.items()}

    def _side_by_side(
        self, work: Callable[[_ItemT], _ResultT], items: Sequence[_ItemT]
    ) -> list[_ResultT]:
        """Return the result for each item. After an error, no further item is begun."""
        stopping = Event()

        def guarded(item: _ItemT) -> list[_ResultT]:
            try:
                return [] if stopping.is_set() else [work(item)]
            except BaseException:
                stopping.set()
                raise

        server = server_for("writing", self.gateway.settings)
        # A model on this machine answers one request at a time, and the rest would time out.
        is_queued = server.provider == "openai" and server.is_local
        is_chosen = "concurrency" in self.settings.model_fields_set
        with ThreadPoolExecutor(
            1 if is_queued and not is_chosen else self.settings.concurrency
        ) as pool:
            try:
                return [result for own in pool.map(guarded, items) for result in own]
            finally:
                stopping.set()

    def _as_failure(self, error: StacksError) -> Failure:
        if isinstance(error, self._stops_on):
            raise error
        self.gateway.usage.fallback_cause = str(error)
        return Failure(str(error), is_content_error=False)

    def _send_batch(self, task: Task[AnswerT], batch: list[Case]) -> Results[AnswerT]:
        try:
            reply = self.gateway.ask(task.request(batch))
        except StacksError as error:
            if len(batch) == 1 or not isinstance(error, CostLimitError):
                return dict.fromkeys(batch, self._as_failure(error))
            # What is left under the cap may still cover a smaller request.
            half = len(batch) // 2
            return self._send_batch(task, batch[:half]) | self._send_batch(task, batch[half:])
        cache = self.gateway.cache
        if isinstance(reply, Failure):
            if reply.is_content_error or (reply.may_be_content and len(batch) > 1):
                cause = reply.cause if reply.is_content_error else _PERHAPS
                for case in batch:
                    cache.note_failure(self._key(task, case), cause)
            return dict.fromkeys(batch, reply)
        numbers = [answer.case for answer in reply.answers]
        counts_from_zero = task.answers_all and numbers == list(range(len(batch)))
        results: Results[AnswerT] = {}
        for number, case in enumerate(batch, 0 if counts_from_zero else 1):
            results[case] = own = [each for each in reply.answers if each.case == number]
            if own or not task.answers_all:
                cache.put(self._key(task, case), task.reply(answers=own))
            else:
                results[case] = _LEFT_OUT
                self.gateway.usage.fallback_cause = _LEFT_OUT.cause
                cache.note_failure(self._key(task, case), _LEFT_OUT.cause)
        return results

    def _key(self, task: Task[Any], case: Case) -> str:
        return cache_key(build_prompt(task.request([case]), self.gateway.settings))


def _batches(tries: dict[Case, int], capacity: int, room: int) -> Iterator[list[Case]]:
    """Split the cases into batches that take at most `room` tokens with their answers.

    Cases that failed before go in smaller batches, so that one bad case cannot make the rest fail.
    """
    batch: list[Case] = []
    filled = 0.0
    for case, failed in tries.items():
        share = 3**failed * max(
            case.size / capacity,
            failed == TRIES - 1,  # On its last try it goes alone.
            len(case.text) / _REQUEST_CHARACTERS,
            case.reply_tokens / _REQUEST_REPLY_TOKENS,
            (token_upper_bound(case.text) + case.reply_tokens + _TAG_TOKENS) / room,
        )
        if batch and round(filled + share, 6) > 1:
            yield batch
            batch, filled = [], 0.0
        batch.append(case)
        filled += share
    if batch:
        yield batch
