"""Removes a message, a person or a conversation from a workspace for good."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stack_pipeline.core.errors import InputError, NotFoundError
from stack_pipeline.core.scratch import sweep
from stack_pipeline.ingest.importing import cause_file, import_inbox
from stack_pipeline.ingest.inbox_search import files_holding
from stack_pipeline.ingest.staging import clean, display_name
from stack_pipeline.pipeline.plan import RESULT_TABLES
from stack_pipeline.services.namesakes import find_people
from stack_pipeline.store import dagster_history
from stack_pipeline.store.archive import forgetting as stored
from stack_pipeline.store.archive.forgetting import Subject
from stack_pipeline.store.db.database import Connection, Row
from stack_pipeline.store.db.rewriting import rewriting
from stack_pipeline.store.own_files import files_with_chat_text
from stack_pipeline.store.results import ledger
from stack_pipeline.store.workspace import Workspace


class InboxFiles(NamedTuple):
    """The files of the inbox that held what was forgotten."""

    removed: list[Path]
    left: list[Path]  # They hold more, which was never imported and would be lost with them.


def find_subject(
    workspace: Workspace,
    message: str | None = None,
    person: str | Sequence[str] | None = None,
    conversation: str | None = None,
    deleted: bool = False,
) -> tuple[Subject, int]:
    """Return what the user means to forget, and its number of messages.

    A conversation narrows a message's id. The inbox is imported first, as it may hold the subject.
    """
    if bool(person) + bool(message or conversation) + deleted != 1:
        raise InputError(
            "name one of --message ID, --person NAME, --conversation NAME or --deleted"
        )
    import_inbox(workspace)
    with workspace.database.read() as connection:
        if deleted:
            subject = Subject("deleted", "", past=frozenset(stored.deleted_or_edited(connection)))
        elif person:
            wanted = [person] if isinstance(person, str) else person
            subject = find_people(connection, [*map(display_name, wanted)])
        elif message:
            subject = _find_message(
                connection, clean(message), conversation and clean(conversation)
            )
        else:
            name = clean(conversation or "")
            called = stored.conversations_called(connection, name)
            found = _only_conversation(called, f"conversation called {name!r}")
            subject = Subject("conversation", found["name"], found["id"])
        return subject, stored.count(connection, subject)


def forget(workspace: Workspace, subject: Subject) -> InboxFiles:
    """Erase the subject, and return the inbox files that held it.

    The database is replaced last and atomically, so an interrupted call can simply be repeated.
    """
    with workspace.writing():
        import_inbox(workspace)  # so that a file which goes takes no other message with it
        traces = _find_inbox_files(workspace, subject)
        causes = map(cause_file, (*traces.removed, *traces.left))
        with rewriting(workspace.database) as connection:
            stored.erase(connection, subject, RESULT_TABLES)
            # What a model wrote of the later days is gone too, and would be paid for again.
            ledger.set_on_hold(connection, workspace.settings.uses_llm)
            dagster_history.scrub(workspace.dagster_home)
            if workspace.daemon_log.exists():  # The user's own assets may print chat.
                workspace.daemon_log.write_bytes(b"")
            for file in (*files_with_chat_text(workspace), *traces.removed, *causes):
                file.unlink(missing_ok=True)
            sweep()
            sweep(workspace.inbox)
    return traces


def _find_inbox_files(workspace: Workspace, subject: Subject) -> InboxFiles:
    inbox, traces = workspace.inbox, InboxFiles([], [])
    causes = set(map(cause_file, inbox.glob("failed/*")))
    for file, is_only_chat in files_holding(workspace, subject, _processed_entries(inbox)).items():
        folder = file.relative_to(inbox).parts[0]
        is_ours = file in causes or folder.startswith(".receiving-")
        can_go = is_ours or (is_only_chat and folder == "imported")
        (traces.removed if can_go else traces.left).append(file)
    return traces


def _processed_entries(inbox: Path) -> list[Path]:
    """Return the entries that imports are done with, and uploads that format 6 left behind."""
    entries = [*inbox.glob("imported/*"), *inbox.glob("failed/*"), *inbox.glob(".receiving-*/*")]
    # A link's target is outside the workspace, and reading a pipe would wait for ever.
    return sorted(e for e in entries if not e.is_symlink() and (e.is_file() or e.is_dir()))


def _find_message(connection: Connection, message_id: str, conversation: str | None) -> Subject:
    holding = stored.conversations_holding(connection, message_id)
    what, among = f"message with the id {message_id!r}", []
    if conversation:
        called = stored.conversations_called(connection, conversation)
        among = [one["id"] for one in called] or [conversation]
        holding = [row for row in holding if row["id"] in among]
        what += f" in {conversation!r}"
    deleted = frozenset(stored.deleted_with_id(connection, message_id, among))
    if deleted and not holding:
        return Subject("message", message_id, past=deleted)
    if deleted and not conversation:
        raise InputError(
            f"there is a {what}, and one that was deleted at the source; choose with "
            "--conversation, or use --deleted"
        )
    return Subject("message", message_id, _only_conversation(holding, what)["id"], deleted)


def _only_conversation(conversations: Sequence[Row], what: str) -> Row:
    if not conversations:
        raise NotFoundError(
            f"the archive has no {what}; `stacks export messages` lists them, and --deleted "
            "removes all that was deleted at the source"
        )
    if len(conversations) > 1:
        choices = ", ".join(f"{row['id']} ({row['name']})" for row in conversations[:10])
        raise InputError(f"there is more than one {what}; choose with --conversation: {choices}")
    return conversations[0]
