"""Removes a message, a person or a conversation from a workspace for good."""

import shutil
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.ingest.staging import clean, display_name
from stack_pipeline.store.archive import forgetting as stored
from stack_pipeline.store.archive.forgetting import Subject
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.db.rewriting import rewriting
from stack_pipeline.store.workspace import Workspace


def find_subject(
    workspace: Workspace,
    message: str | None = None,
    person: str | None = None,
    conversation: str | None = None,
) -> tuple[Subject, int]:
    """What the user means, and how many messages that is. A conversation narrows a message's id."""
    if bool(person) == bool(message or conversation):
        raise InputError("name one of --message ID, --person NAME or --conversation NAME")
    with workspace.database.read() as connection:
        if person:
            subject = _person(connection, display_name(person))
        elif message:
            subject = _message(connection, clean(message), conversation and clean(conversation))
        else:
            name = clean(conversation or "")
            called = stored.conversations_called(connection, name)
            found = _only(called, f"conversation called {name!r}")
            subject = Subject("conversation", found["name"], found["id"])
        return subject, stored.count(connection, subject)


def forget(workspace: Workspace, subject: Subject) -> None:
    """The database goes last and at once, so if this is cut short it can simply be repeated."""
    with workspace.writing(), rewriting(workspace.database) as connection:
        stored.erase(connection, subject)
        copies = (workspace.inbox / "imported", workspace.inbox / "failed")
        for folder in (workspace.cache, workspace.logs, workspace.digests, *copies):
            _empty(folder)
        _empty(workspace.dagster_home, keep="dagster.yaml")


def _person(connection: Connection, name: str) -> Subject:
    authors = {author.lower(): author for author in stored.authors(connection)}
    if author := authors.get(name.lower()):
        return Subject("person", author)
    containing = sorted(known for known in authors if name.lower() in known)
    similar = containing[:3] or get_close_matches(name.lower(), authors)
    hint = f"; did you mean {' or '.join(repr(authors[s]) for s in similar)}?" if similar else ""
    raise NotFoundError(f"the archive has no author called {name!r}{hint}")


def _message(connection: Connection, message_id: str, conversation: str | None) -> Subject:
    holding = stored.conversations_holding(connection, message_id)
    what = f"message with the id {message_id!r}"
    if conversation:
        called = stored.conversations_called(connection, conversation)
        holding = [row for row in holding if row["id"] in {one["id"] for one in called}]
        what += f" in {conversation!r}"
    return Subject("message", message_id, _only(holding, what)["id"])


def _only(conversations: Sequence[Row], what: str) -> Row:
    if not conversations:
        raise NotFoundError(f"the archive has no {what}; `stacks export messages` lists them")
    if len(conversations) > 1:
        choices = ", ".join(f"{row['id']} ({row['name']})" for row in conversations[:10])
        raise InputError(f"there is more than one {what}; choose with --conversation: {choices}")
    return conversations[0]


def _empty(folder: Path, keep: str = "") -> None:
    for entry in list(folder.iterdir()) if folder.is_dir() else []:
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != keep:
            entry.unlink(missing_ok=True)
