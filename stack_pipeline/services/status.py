"""What runs have done, and what the next one would do. Neither changes anything."""

from dataclasses import dataclass
from datetime import date

from stack_pipeline.pipeline.plan import make_plan
from stack_pipeline.store.archive.messages import sample_messages
from stack_pipeline.store.results.runs import Mode, RunRecord, latest_runs
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.language import ENGLISH, WORDS_TO_JUDGE
from stack_pipeline.text.parsing import parse

_FEWEST_FOREIGN, _FOREIGN_SHARE = 5, 0.3  # of the messages, for the hint on another model

# Round figures from the speed benchmark, for an estimate.
_START_SECONDS = 5
_MESSAGES_A_SECOND = 800


@dataclass(frozen=True)
class Preview:
    mode: Mode
    engine: str
    days: int
    first_day: date | None
    last_day: date | None
    new_messages: int
    context_messages: int
    seconds: float
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None for a model with no known price
    passes_daily_cap: bool = False


def run_history(workspace: Workspace, limit: int = 10) -> list[RunRecord]:
    """Return the latest runs first. One whose process died has the status stale."""
    # Asked on both sides of the read, or a run that starts or ends meanwhile would look dead.
    alive = workspace.is_being_written()
    with workspace.database.read() as connection:
        records = latest_runs(connection, limit)
    for record in records:
        if record.status == "running" and not alive and not workspace.is_being_written():
            record.status = "stale"
    return records


def preview(workspace: Workspace, full: bool = False) -> Preview:
    plan = make_plan(workspace, full)
    seconds = _START_SECONDS + plan.size(plan.days) / _MESSAGES_A_SECOND if plan.days else 0
    days, spending = {*plan.days, *plan.emptied}, {}
    if plan.days_for_llm(workspace.settings):
        from stack_pipeline.pipeline.estimate import estimate

        expected = estimate(workspace, plan, full)
        seconds += expected.seconds
        names = ("requests", "input_tokens", "output_tokens", "cost_usd")
        spending = {name: getattr(expected, name) for name in names}
        limits = workspace.settings.claude
        spending["passes_daily_cap"] = (
            expected.input_tokens + expected.output_tokens > limits.daily_cap_tokens
            if expected.cost_usd is None
            else expected.cost_usd > limits.daily_cap_usd
        )
    return Preview(
        mode=plan.mode,
        engine=workspace.settings.engine,
        days=len(days),
        first_day=min(days, default=None),
        last_day=max(days, default=None),
        new_messages=plan.new_messages,
        context_messages=plan.context_messages,
        seconds=round(seconds),
        **spending,
    )


def language_hint(workspace: Workspace) -> str | None:
    """A sentence that suggests the multilingual model, if much of the chat is not in English."""
    if workspace.settings.embedding.model == "multilingual":
        return None
    with workspace.database.read() as connection:
        texts = [parse(one.content) for one in sample_messages(connection, 500) if not one.is_bot]
    languages = [text.language for text in texts if len(text.prose_words) > WORDS_TO_JUDGE]
    foreign = sum(language != ENGLISH for language in languages)
    if foreign < max(_FEWEST_FOREIGN, _FOREIGN_SHARE * len(languages)):
        return None
    return (
        f"About {foreign / len(languages):.0%} of the longer messages do not look like English. "
        "To match them by meaning too, run `stacks config embedding.model multilingual` "
        "(a download of 480 MB)."
    )
