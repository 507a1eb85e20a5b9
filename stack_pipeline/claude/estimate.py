"""What a run would send and cost. It builds the real requests, but sends and writes nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import log2

from stack_pipeline.claude.engine import ReviewedEngine
from stack_pipeline.claude.gateway import Gateway
from stack_pipeline.claude.gateway.prices import cost, price_of
from stack_pipeline.claude.outcomes import Failure, Tokens
from stack_pipeline.claude.passes.cases import AnswerT, Case, Judge, Task
from stack_pipeline.claude.prompt import CHARACTERS_PER_TOKEN, assemble, prompt_text
from stack_pipeline.claude.rehearsal import Rehearsal
from stack_pipeline.engines.local import LocalEngine
from stack_pipeline.records import Talk
from stack_pipeline.workspace import Workspace

# So many messages are rehearsed in full, and half as many more each time the archive doubles.
SAMPLE_MESSAGES = 4000
# Assumed, not measured.
_SECONDS_TO_START = 3
_TOKENS_A_SECOND = 60


@dataclass(frozen=True)
class Estimate:
    requests: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None  # None if a model has no known price
    seconds: float


def estimate(workspace: Workspace, days: Iterable[Sequence[Talk]]) -> Estimate:
    settings = workspace.settings
    judge = _CountingJudge(Gateway(workspace))
    rehearsal = None
    seen = rehearsed = weight = rehearsed_weight = 0
    for talks in days:
        seen += _size(talks)
        weight += _weight(talks)
        if rehearsed < SAMPLE_MESSAGES * (1 + log2(max(1, seen / SAMPLE_MESSAGES)) / 2):
            if rehearsal is None:
                engine = ReviewedEngine(settings, LocalEngine(settings), judge)
                rehearsal = Rehearsal(engine, settings)
            sample = _latest(talks, SAMPLE_MESSAGES, settings.context_messages)
            rehearsal.take(sample)
            rehearsed += _size(sample)
            rehearsed_weight += _weight(sample)
    total = Counter({name: n * weight / rehearsed_weight for name, n in judge.tally.items()})
    models = (settings.claude.grouping_model, settings.claude.writing_model)
    is_priced = all(price_of(model, settings.claude) for model in models)
    return Estimate(
        requests=round(total["requests"]),
        input_tokens=round(total["input"]),
        output_tokens=round(total["output"]),
        cost_usd=round(total["microdollars"] / 1e6, 6) if is_priced else None,
        seconds=round(total["seconds"]),
    )


class _CountingJudge(Judge):
    """Takes stored answers as they are, and counts the rest as if Claude had no objection."""

    def __init__(self, gateway: Gateway) -> None:
        super().__init__(gateway)
        self.tally: Counter[str] = Counter()

    def _settle(
        self, task: Task[AnswerT], packs: list[list[Case]]
    ) -> dict[Case, list[AnswerT] | Failure]:
        for pack in packs:
            body = assemble(task.request(pack), self.settings)
            tokens = Tokens(
                input=len(prompt_text(body)) // CHARACTERS_PER_TOKEN,
                output=sum(case.usual_reply_tokens for case in pack),
            )
            seconds = _SECONDS_TO_START + tokens.output / _TOKENS_A_SECOND
            self.tally.update(
                requests=1,
                input=tokens.input,
                output=tokens.output,
                microdollars=round(1e6 * cost(tokens, price_of(body["model"], self.settings))),
                seconds=round(seconds / min(len(packs), self.settings.concurrency)),
            )
        return {case: [] for pack in packs for case in pack}


def _size(talks: Sequence[Talk]) -> int:
    return sum(len(talk.messages) for talk in talks)


def _weight(talks: Sequence[Talk]) -> int:
    """Roughly the characters that a day puts into prompts, to scale the sample by."""
    return 1500 + sum(40 + min(len(m.content), 800) for talk in talks for m in talk.messages)


def _latest(talks: Sequence[Talk], most: int, context: int) -> Sequence[Talk]:
    """A very long day is judged by its end."""
    if _size(talks) <= most:
        return talks
    messages = sorted((m for talk in talks for m in talk.messages), key=lambda m: m.created_at)
    kept = {message.key for message in messages[-most:]}
    return [
        replace(
            talk,
            context=[*talk.context, *talk.messages[: -len(own)]][-context:],
            messages=own,
            fixed={key: link for key, link in talk.fixed.items() if key in kept},
        )
        for talk in talks
        if (own := [message for message in talk.messages if message.key in kept])
    ]
