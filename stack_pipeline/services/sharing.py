"""Reports who gets which conversations, and stores the owner's choices on that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.formatting import counted
from stack_pipeline.core.settings.recipients import RecipientSettings
from stack_pipeline.core.settings.sharing import Grant, SharingSettings
from stack_pipeline.core.sharing import AUDIENCES, Audience, AudienceName, Visibility
from stack_pipeline.services.names import find_conversations
from stack_pipeline.store.archive import places
from stack_pipeline.store.delivery import log
from stack_pipeline.store.sharing.screen import Conversation, list_conversations
from stack_pipeline.store.workspace import Workspace

_CHOICES = 10


@dataclass(frozen=True)
class SharedConversations:
    """The conversations that one audience gets, and those that are withheld from it."""

    gets: tuple[Conversation, ...]
    withheld: tuple[Conversation, ...]
    gets_everything: bool


def conversations_of(workspace: Workspace) -> list[Conversation]:
    with workspace.database.read() as connection:
        return list_conversations(connection, workspace.settings.sharing)


def access_of(workspace: Workspace, who: AudienceName | RecipientSettings) -> SharedConversations:
    return access_among(conversations_of(workspace), who, workspace.settings.sharing)


def access_among(
    known: Sequence[Conversation], who: AudienceName | RecipientSettings, owner: SharingSettings
) -> SharedConversations:
    """Split the known conversations by whether the audience or recipient gets them.

    Those outside a recipient's own list count as neither sent nor withheld.
    """
    if isinstance(who, str):
        audience = Audience.called(who, owner)
    else:
        audience = Audience.of(who)
        known = [one for one in known if not who.conversations or one.id in who.conversations]
    return SharedConversations(
        tuple(one for one in known if audience.may_see(one.id, one.visibility)),
        tuple(one for one in known if not audience.may_see(one.id, one.visibility)),
        audience.gets_everything,
    )


def withheld_note(workspace: Workspace, who: AudienceName) -> str:
    """Return a sentence on how many conversations are withheld, or nothing if none is."""
    if not (count := len(access_of(workspace, who).withheld)):
        return ""
    return (
        f"{counted(count, 'private conversation')} {'is' if count == 1 else 'are'} withheld from "
        f"{AUDIENCES[who]}, unless the owner runs `stacks sharing allow {who} NAME`, or `--all`."
    )


def sharing_summary(workspace: Workspace, who: AudienceName) -> str:
    """Tell the owner how much this audience gets, and how much of that may be private."""
    access = access_of(workspace, who)
    unstated = sum(one.visibility == "unstated" for one in access.gets)
    doubt = f", {unstated:,} of them not known to be public" if unstated else ""
    return (
        f"Shared with {AUDIENCES[who]}: {counted(len(access.gets), 'conversation')}{doubt}. "
        f"Withheld: {len(access.withheld):,}. `stacks sharing` lists them."
    )


def allow(workspace: Workspace, who: str, names: Sequence[str], everything: bool = False) -> None:
    """Let an audience or a recipient have these conversations, or all, now and later."""
    if bool(names) == everything:
        raise InputError("name some conversations, or give --all")
    with _changing(workspace, who):
        section, grant = _grant_of(workspace, who)
        ids = resolve_conversations(workspace, names)
        if everything:
            _save(workspace, {f"{section}.private": True})
        elif isinstance(grant, RecipientSettings) and grant.conversations:
            _save(workspace, {f"{section}.conversations": sorted({*grant.conversations, *ids})})
        else:
            _save(workspace, {f"{section}.also": sorted({*grant.also, *ids})})
    _look_again(workspace, [who])


def revoke(workspace: Workspace, who: str, names: Sequence[str], everything: bool = False) -> None:
    """Take back what was allowed. Raise if they would still get a named conversation."""
    if bool(names) == everything:
        raise InputError("name some conversations, or give --all")
    with _changing(workspace, who):
        section, grant = _grant_of(workspace, who)
        if isinstance(grant, RecipientSettings) and grant.conversations:
            raise InputError(
                f"{who} gets only what it was given by name; add it again with --replace"
            )
        ids = resolve_conversations(workspace, names)
        if ids and grant.private:
            raise InputError(f"{who} gets everything; revoke --all, then allow some by name")
        left = () if everything else tuple(one for one in grant.also if one not in ids)
        audience = Audience.of(grant.model_copy(update={"also": left}))
        for one in conversations_of(workspace):
            if one.id in ids and audience.may_see(one.id, one.visibility):
                raise InputError(
                    f"{one.name!r} is {one.visibility}, so {who} gets it anyway; "
                    "`stacks sharing mark private` withholds it"
                )
        _save(workspace, {f"{section}.also": list(left) or None, f"{section}.private": None})


def mark(
    workspace: Workspace, visibility: Visibility, names: Sequence[str], all_unstated: bool = False
) -> None:
    """Set the visibility of these conversations, or of all unstated ones. Unstated clears it."""
    if bool(names) == all_unstated:
        raise InputError("name some conversations, or give --unstated")
    with workspace.writing():
        known = conversations_of(workspace)
        unstated = (one.id for one in known if one.visibility == "unstated")
        ids = set(unstated if all_unstated else resolve_conversations(workspace, names))
        with workspace.database.read() as connection:
            stated = places.load_privacy(connection, ids)
        if visibility == "public" and (kept := [c.name for c in known if stated.get(c.id)]):
            raise InputError(
                f"its source says that {kept[0]!r} is private, and that stands; "
                "`stacks sharing allow` sends it somewhere all the same"
            )
        owner, changes = workspace.settings.sharing, {}
        for name, marked in (("public", owner.public), ("private", owner.private)):
            now = {*marked, *ids} if name == visibility else {*marked} - ids
            changes[f"sharing.{name}"] = sorted(now) or None
        _save(workspace, changes)
    if visibility == "public":
        _look_again(workspace, workspace.settings.recipients)


def resolve_conversations(workspace: Workspace, names: Sequence[str]) -> tuple[str, ...]:
    """Return the ids for these names. A conversation that is not public needs its exact name."""
    known = {one.id: one for one in conversations_of(workspace)} if names else {}
    ids: set[str] = set()
    for name in names:
        with workspace.database.read() as connection:
            found = find_conversations(connection, [name])
        wanted = name.strip().lstrip("#").casefold()
        for one in (known[id_] for id_ in found if known[id_].visibility != "public"):
            if found[1:] or wanted not in (one.id.casefold(), one.name.lstrip("#").casefold()):
                raise InputError(
                    f"{name!r} could mean the {one.visibility} conversation {one.name!r}; name one "
                    f"exactly, by its whole name or its id: {', '.join(found[:_CHOICES])}"
                )
        ids.update(found)
    return tuple(sorted(ids))


def _grant_of(workspace: Workspace, who: str) -> tuple[str, Grant]:
    """Return the name of the settings section for an audience or recipient, and its value."""
    settings = workspace.settings
    if who in AUDIENCES and who in settings.recipients:
        raise InputError(f"a recipient is called {who} too; add it again under another --name")
    if who in AUDIENCES:
        return f"sharing.{who}", getattr(settings.sharing, who)
    if who in settings.recipients:
        return f"recipients.{who}", settings.recipients[who]
    known = ", ".join([*AUDIENCES, *settings.recipients])
    raise NotFoundError(f"chat goes to nobody called {who!r}; choose one of {known}")


@contextmanager
def _changing(workspace: Workspace, who: str) -> Iterator[None]:
    """Lock the settings. A run reads what the model may see, so that waits for the run."""
    with workspace.writing() if who == "model" else nullcontext(), workspace.configuring():
        yield


def _look_again(workspace: Workspace, names: Iterable[str]) -> None:
    """Have the daemon post to these recipients, if it had found nothing that they may get."""
    for name in workspace.settings.recipients.keys() & names:
        with workspace.database.write() as connection:
            log.retry_if_quiet(connection, name)


def _save(workspace: Workspace, changes: Mapping[str, object]) -> None:
    workspace.change_settings(changes)
    workspace.save_settings()
