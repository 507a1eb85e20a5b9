"""`stacks preview` and `stacks status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from stack_pipeline.cli.options import (
    EngineOption,
    FullOption,
    JsonOption,
    WorkspaceOption,
    open_workspace,
)
from stack_pipeline.cli.output import say, say_json
from stack_pipeline.core.formatting import counted, dollars, duration

if TYPE_CHECKING:
    from stack_pipeline.core.settings import Settings
    from stack_pipeline.services.status import Preview
    from stack_pipeline.store.results.runs import RunRecord


def preview_command(
    full: FullOption = False,
    engine: EngineOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say what a run would do and cost. It changes nothing."""
    from stack_pipeline.ingest.importing import inbox_files
    from stack_pipeline.services.status import preview

    opened = open_workspace(workspace)
    if engine:
        opened.change_settings({"engine": engine})
    expected, waiting = preview(opened, full), len(inbox_files(opened))
    if as_json:
        say_json(asdict(expected) | {"inbox_files": waiting})
        return
    if engine and opened.settings.llm_groups:
        from stack_pipeline.llm.consent import sending_notice

        say(sending_notice(opened.settings))
    say(describe_preview(expected, opened.settings))
    if waiting:
        say(f"Not counted: {counted(waiting, 'file')} in the inbox.")


def status_command(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show the latest runs."""
    from stack_pipeline.services.status import run_history

    opened = open_workspace(workspace)
    history = run_history(opened)
    if as_json:
        records = [asdict(record) for record in history]
        say_json((records[0] if records else {"status": "none"}) | {"runs": records})
        return
    settings = opened.settings
    say(f"{opened.root} (engine {settings.engine}, time zone {settings.timezone})")
    for record in history:
        started = record.started_at.astimezone(settings.zone)
        say(f"{started:%Y-%m-%d %H:%M}  {record.status:<9}  {describe_run(record)}")
    if not history:
        say("There has been no run yet. Start with `stacks run PATH`.")


def describe_preview(expected: "Preview", settings: "Settings") -> str:
    if not expected.days:
        return "Up to date: a run would analyse nothing."
    kind = "A full" if expected.mode == "full" else "An incremental"
    text = (
        f"{kind} run would analyse {counted(expected.days, 'day')} "
        f"({expected.first_day} to {expected.last_day}): "
        f"{counted(expected.new_messages, 'new message')} and "
        f"{expected.context_messages:,} of context, in about {duration(expected.seconds)}."
    )
    start = settings.writer_start
    is_written = start and expected.last_day and expected.last_day >= start
    if not expected.requests:
        return f"{text} It costs nothing{' but the written digest' if is_written else ''}."
    requests = counted(expected.requests, "request")
    text += f" The model would get about {requests}: {_describe_spending(expected)}."
    if is_written:
        text += " The written digest comes on top."
    if expected.passes_daily_cap:
        text += " That is over the daily cap: raise it, or let the work take several days."
    return text


def describe_run(record: "RunRecord") -> str:
    parts = [_describe_outcome(record)]
    if record.input_tokens:
        parts.append(f"The model: {_describe_spending(record)}.")
    if record.fallbacks:
        parts.append(describe_fallbacks(record))
    return " ".join(parts)


def describe_fallbacks(record: "RunRecord") -> str:
    cause = f" ({record.fallback_cause})" if record.fallback_cause else ""
    return (
        f"{counted(record.fallbacks, 'request')} to the model failed{cause} and kept the local "
        "result; a later run tries again."
    )


def _describe_outcome(record: "RunRecord") -> str:
    if record.status == "running":
        return f"{record.progress:.0%} done."
    if record.status == "stale":
        return f"Its process died at {record.progress:.0%}. `stacks run` goes on from there."
    if record.error:
        return f"{record.error.rstrip('.')}."
    if not record.days:
        return "Nothing was new."
    return (
        f"Analysed {counted(record.days, 'day')} with {counted(record.new_messages, 'new message')}"
        f"; the archive has {counted(record.stacks, 'stack')}."
    )


def _describe_spending(run: "Preview | RunRecord") -> str:
    tokens = f"{run.input_tokens:,} tokens in and {run.output_tokens:,} out"
    if run.cost_usd is None:
        return f"{tokens}, at a price that is not known for this model"
    return f"{tokens}, {dollars(run.cost_usd)}" if run.cost_usd else tokens
