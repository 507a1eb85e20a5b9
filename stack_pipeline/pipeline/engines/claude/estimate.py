"""A judge that sends nothing, and counts what it would have cost to ask."""

from collections import defaultdict
from dataclasses import dataclass

from stack_pipeline.models.llm.gateway import Gateway
from stack_pipeline.models.llm.gateway.prices import cost, price_of
from stack_pipeline.models.llm.outcomes import Tokens
from stack_pipeline.models.llm.prompt import CHARACTERS_PER_TOKEN, assemble, prompt_text
from stack_pipeline.pipeline.engines.claude.passes.cases import AnswerT, Case, Judge, Results, Task
from stack_pipeline.store.workspace import Workspace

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


class CountingJudge(Judge):
    """Takes stored answers as they are, and goes on as if Claude had nothing to say of the rest."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(Gateway(workspace))
        self.weight = 1.0  # how many requests of the whole run each one stands for
        self._tally: dict[str, float] = defaultdict(float)

    def estimate(self) -> Estimate:
        tally, settings = self._tally, self.settings
        models = (settings.grouping_model, settings.writing_model)
        is_priced = all(price_of(model, settings) for model in models)
        return Estimate(
            requests=round(tally["requests"]),
            input_tokens=round(tally["input"]),
            output_tokens=round(tally["output"]),
            cost_usd=round(tally["dollars"], 6) if is_priced else None,
            seconds=round(tally["seconds"]),
        )

    def _settle(self, task: Task[AnswerT], packs: list[list[Case]]) -> Results[AnswerT]:
        side_by_side = min(len(packs), self.settings.concurrency)
        for pack in packs:
            body = assemble(task.request(pack), self.settings)
            tokens = Tokens(
                input=len(prompt_text(body)) // CHARACTERS_PER_TOKEN,
                output=sum(case.usual_reply_tokens for case in pack),
            )
            counts = {
                "requests": 1,
                "input": tokens.input,
                "output": tokens.output,
                "dollars": cost(tokens, price_of(body["model"], self.settings)),
                "seconds": (_SECONDS_TO_START + tokens.output / _TOKENS_A_SECOND) / side_by_side,
            }
            for name, count in counts.items():
                self._tally[name] += self.weight * count
        return {case: [] for pack in packs for case in pack}
