"""`stacks recipients`, and the posting that `stacks digest --post` does."""

from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption, open_workspace
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.cli.secrets import with_secret
from stack_pipeline.core.errors import InputError
from stack_pipeline.core.formatting import first_few

if TYPE_CHECKING:
    from stack_pipeline.services.delivery.recipients import Recipient
    from stack_pipeline.store.workspace import Workspace

_NAMES_SHOWN = 10
_ATTEMPTS_SHOWN = 3
_NONE = "there are no recipients; `stacks recipients add --help` says how to add one"

app = typer.Typer(rich_markup_mode=None)
NameArgument = Annotated[str, typer.Argument(help="As `stacks recipients` lists it.")]


@app.callback(invoke_without_command=True)
def recipients_command(
    context: typer.Context, as_json: JsonOption = False, workspace: WorkspaceOption = None
) -> None:
    """List, add, test or remove the places that the digest is posted to."""
    if context.invoked_subcommand is None:
        list_command(as_json, workspace)
    elif workspace or as_json:
        raise InputError(f"options go after `{context.invoked_subcommand}`")


@app.command("list")
def list_command(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """List each recipient, with its latest deliveries and tests."""
    from stack_pipeline.services.delivery.recipients import list_recipients
    from stack_pipeline.services.delivery.reports import describe_attempt

    opened = open_workspace(workspace)
    recipients = list_recipients(opened)
    if as_json:
        say_json([asdict(one) for one in recipients])
        return
    zone = opened.settings.zone
    for one in recipients:
        say(_describe_recipient(one))
        if when := one.accepted_at or one.delivered_at:
            outcome = "accepted" if one.accepted_at else "delivered"
            say(f"  last {outcome} {when.astimezone(zone):%Y-%m-%d %H:%M}")
        else:
            say("  no digest yet")
        if one.advice and not one.error:
            say(f"  {one.advice}")
        for attempt in one.log[:_ATTEMPTS_SHOWN]:
            say(
                f"  {attempt.tried_at.astimezone(zone):%Y-%m-%d %H:%M}  {describe_attempt(attempt)}"
            )
        if one.error:
            say(f"  to be tried again: {one.error}")
        if one.retry_at:
            when = max(one.retry_at, datetime.now(UTC)).astimezone(zone)
            say(f"  next try at {when:%H:%M}, if `stacks serve` is running")
        if one.problem and one.problem != one.error:
            say(f"  cannot be posted to from here: {one.problem}")
    if not recipients:
        say(f"{_NONE.capitalize()}.")


@app.command("add")
def add_command(
    service: Literal[
        "slack", "discord", "teams", "mattermost", "zulip", "matrix", "email", "webhook"
    ],
    secret_env: Annotated[
        str | None,
        typer.Option(
            metavar="VARIABLE",
            help="The environment variable that holds the webhook's address, token or password. "
            "Without it, a terminal asks for the secret, and it is kept in a private file.",
        ),
    ] = None,
    secret_file: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Or the file that holds it.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="The server: Zulip's, Matrix's, or smtp://USER@HOST:PORT.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(help="The channel, room or e-mail address. Not for a webhook.")
    ] = None,
    sender: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Of the e-mail, or of Zulip's bot.")
    ] = None,
    topic: Annotated[str | None, typer.Option(help="Zulip's. Default: Digest.")] = None,
    weekly: Annotated[
        str | None, typer.Option(metavar="DAY", help="Once a week, such as on monday.")
    ] = None,
    conversations: Annotated[
        list[str] | None,
        typer.Option("--conversation", metavar="NAME", help="Only this one. Repeat it for more."),
    ] = None,
    also: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="This one too, though it is not public. Repeat it for more."
        ),
    ] = None,
    reader: Annotated[
        str | None,
        typer.Option("--for", metavar="NAME", help="Put this person's own section first."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call it. Default: the service.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Change one, and go on from its last delivery.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Add a place to post the digest to. This command sends nothing."""
    from stack_pipeline.core.settings.recipients import RecipientSettings
    from stack_pipeline.services.delivery.recipients import add_recipient
    from stack_pipeline.services.guides import guide_for
    from stack_pipeline.store.secrets import is_pasted

    opened = open_workspace(workspace)
    earlier = opened.settings.recipients.get(name or service) if replace else None

    def add(secret: str) -> "Recipient":
        return add_recipient(
            opened,
            service,
            name,
            conversations=conversations or (),
            also=also or (),
            replace=replace,
            secret=secret,
            secret_env=secret_env,
            secret_file=str(secret_file.absolute()) if secret_file else None,
            url=url,
            to=to,
            sender=sender,
            topic=topic,
            weekly=weekly and weekly.lower(),
            reader=reader,
        )

    guide = guide_for(RecipientSettings(service=service, to=to or ""))
    is_stored = bool(earlier and is_pasted(earlier.secret_file) and not (secret_env or secret_file))
    added = with_secret(guide, add, is_stored)
    if as_json:
        say_json(asdict(added))
        return
    say(f"Added {_describe_recipient(added)}")
    if added.advice and not added.accepted_at:
        warn(added.advice)
    if added.gets and not earlier:
        say("While `stacks serve` runs, its first digest goes out within a couple of minutes.")
    say(f"`stacks recipients test {added.name}` tries it, and `stacks digest --post` delivers now.")


@app.command("test")
def test_command(name: NameArgument, workspace: WorkspaceOption = None) -> None:
    """Send a short post with no chat in it."""
    from stack_pipeline.services.delivery.recipients import send_test

    say(send_test(open_workspace(workspace), name))


@app.command("remove")
def remove_command(name: NameArgument, workspace: WorkspaceOption = None) -> None:
    """Stop posting there."""
    from stack_pipeline.services.delivery.recipients import remove_recipient

    remove_recipient(open_workspace(workspace), name)
    say(f"Removed {name}.")


def post(workspace: "Workspace", as_json: bool) -> None:
    from stack_pipeline.services.delivery.posting import post_digests, raise_failures
    from stack_pipeline.services.digest.period import waiting_note
    from stack_pipeline.store.archive.arrivals import waiting_count

    if not (reports := post_digests(workspace)):
        raise InputError(_NONE)
    if as_json:
        say_json([asdict(report) for report in reports])
    elif lines := [report.describe() for report in reports if not report.error]:
        say("\n".join(lines))
    with workspace.database.read() as connection:
        if waiting := waiting_count(connection):
            warn(f"{waiting_note(waiting)} `stacks run` does that.")
    raise_failures(reports)


def _describe_recipient(one: "Recipient") -> str:
    facts = [
        f"{one.service} {one.to}".strip(),
        f"each {one.weekly.capitalize()}" if one.weekly else "daily",
        one.reader and f"for {one.reader}",
    ]
    text = f"{one.name}: {', '.join(filter(None, facts))}"
    later = "" if one.conversations else ", and public conversations that come later"
    text += (
        f"\n  gets {'only ' * bool(one.conversations)}{_names(one.gets) or 'nothing yet'}{later}"
    )
    if one.withheld:
        text += (
            f"\n  withheld, as they are not known to be public: {_names(one.withheld)}"
            f"\n  to post those too: `stacks sharing allow {one.name} NAME`, or `--all`"
        )
    return text


def _names(names: tuple[str, ...]) -> str:
    return first_few(names, _NAMES_SHOWN, "; ")
