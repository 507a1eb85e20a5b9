"""`stacks forget`."""

from typing import Annotated

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, YesOption, open_workspace
from stack_pipeline.cli.output import confirm, say, say_json, warn
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import counted

_WHAT = {
    "message": "{} with the id {}",
    "person": "{} by {}",
    "conversation": "{} in {}",
    "deleted": "the deleted or replaced text of {}",
}
_ALSO_REMOVED = (
    "This cannot be undone. It also removes the model's stored replies and their log, its "
    "summaries from that day on, the written digests, and each imported export in inbox/ that "
    "holds the text."
)


def forget_command(
    message: Annotated[
        str | None, typer.Option(metavar="ID", help="One message, by the id that exports give it.")
    ] = None,
    person: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="All that this author wrote, by name or author_id. Repeat it for each account.",
        ),
    ] = None,
    conversation: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="A whole conversation, by name or id. With --message, where to look for the id.",
        ),
    ] = None,
    deleted: Annotated[
        bool,
        typer.Option("--deleted", help="All text that was deleted or edited away at the source."),
    ] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Remove a message, a person or a conversation for good. Later imports skip it."""
    from stack_pipeline.defs.launch import launch_run
    from stack_pipeline.pipeline.plan import make_plan
    from stack_pipeline.services.forgetting import find_subject, forget
    from stack_pipeline.services.namesakes import AmbiguousPersonError
    from stack_pipeline.store.results.runs import latest_runs

    opened = open_workspace(workspace)
    try:
        subject, count = find_subject(opened, message, person, conversation, deleted)
    except AmbiguousPersonError as error:
        warn("\n".join(error.choices))
        raise InputError(error.advice) from None
    names = " and ".join(map(repr, (subject.name, *subject.other_names)))
    what = _WHAT[subject.kind].format(counted(count, "message"), names)
    for note in subject.notes:
        warn(note)
    confirm(f"Forget {what}? {_ALSO_REMOVED}", yes)
    days = 0
    with opened.writing():
        traces = forget(opened, subject)
        for file in traces.removed:
            warn(f"Removed {file}, which held it.")
        (warn if as_json else say)(f"Forgot {what}.")
        for file in traces.left:
            warn(f"It is still in {file}, with more that was never imported. Edit or delete that.")
        with opened.database.read() as connection:
            was_analysed = bool(latest_runs(connection, 1))
        if was_analysed and make_plan(opened).days_for_llm(opened.settings):
            warn("The days from then on have no topics until `stacks run`, which will cost money.")
        elif was_analysed:
            warn("Analysing the days from then on again.")
            days = launch_run(opened).days
    if as_json:
        say_json({"forgotten": count, "days": days, "still_in": [*map(str, traces.left)]})
