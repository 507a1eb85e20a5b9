"""Tells what of a question's filters and offline answer is withheld from the model."""

from collections.abc import Callable

from stack_pipeline.core.errors import NotFoundError
from stack_pipeline.core.records import Message
from stack_pipeline.services.finding.answering import Outcome
from stack_pipeline.services.finding.filters import Filters, scope_of
from stack_pipeline.store.archive.messages import fetch_messages
from stack_pipeline.store.sharing.view import withholds_any
from stack_pipeline.store.workspace import Workspace


def names_withheld(workspace: Workspace, view: Workspace, filters: Filters) -> bool:
    """Return whether the filters name a person or a conversation that only the workspace has."""
    with workspace.database.read() as connection:
        meant = scope_of(connection, filters)
    try:
        with view.database.read() as connection:
            seen = scope_of(connection, filters)
    except NotFoundError:
        return True
    # With "product" withheld, the view would take the name for "product ideas".
    pairs = [(meant.authors, seen.authors), (meant.conversation_ids, seen.conversation_ids)]
    return any(own and shown and set(own).isdisjoint(shown) for own, shown in pairs)


def withheld_passages(view: Workspace, offline: Callable[[], Outcome]) -> list[Message]:
    """Return the closest offline passages that the view lacks, if the likeliest is one of them."""
    with view.database.read() as connection:
        if not withholds_any(connection):
            return []
    closest = {one.message.key: one.message for one in offline().verdict.closest}
    with view.database.read() as connection:
        seen = fetch_messages(connection, list(closest))
    is_lead_seen = next(iter(closest), None) in seen
    return [] if is_lead_seen else [one for key, one in closest.items() if key not in seen]
