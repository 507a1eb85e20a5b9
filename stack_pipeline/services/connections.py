"""Lists and removes a workspace's live connections, with the state of their syncs."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.store.archive import syncs
from stack_pipeline.store.workspace import Workspace

_STALE = timedelta(days=2)
_MOVED = (
    " A room's chat has moved to a new room, which is not read yet; "
    "Stacks' Settings page says what to do."
)


@dataclass(frozen=True, slots=True)
class ConnectionStatus:
    name: str
    service: str
    url: str
    tried_at: datetime | None = None
    synced_at: datetime | None = None  # when the last sync that read everything began
    error: str | None = None  # of the last try
    has_moved: bool = False  # whether that found a chat that has moved out of reach


def list_connections(workspace: Workspace) -> list[ConnectionStatus]:
    if not (connections := workspace.settings.connections):
        return []
    with workspace.database.read() as connection:
        latest = syncs.latest(connection)
    return [
        ConnectionStatus(name, own.service, own.url, **latest.get(name, {}))
        for name, own in connections.items()
    ]


def token_problem(workspace: Workspace, name: str) -> str | None:
    """Return why this process has no token for a connection, or None if it has one."""
    try:
        workspace.secrets.token_of(workspace.settings.connections[name])
    except InputError as error:
        return str(error)
    return None


def stale_source_notes(workspace: Workspace) -> list[str]:
    """Return a sentence for each connection that failed or has not synced lately.

    They do not give the error, since that may name a channel which the digest's reader cannot see.
    """
    lines = []
    for one in list_connections(workspace):
        moved = _MOVED * one.has_moved
        if not one.synced_at:
            lines.append(
                f"The source {one.name} is behind: it has not been read in full yet.{moved}"
            )
        elif one.error or datetime.now(UTC) - one.synced_at > _STALE:
            when = one.synced_at.astimezone(workspace.settings.zone)
            lines.append(
                f"The source {one.name} is behind: it was last read in full on "
                f"{when.day} {when:%b %Y at %H:%M}.{moved}"
            )
    return lines


def disconnect(workspace: Workspace, name: str) -> str | None:
    """Remove a connection, with its token if Stacks keeps that. Its messages stay in the archive.

    A device that Stacks signed in as is signed out. If that fails, return a sentence that says so.
    """
    # Late, as a page that lists the connections need not load a client.
    from stack_pipeline.ingest.connectors.matrix.session import Device

    check_name(workspace, name)
    with workspace.writing(), workspace.configuring():
        device = Device.of(workspace, name)
        with workspace.database.write() as connection:
            syncs.drop(connection, name)
        workspace.change_settings({f"connections.{name}": None})
        workspace.save_settings()
    return device.sign_out() if device else None


def check_name(workspace: Workspace, name: str) -> None:
    if name not in workspace.settings.connections:
        names = ", ".join(workspace.settings.connections) or "none"
        raise NotFoundError(f"there is no connection called {name!r}; this workspace has {names}")
