"""Lists, adds, removes and tries out the places that the digest is posted to."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import uuid4

from pydantic import ValidationError

from stack_pipeline.core.errors import InputError, NotFoundError, StacksError
from stack_pipeline.core.secrets import check_secret
from stack_pipeline.core.settings.connections import NAME
from stack_pipeline.core.settings.recipients import RecipientService, RecipientSettings
from stack_pipeline.services.delivery import chat
from stack_pipeline.services.delivery.layout import Item, Layout, note, split
from stack_pipeline.services.delivery.mail import Mail
from stack_pipeline.services.delivery.matrix import MatrixSender, signed_in_sender
from stack_pipeline.services.delivery.reports import describe_test
from stack_pipeline.services.delivery.sender import Sender
from stack_pipeline.services.names import find_person
from stack_pipeline.services.sharing import access_among, conversations_of, resolve_conversations
from stack_pipeline.store.delivery import log, outbox
from stack_pipeline.store.delivery.log import Attempt
from stack_pipeline.store.secrets import is_pasted
from stack_pipeline.store.workspace import Workspace

SENDERS: dict[RecipientService, type[Sender]] = {
    "slack": chat.SlackSender,
    "discord": chat.DiscordSender,
    "teams": chat.TeamsSender,
    "mattermost": chat.MattermostSender,
    "zulip": chat.ZulipSender,
    "matrix": MatrixSender,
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
    delivered_at: datetime | None  # of the last digest that the service confirmed
    accepted_at: datetime | None  # of a later one that it only took
    advice: str | None  # where to look for that one, or why posts may be refused
    error: str | None  # of a delivery that will be tried again
    retry_at: datetime | None
    problem: str | None  # why nothing can be posted from this process, such as a missing secret
    log: tuple[Attempt, ...]  # the latest first


def sender_for(workspace: Workspace, name: str) -> Sender:
    return _build_sender(workspace, workspace.settings.recipients[name])


def list_recipients(workspace: Workspace) -> list[Recipient]:
    if not (recipients := workspace.settings.recipients):
        return []
    with workspace.database.read() as connection:
        logs = {name: tuple(log.attempts(connection, name)) for name in recipients}
    known = conversations_of(workspace)

    def describe(name: str, own: RecipientSettings) -> Recipient:
        reach = access_among(known, own, workspace.settings.sharing)
        names = {one.id: one.name for one in reach.gets}
        attempts = tuple(_without_unfounded_claim(one, own) for one in logs[name])
        digests = [one for one in attempts if one.kind == "digest"]
        delivered = (one.tried_at for one in digests if one.outcome == "delivered")
        last = next((one for one in digests if one.posts), None)
        accepted_at = last.tried_at if last and last.outcome == "accepted" else None
        sender = SENDERS[own.service]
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
            delivered_at=next(delivered, None),
            accepted_at=accepted_at,
            advice=sender.if_missing if accepted_at else sender.caution(own),
            error=digests[0].error if digests else None,
            retry_at=digests[0].retry_at if digests else None,
            problem=_problem_of(workspace, own),
            log=attempts,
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
    secret: str = "",
    **options: str | None,
) -> Recipient:
    """Check a recipient and store it. Nothing is sent.

    `options` are fields of `RecipientSettings`, and `secret` is one that was pasted. A recipient
    that is replaced goes on from its last delivery. It keeps a pasted secret if it is given no
    other and its server is the same.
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
    _check_is_free(workspace, name, replace)
    earlier = workspace.settings.recipients.get(name)
    if secret:
        own = _with_pasted_secret(workspace, name, own, secret)
    elif earlier and is_pasted(earlier.secret_file) and earlier.server == own.server:
        own = _with_earlier_secret(workspace, own, earlier)
    _build_sender(workspace, own)
    with workspace.configuring():
        _check_is_free(workspace, name, replace)  # Another process may have taken it meanwhile.
        _save(workspace, name, own)
    return next(one for one in list_recipients(workspace) if one.name == name)


