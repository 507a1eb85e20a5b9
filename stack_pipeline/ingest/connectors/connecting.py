"""Opens connectors, checks a new connection against its service, and stores it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.connections import NAME, ConnectionSettings, Service
from stack_pipeline.ingest.connectors.client import RefusalError
from stack_pipeline.ingest.connectors.connector import (
    Channel,
    Connector,
    SyncState,
    TokenAccess,
    is_wanted,
)
from stack_pipeline.ingest.connectors.discord import Discord
from stack_pipeline.ingest.connectors.matrix.connector import Matrix
from stack_pipeline.ingest.connectors.matrix.session import Device
from stack_pipeline.ingest.connectors.matrix.signing_in import Login, find_homeserver, sign_in
from stack_pipeline.ingest.connectors.slack import Slack
from stack_pipeline.ingest.connectors.zulip import Zulip
from stack_pipeline.store.archive import syncs
from stack_pipeline.store.secrets import is_pasted
from stack_pipeline.store.workspace import Workspace

_HOSTED_ZULIP = ".zulipchat.com"
CONNECTORS: dict[Service, type[Connector]] = {
    "slack": Slack,
    "discord": Discord,
    "zulip": Zulip,
    "matrix": Matrix,
}


def check_connection(
    workspace: Workspace,
    name: str,
    service: Service,
    options: Mapping[str, Any],
    channels: Sequence[str] = (),
    token: str | Login = "",
) -> TokenAccess:
    """Ask the service what the token can see, and put the connection in the unsaved settings.

    `options` are its settings, with None for those not given, and `channels` are names or ids.
    `token` is one that was pasted, or a Matrix login that gets one. With no token and no variable,
    an earlier one is kept.
    """
    if not re.fullmatch(NAME, name):
        raise InputError(
            "--name takes a lower-case word such as work_slack, of up to 40 characters"
        )
    if token and options.get("token_env"):
        given = "paste the token or name its" if isinstance(token, str) else "sign in or name a"
        raise InputError(f"{given} variable, but not both")
    earlier = workspace.settings.connections.get(name)
    if service == "matrix" and not (options.get("url") or "").strip():
        options = {**options, "url": _homeserver(token, earlier)}
    key, values = f"connections.{name}", _complete_options(service, options)
    if earlier:
        if (earlier.service, earlier.url) != (service, values["url"]):
            raise InputError(
                f"{name} is connected to {earlier.url}; add another with --name, "
                f"or first run `stacks disconnect {name}`"
            )
        tuning = {"window_days", "thread_checks"}
        values |= earlier.model_dump(include=tuning, exclude_defaults=True)
        if not (token or values.get("token_env")) and _has_pasted_token(workspace, earlier):
            values |= earlier.model_dump(include={"token_file", "user"}, exclude_defaults=True)
    workspace.change_settings({key: values})
    if not isinstance(token, str):
        values["user"], token = token.user, sign_in(values["url"], token).as_secret()
    if token:
        server = workspace.settings.connections[name].server
        values["token_file"] = workspace.secrets.paste(key, token, server, "token")
        workspace.change_settings({key: values})
    with _signing_out_on_failure(workspace, name), open_connector(workspace, name) as connector:
        try:
            access = connector.list_channels()
        except RefusalError as refusal:
            if refusal.status in (200, 400, 403):
                raise
            raise InputError(f"{refusal}; is --url the address of a {service} server?") from None
        if channels:
            workspace.change_settings(
                {key: values | {"channels": _ids(connector, access, channels)}}
            )
        settings = workspace.settings.connections[name]
        wanted = [one for one in access.channels if is_wanted(one, settings)]
        refused = _find_unreadable(connector, wanted)
    return replace(access, channels=[refused.get(one.id, one) for one in access.channels])


def save_connection(workspace: Workspace, name: str, access: TokenAccess) -> str | None:
    """Store a checked connection. Raise if it cannot read the channels that were asked for.

    A device that it no longer uses is signed out. If that fails, return a sentence that says so.
    """
    settings = workspace.settings.connections[name]
    wanted = [one for one in access.channels if is_wanted(one, settings)]
    with _signing_out_on_failure(workspace, name):
        for one in wanted:
            if one.obstacle and one.id in settings.channels:
                raise InputError(f"not connected, as #{one.name} cannot be read: {one.obstacle}")
        if all(one.obstacle for one in wanted):
            raise InputError("not connected, as no channel can be read yet")
        with workspace.configuring():  # No other process renews the old device's tokens meanwhile.
            old = Device.of(Workspace(workspace.root), name)
            workspace.save_settings()
            is_replaced = old != Device.of(workspace, name)
    problem = old.sign_out() if old and is_replaced else None
    with workspace.database.write() as connection:
        syncs.drop_failure(connection, name)
    return problem


def check_new_token(
    workspace: Workspace, name: str, token: str | Login = "", variable: str = ""
) -> TokenAccess:
    """Check a connection as it is, but with another token, login or variable."""
    own = workspace.settings.connections[name]
    options = own.model_dump(exclude={"token_env", "token_file", "user"}, exclude_defaults=True)
    options["token_env"] = variable or None
    return check_connection(workspace, name, own.service, options, token=token)


@contextmanager
def _signing_out_on_failure(workspace: Workspace, name: str) -> Iterator[None]:
    """Leave no device behind whose tokens will not be stored."""
    try:
        yield
    except BaseException:
        is_new = workspace.secrets.is_unsaved(workspace.settings.connections[name].token_file)
        if is_new and (device := Device.of(workspace, name)):
            device.sign_out()
        raise


def _homeserver(token: str | Login, earlier: ConnectionSettings | None) -> str | None:
    """Return the address to use where none is given. A password goes only to its own server."""
    if isinstance(token, str):
        return earlier.url if earlier and earlier.user and not token else None
    return earlier.url if earlier and earlier.user == token.user else find_homeserver(token.user)


def _has_pasted_token(workspace: Workspace, own: ConnectionSettings) -> bool:
    with suppress(InputError):
        return is_pasted(own.token_file) and bool(workspace.secrets.token_of(own))
    return False


def _complete_options(service: Service, options: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the options, and return them as settings with the defaults filled in."""
    values = {key: value for key, value in options.items() if value is not None}
    url = values.get("url", "").strip() or CONNECTORS[service].default_url
    if not url:
        raise InputError(f"{service} needs --url, the address of its server")
    url = url if "://" in url else f"https://{url}"
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_address = False
    # It is not repeated, since it may hold a password.
    if not is_address or parts.username or parts.password or parts.query or " " in url:
        raise InputError("--url takes a plain address, such as https://chat.example.org")
    values |= {"service": service, "url": url.partition("#")[0].rstrip("/")}
    if service == "zulip":
        if (host := parts.hostname or "").endswith(_HOSTED_ZULIP):
            values.setdefault("realm", host.removesuffix(_HOSTED_ZULIP))
    elif values.keys() & {"email", "realm"}:
        raise InputError("--email and --realm are for zulip only")
    return values


