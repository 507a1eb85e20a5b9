"""A user's past decisions, and each one's dialogue."""

from dataclasses import dataclass

from stack_pipeline.services.decide.routing import find
from stack_pipeline.services.decide.turns import checked_user
from stack_pipeline.services.finding.citations import Footnote, load_citations
from stack_pipeline.store.archive.deliberations import Deliberation, list_deliberations, turns_of
from stack_pipeline.store.workspace import Workspace


@dataclass(frozen=True)
class Exchange:
    said: str
    reply: str
    citations: tuple[Footnote, ...]


def history(workspace: Workspace, user: str) -> list[Deliberation]:
    """The latest, the one last spoken of first. Older ones are kept, and can be read by id."""
    with workspace.database.read() as connection:
        return list_deliberations(connection, checked_user(user))[
            : workspace.settings.decide.listed
        ]


def transcript(
    workspace: Workspace, user: str, deliberation_id: str
) -> tuple[Deliberation, list[Exchange]]:
    with workspace.database.read() as connection:
        deliberation = find(list_deliberations(connection, checked_user(user)), deliberation_id)
        return deliberation, [
            Exchange(turn.said, turn.reply, load_citations(connection, turn.cited))
            for turn in turns_of(connection, deliberation.id)
        ]
