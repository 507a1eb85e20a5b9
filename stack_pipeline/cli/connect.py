"""`stacks connect`, `stacks sync` and `stacks disconnect`."""

import re
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stack_pipeline.cli.options import JsonOption, WorkspaceOption
from stack_pipeline.cli.output import say, say_json, warn
from stack_pipeline.cli.progress import progress_shown
from stack_pipeline.cli.secrets import with_secret
from stack_pipeline.core.errors import StacksError
from stack_pipeline.core.formatting import counted, first_few

if TYPE_CHECKING:
    from stack_pipeline.core.settings.connections import ConnectionSettings
    from stack_pipeline.ingest.connectors.connector import TokenAccess
    from stack_pipeline.store.workspace import Workspace

_NAMES_SHOWN = 30
_UNENCRYPTED = re.compile(r"http://(?!(localhost|127\.0\.0\.1|\[::1\])(:|/|$))")
_NO_CONNECTIONS = "There are no connections; `stacks connect --help` says how to add one."


def connect_command(
    service: Annotated[
        Literal["slack", "discord", "zulip", "matrix"] | None,
        typer.Argument(help="Leave it out to list the connections."),
    ] = None,
    token_env: Annotated[
        str | None,
        typer.Option(
            metavar="VARIABLE",
            help="The environment variable that holds the token. Without it, a terminal asks for "
            "the token, and it is kept in a private file.",
        ),
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(
            metavar="@NAME:SERVER", help="Matrix: the account to sign in to, in place of a token."
        ),
    ] = None,
    password_env: Annotated[
        str | None,
        typer.Option(
            metavar="VARIABLE",
            help="Matrix: the variable that holds the password, which is needed only this once. "
            "Without it, a terminal asks.",
        ),
    ] = None,
    password_stdin: Annotated[
        bool,
        typer.Option("--password-stdin", help="Matrix: read the password from standard input."),
    ] = False,
    sso: Annotated[
        bool, typer.Option("--sso", help="Matrix: sign in through a browser, with no password.")
    ] = False,
    url: Annotated[
        str | None,
        typer.Option(help="The server, for Zulip, and for Matrix if --user does not lead to it."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], metavar="DATE", help="Read nothing before this day."),
    ] = None,
    channel: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Read only this one. Repeat for more.")
    ] = None,
    direct: Annotated[bool, typer.Option("--direct", help="Read direct messages too.")] = False,
    name: Annotated[
        str | None, typer.Option(help="What to call the connection. Default: the service.")
    ] = None,
    email: Annotated[str | None, typer.Option(help="Zulip: whose API key it is.")] = None,
    realm: Annotated[
        str | None, typer.Option(help="Zulip: the organisation's subdomain, if self-hosted on one.")
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a token or sign in, say what it can read, and keep the connection."""
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    if service is None:
        _print_connections(opened, as_json)
        return
    from stack_pipeline.cli.signing_in import LoginOptions, with_login
    from stack_pipeline.ingest.connectors.connecting import check_connection, save_connection
    from stack_pipeline.services.guides import CONNECTION_GUIDES
    from stack_pipeline.store.secrets import is_pasted

    if _UNENCRYPTED.match(url or ""):
        warn("The address has no https, so the secret and the chat travel unencrypted.")
    name = name or service
    texts = {"token_env": token_env, "url": url, "email": email, "realm": realm}
    options = {**texts, "since": since and since.date(), "direct": direct or None}
    earlier = opened.settings.connections.get(name)
    stored = earlier if earlier and is_pasted(earlier.token_file) and not token_env else None
    check = partial(check_connection, opened, name, service, options, channel or ())
    login = LoginOptions(user, password_env, password_stdin, sso)
    if service == "matrix":
        access = with_login(login, check, token_env, stored)
    else:
        login.refuse()
        access = with_secret(CONNECTION_GUIDES[service], check, is_stored=bool(stored))
    settings = opened.settings.connections[name]
    lines = "\n".join(_describe_access(access, settings))
    warn(lines) if as_json else say(lines)
    if problem := save_connection(opened, name, access):
        warn(problem)
    if as_json:
        say_json({"name": name, **asdict(access)})
    else:
        needs = f", with {token_env} set" if token_env else ""
        say(f"Connected as {name}. `stacks run` now syncs it first{needs}.")


def sync_command(
    name: Annotated[str | None, typer.Argument(help="One connection. Default: all.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch what is new from the live connections, without analysing it. It can be interrupted."""
    from stack_pipeline.ingest.connectors.syncing import sync
    from stack_pipeline.services.connections import check_name
    from stack_pipeline.store.workspace import Workspace

    opened = Workspace(workspace)
    if name is not None:
        check_name(opened, name)
    with progress_shown("Syncing") as progress:
        names = [name] if name else list(opened.settings.connections)
        reports = [sync(opened, one, progress) for one in names]
    if as_json:
        say_json([{"name": one.name, "error": one.error, **one.counts()} for one in reports])
    else:
        say("\n".join(one.describe() for one in reports) or _NO_CONNECTIONS)
    if behind := [f"{one.name} is behind: {one.error}" for one in reports if one.error]:
        raise StacksError("; ".join(behind))


def disconnect_command(
    name: Annotated[str, typer.Argument(help="As `stacks connect` lists it.")],
    workspace: WorkspaceOption = None,
) -> None:
    """Stop syncing a connection, and sign out if Stacks signed in. Its messages stay."""
    from stack_pipeline.services.connections import disconnect
    from stack_pipeline.store.workspace import Workspace

    if problem := disconnect(Workspace(workspace), name):
        warn(problem)
    say(f"Disconnected {name}. Its messages stay; `stacks forget` removes them.")


def _print_connections(workspace: "Workspace", as_json: bool) -> None:
    from stack_pipeline.services.connections import list_connections

    connections = list_connections(workspace)
    if as_json:
        say_json([asdict(one) for one in connections])
        return
    for one in connections:
        when = one.synced_at and one.synced_at.astimezone(workspace.settings.zone)
        say(f"{one.name}  {one.url}  {f'synced {when:%Y-%m-%d %H:%M}' if when else 'not synced'}")
        if one.error:
            say(f"  behind: {one.error}")
    if not connections:
        say(_NO_CONNECTIONS)


def _describe_access(access: "TokenAccess", settings: "ConnectionSettings") -> list[str]:
    from stack_pipeline.ingest.connectors.connector import is_wanted

    groups: dict[tuple[str, str], list[str]] = {("Will read", ""): []}
    for one in sorted(access.channels, key=lambda channel: channel.name.casefold()):
        if not is_wanted(one, settings):
            group = ("Leaves out", "add --direct" if one.is_direct else "not chosen")
        else:
            group = ("Cannot read", one.obstacle) if one.obstacle else ("Will read", "")
        name = one.name if one.is_direct else f"#{one.name}{' (private)' * one.is_private}"
        groups.setdefault(group, []).append(name)
    lines = [f"{'Signed in as' if settings.user else 'The token belongs to'} {access.account}."]
    for (verb, why), names in groups.items():
        heading = f"{verb} {counted(len(names), 'channel')}{why and f' ({why})'}"
        lines += [f"{heading}: {first_few(names, _NAMES_SHOWN)}"] if names else []
    moved = [one for one in access.channels if one.moved and is_wanted(one, settings)]
    return lines + [f"#{one.name}: {one.moved}." for one in moved] + access.notes
