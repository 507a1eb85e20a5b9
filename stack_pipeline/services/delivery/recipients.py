"""Lists, adds, removes and tries out the places that the digest is posted to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from uuid import uuid4

from pydantic import ValidationError

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.secrets import secret_in
from stack_pipeline.core.settings.connections import NAME
from stack_pipeline.core.settings.recipients import RecipientService, RecipientSettings
from stack_pipeline.services.delivery import chat
from stack_pipeline.services.delivery.layout import Item, Layout, note, split
from stack_pipeline.services.delivery.mail import Mail
from stack_pipeline.services.delivery.sender import Sender
from stack_pipeline.services.names import find_person
from stack_pipeline.services.sharing import access_among, conversations_of, resolve_conversations
from stack_pipeline.store.delivery import outbox
from stack_pipeline.store.workspace import Workspace

SENDERS: dict[RecipientService, type[Sender]] = {
    "slack": chat.SlackSender,
    "discord": chat.DiscordSender,
    "teams": chat.TeamsSender,
    "mattermost": chat.MattermostSender,
    "zulip": chat.ZulipSender,
    "matrix": chat.MatrixSender,
    "email": Mail,
    "webhook": chat.WebhookSender,
}


@dataclass(frozen=True, slots=True)
class Recipient:
    """A recipient as it is shown: conversations go by name, and nothing here is a secret."""

    name: str
    service: str
    to: str  # empty for a webhook
    secret_env: str
    secret_file: str
    weekly: str | None  # the weekday
    reader: str
    conversations: tuple[str, ...]  # those that it was limited to, if any
    gets: tuple[str, ...]
    withheld: tuple[str, ...]  # those that it would get, had they been named
    delivered_at: datetime | None = None
    error: str | None = None  # of a delivery that will be tried again


def sender_for(workspace: Workspace, name: str) -> Sender:
    return _build_sender(workspace, workspace.settings.recipients[name])


def list_recipients(workspace: Workspace) -> list[Recipient]:
    if not (recipients := workspace.settings.recipients):
        return []
    with workspace.database.read() as connection:
        standings = outbox.delivery_statuses(connection)
    known = conversations_of(workspace)

    def describe(name: str, own: RecipientSettings) -> Recipient:
        reach = access_among(known, own, workspace.settings.sharing)
        names = {one.id: one.name for one in reach.gets}
        return Recipient(
            name,
            own.service,
            own.to,
            own.secret_env,
            own.secret_file,
            own.weekly,
            own.reader,
            conversations=tuple(names.get(id_, id_) for id_ in own.conversations),
            gets=tuple(names.values()),
            withheld=tuple(one.name for one in reach.withheld),
            **standings.get(name, {}),
        )

    return [describe(name, own) for name, own in recipients.items()]


def add_recipient(
    workspace: Workspace,
    service: str,
    name: str | None = None,
    *,
    conversations: Sequence[str] = (),
    also: Sequence[str] = (),
    replace: bool = False,
    **options: str | None,
) -> Recipient:
    """Check a recipient and store it. Nothing is sent.

    `options` are fields of `RecipientSettings`. One that is replaced goes on from its last
    delivery.
    """
    name = name or service
    if not re.fullmatch(NAME, name):
        raise InputError("a name is up to 40 small letters, digits and _")
    values: dict[str, object] = {key: own.strip() for key, own in options.items() if own}
    values["conversations" if conversations else "also"] = resolve_conversations(
        workspace, [*conversations, *also]
    )
    with workspace.database.read() as connection:
        if reader := options.get("reader"):
            person = find_person(connection, reader)
            if person.note:
                raise NotFoundError(person.note)
            values["reader"] = person.name
    try:
        own = RecipientSettings.model_validate({"service": service, **values})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][0]}: {first['msg']}") from None
    _build_sender(workspace, own)
    with workspace.writing():
        if name in workspace.settings.recipients and not replace:
            raise InputError(f"there is a recipient called {name}; give --name, or --replace it")
        stored = own.model_dump(mode="json", exclude_defaults=True)
        workspace.change_settings({f"recipients.{name}": stored})
        workspace.save_settings()
    return next(one for one in list_recipients(workspace) if one.name == name)


def remove_recipient(workspace: Workspace, name: str) -> None:
    with workspace.writing():
        _check_name(workspace, name)
        workspace.change_settings({f"recipients.{name}": None})
        workspace.save_settings()
        with workspace.database.write() as connection:
            outbox.drop(connection, name)


def send_test(workspace: Workspace, name: str) -> None:
    """Send a short post with no chat in it. A failure is raised, and the outbox is unchanged."""
    _check_name(workspace, name)
    sender = sender_for(workspace, name)
    layout = Layout("A test from Stacks", [Item("test", note("Digests will arrive here."))])
    [part] = split(layout, sender.fits)
    sender.send(part.rows, uuid4().hex)


def _build_sender(workspace: Workspace, own: RecipientSettings) -> Sender:
    """Raises `InputError` if the recipient's settings or its secret will not do."""
    if own.secret_env and own.secret_file:
        raise InputError("give one of --secret-env and --secret-file")
    secret = own.secret_env and secret_in(own.secret_env)
    if own.secret_file:
        secret = _read_secret(workspace.root / own.secret_file)
    return SENDERS[own.service](own, secret, workspace.settings.digest.webhook_timeout_seconds)


def _read_secret(file: Path) -> str:
    # Errors leave out the path, which may be the secret itself, given by mistake.
    try:
        secret = file.read_bytes().decode("ascii", "replace").strip()
    except OSError as error:
        raise InputError(f"the secret's file cannot be read: {error.strerror}") from None
    if not (secret and secret.isascii() and secret.isprintable()):
        raise InputError("the secret's file must hold one line of ASCII")
    return secret


def _check_name(workspace: Workspace, name: str) -> None:
    if name not in (known := workspace.settings.recipients):
        names = ", ".join(known) or "none"
        raise NotFoundError(f"there is no recipient called {name!r}; this workspace has {names}")