def replace_secret(workspace: Workspace, name: str, secret: str = "", variable: str = "") -> None:
    """Give a recipient a pasted secret or a variable in place of its own, and change no more."""
    with workspace.configuring():
        check_name(workspace, name)
        changes = {"secret_env": variable, "secret_file": ""}
        own = workspace.settings.recipients[name].model_copy(update=changes)
        own = _with_pasted_secret(workspace, name, own, secret) if secret else own
        _build_sender(workspace, own)
        _save(workspace, name, own)


def remove_recipient(workspace: Workspace, name: str) -> None:
    """Remove a recipient with its log, and with its secret if that was pasted."""
    with workspace.configuring():
        check_name(workspace, name)
        workspace.change_settings({f"recipients.{name}": None})
        workspace.save_settings()
        with workspace.database.write() as connection:
            outbox.drop(connection, name)
            log.drop(connection, name)


def send_test(workspace: Workspace, name: str) -> str:
    """Send a short post with no chat in it. Log and return how that went, or raise a failure."""
    check_name(workspace, name)
    now = datetime.now(UTC)
    try:
        sender = sender_for(workspace, name)
        layout = Layout("A test from Stacks", [Item("test", note("Stacks can post here."))])
        [part] = split(layout, sender.fits)
        receipt = sender.send(part.rows, uuid4().hex)
    except StacksError as error:
        with workspace.database.write() as connection:
            log.add(connection, name, Attempt(now, "test", "failed", error=str(error)))
        raise
    with workspace.database.write() as connection:
        log.add(connection, name, Attempt(now, "test", receipt, posts=1))
    return describe_test(name, receipt, sender.if_missing)


def check_name(workspace: Workspace, name: str) -> None:
    if name not in (known := workspace.settings.recipients):
        names = ", ".join(known) or "none"
        raise NotFoundError(f"there is no recipient called {name!r}; this workspace has {names}")


def _without_unfounded_claim(attempt: Attempt, own: RecipientSettings) -> Attempt:
    """Format 14, whose entries have no days, took any answer for a delivery."""
    is_old = (attempt.kind, attempt.outcome, attempt.first_day) == ("digest", "delivered", None)
    if is_old and own.service in ("teams", "email", "webhook"):
        return dataclasses.replace(attempt, outcome="accepted")
    return attempt


def _check_is_free(workspace: Workspace, name: str, replace: bool) -> None:
    if name in workspace.settings.recipients and not replace:
        raise InputError(f"there is a recipient called {name}; give --name, or --replace it")


def _with_pasted_secret(
    workspace: Workspace, name: str, own: RecipientSettings, secret: str
) -> RecipientSettings:
    if own.secret_env or own.secret_file:
        raise InputError("paste the secret or say where it is, but not both")
    timeout = workspace.settings.digest.webhook_timeout_seconds
    SENDERS[own.service](own, check_secret(secret, "the secret"), timeout)  # before it is taken
    file = workspace.secrets.paste(f"recipients.{name}", secret, own.server)
    return own.model_copy(update={"secret_file": file})


def _with_earlier_secret(
    workspace: Workspace, own: RecipientSettings, earlier: RecipientSettings
) -> RecipientSettings:
    """Keep a pasted secret, unless another is named, or it is missing or of the wrong kind."""
    kept = own.model_copy(update={"secret_file": earlier.secret_file})
    return own if own.secret_env or own.secret_file or _problem_of(workspace, kept) else kept


def _save(workspace: Workspace, name: str, own: RecipientSettings) -> None:
    stored = own.model_dump(mode="json", exclude_defaults=True)
    workspace.change_settings({f"recipients.{name}": stored})
    workspace.save_settings()
    if workspace.database.path.exists():  # The change may have mended what made a post fail.
        with workspace.database.write() as connection:
            log.retry_at_once(connection, name)


def _build_sender(workspace: Workspace, own: RecipientSettings) -> Sender:
    """Raises `InputError` if the recipient's settings or its secret will not do."""
    secret = workspace.secrets.read(own.secret_env, own.secret_file, own.server)
    if not secret and (sender := signed_in_sender(workspace, own)):
        return sender
    return SENDERS[own.service](own, secret, workspace.settings.digest.webhook_timeout_seconds)


def _problem_of(workspace: Workspace, own: RecipientSettings) -> str | None:
    try:
        _build_sender(workspace, own)
    except InputError as error:
        return str(error)
    return None
