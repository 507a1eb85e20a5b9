"""Small independent questions, packed several to a request but remembered one by one.

So a day that gains messages pays only for the cases that changed, however they were packed.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from stack_pipeline.llm.gateway import Gateway
from stack_pipeline.llm.gateway.budget import CostLimitError
from stack_pipeline.llm.gateway.replies import key_of
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.prompt import PromptTurn, Request, assemble
from stack_pipeline.llm.servers import Job

TRIES = 3  # runs in which a case may fail for its content before the local result stands
_REQUEST_CHARACTERS = 24_000
_REQUEST_REPLY_TOKENS = 6_000


class CaseAnswer(BaseModel):
    case: int


AnswerT = TypeVar("AnswerT", bound=CaseAnswer)


class Answers(BaseModel, Generic[AnswerT]):
    answers: list[AnswerT]


@dataclass(frozen=True, slots=True)
class Case:
    text: str
    reply_tokens: int  # at most
    usual_reply_tokens: int  # for estimates
    size: int = 1  # towards a request's capacity


Results = dict[Case, list[AnswerT] | Failure]


@dataclass(frozen=True)
class Task(Generic[AnswerT]):
    purpose: str
    instructions: str
    reply: type[Answers[AnswerT]]
    job: Job = "grouping"
    answers_all: bool = False  # else only the cases in which the draft is wrong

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
    """Gets each case answered: from the store if it can, else by Claude, side by side."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.settings = gateway.settings.claude

    def answer(
        self, task: Task[AnswerT], cases: Sequence[Case], capacity: int
    ) -> list[list[AnswerT] | Failure]:
        """For each case, all that the reply said of it, which may be nothing."""
        results: Results[AnswerT] = {}
        tries: dict[Case, int] = {}
        for case in dict.fromkeys(cases):
            key = self._key(task, case)
            if (stored := self.gateway.replies.get(key, task.reply)) is not None:
                results[case] = stored.answers
            elif len(causes := self.gateway.replies.failures(key)) >= TRIES:
                results[case] = Failure(causes[-1], of_content=True)
            else:
                tries[case] = len(causes)
        results |= self._settle(task, list(_packs(tries, capacity)))
        return [results[case] for case in cases]

    def _settle(self, task: Task[AnswerT], packs: list[list[Case]]) -> Results[AnswerT]:
        stopping = Event()

        def work(pack: list[Case]) -> Results[AnswerT]:
            try:
                return {} if stopping.is_set() else self._ask(task, pack)
            except BaseException:
                stopping.set()
                raise

        with ThreadPoolExecutor(self.settings.concurrency) as pool:
            try:
                settled = list(pool.map(work, packs))
            finally:
                stopping.set()
        self.gateway.usage.fallbacks += sum(
            any(isinstance(result, Failure) for result in pack.values()) for pack in settled
        )
        return {case: result for pack in settled for case, result in pack.items()}

    def _ask(self, task: Task[AnswerT], pack: list[Case]) -> Results[AnswerT]:
        try:
            reply = self.gateway.ask(task.request(pack))
        except CostLimitError:
            if len(pack) == 1:
                raise
            # What is left under the cap may still cover a smaller request.
            half = len(pack) // 2
            return self._ask(task, pack[:half]) | self._ask(task, pack[half:])
        store = self.gateway.replies
        if isinstance(reply, Failure):
            if reply.of_content:
                for case in pack:
                    store.note_failure(self._key(task, case), reply.cause)
            return dict.fromkeys(pack, reply)
        numbers = [answer.case for answer in reply.answers]
        counts_from_zero = task.answers_all and numbers == list(range(len(pack)))
        results: Results[AnswerT] = {}
        for number, case in enumerate(pack, 0 if counts_from_zero else 1):
            results[case] = own = [each for each in reply.answers if each.case == number]
            store.put(self._key(task, case), task.reply(answers=own))
        return results

    def _key(self, task: Task[Any], case: Case) -> str:
        return key_of(assemble(task.request([case]), self.gateway.settings))


def _packs(tries: dict[Case, int], capacity: int) -> Iterator[list[Case]]:
    """Cases that failed before go in smaller packs, so that one bad case cannot sink the rest."""
    pack: list[Case] = []
    filled = 0.0
    for case, failed in tries.items():
        share = 3**failed * max(
            case.size / capacity,
            len(case.text) / _REQUEST_CHARACTERS,
            case.reply_tokens / _REQUEST_REPLY_TOKENS,
        )
        if pack and round(filled + share, 6) > 1:
            yield pack
            pack, filled = [], 0.0
        pack.append(case)
        filled += share
    if pack:
        yield pack