def _ids(connector: Connector, access: TokenAccess, names: Sequence[str]) -> list[str]:
    """Return the ids of channels given by name, id or address. Raise if one is unclear."""
    ids = []
    for name in names:
        plain = name.lstrip("#").casefold()
        named = {name, *connector.channels_at(name)}
        found = [
            one for one in access.channels if one.is_among(named) or one.name.casefold() == plain
        ]
        # An upgrade is read with the channel that it replaces, so the oldest stands for them all.
        found = [one for one in found if not any(old.id in one.replaces for old in found)] or found
        # A new Discord server has the text channel general, and the voice channel General.
        found = [one for one in found if not one.is_voice] or found
        if not found:
            seen = ", ".join(f"#{one.name}" for one in access.channels[:30]) or "none"
            cause = f"no channel called {name!r} can be seen; the token sees {seen}."
            raise InputError(" ".join([cause, *access.notes]))
        if len(found) > 1:
            choices = ", ".join(one.id for one in found)
            raise InputError(f"several channels are called {name!r}; choose by id: {choices}")
        ids.append(found[0].id)
    return list(dict.fromkeys(ids))


def _find_unreadable(connector: Connector, channels: Sequence[Channel]) -> dict[str, Channel]:
    """Return the channels that refuse a trial read. One success counts for its whole kind."""
    readable_kinds, refused = set(), {}
    for channel in channels:
        kind = (channel.is_private, channel.is_direct)
        if not channel.obstacle and kind not in readable_kinds:
            try:
                connector.check(channel)
                readable_kinds.add(kind)
            except RefusalError as refusal:
                refused[channel.id] = replace(channel, obstacle=str(refusal))
    return refused


@contextmanager
def open_connector(
    workspace: Workspace, name: str, state: SyncState | None = None
) -> Iterator[Connector]:
    """Open a connection's connector, with its token."""
    settings = workspace.settings.connections[name]
    state = state or SyncState(workspace, name, settings)
    connector = CONNECTORS[settings.service](settings, workspace.secrets.token_of(settings), state)
    with closing(connector.client):
        yield connector
