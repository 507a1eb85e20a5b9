"""Takes a turn of a dialogue (routes it, replies and stores it), and reads past dialogues."""

import getpass
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, cast

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.settings.decide import DecideSettings
from stack_pipeline.services.decide.advice import Dialogue, advice_turn, summary_turn
from stack_pipeline.services.decide.routing import (
    Route,
    StatedKind,
    closes_or_sums_up,
    find_deliberation,
    list_questions,
    route,
)
from stack_pipeline.services.finding.citations import Footnote, citation_json, load_citations
from stack_pipeline.services.finding.filters import checked_text
from stack_pipeline.store.archive import deliberations as store
from stack_pipeline.store.archive.deliberations import (
    Deliberation,
    State,
    Turn,
    list_deliberations,
    turns_of,
)
from stack_pipeline.store.workspace import Workspace
from stack_pipeline.text.cleaning import shorten

Change = Literal["undo", "close", "reopen"]

LONGEST_TURN = 100_000
_LONGEST_NAME = 200
_ASK_FIRST = "Before I look at the archive: how would you handle this yourself?"
_CLOSED = "Closed. It stays in your history."
_WHAT_NEXT = "Say “what if …” to rework this, “undo” to take it back, or “thanks” to close it."
_WAITING_LISTED = 10
_CHANGE = re.compile(r"(undo|close|reopen)(?: (d[0-9]+))?[.!]*")


@dataclass(frozen=True)
class Reply:
    id: str | None  # of the decision; none if the turn could not be placed, and nothing was stored
    state: State | Literal["unplaced", "removed"]
    text: str
    citations: tuple[Footnote, ...] = ()
    cost_usd: float = 0.0


def decide(
    workspace: Workspace,
    text: str,
    user: str,
    to: str | None = None,
    kind: StatedKind | None = None,
) -> Reply:
    """Take one turn. `to` names its decision and `kind` says what it is, where these are known."""
    text, user = checked_text(text, "text", LONGEST_TURN), checked_user(user)
    if kind is None and (asked := _CHANGE.fullmatch(text.lower())):
        return change(workspace, cast(Change, asked[1]), user, asked[2] or to)
    with workspace.database.read() as connection:
        known = store.list_deliberations(connection, user)
    steps = route(text, to, known, workspace.settings.decide, kind)
    if isinstance(steps, str):
        return Reply(None, "unplaced", steps)
    return [_take_turn(workspace, user, step, known) for step in steps][-1]


def is_command(text: str) -> bool:
    """Return whether a text steers a dialogue, as "thanks", "undo" and "summarise" do."""
    return bool(_CHANGE.fullmatch(text.strip().lower())) or closes_or_sums_up(text.strip())


def change(workspace: Workspace, what: Change, user: str, to: str | None = None) -> Reply:
    """Take back the last turn of a decision, close it or reopen it; by default the latest one."""
    user = checked_user(user)
    workspace.create()
    with workspace.database.write() as connection:
        known = store.list_deliberations(connection, user)
        if not known and to is None:
            raise InputError(f"you have no decision to {what}")
        target = known[0] if to is None else find_deliberation(known, to)
        if what != "undo" and (what == "close") == (target.state == "closed"):
            return Reply(target.id, target.state, f"Nothing to do: it is {target.state}.")
        turns = store.turns_of(connection, target.id)
        if what == "close":
            closing = Turn(datetime.now(UTC), "closing", what, _CLOSED)
            store.add_turn(connection, user, target.id, closing, after=len(turns))
            return Reply(target.id, "closed", _CLOSED)
        store.remove_last_turn(connection, target.id)
    done = "Reopened." if target.state == "closed" else f"Undone: “{shorten(turns[-1].said, 90)}”"
    if len(turns) == 1:
        return Reply(target.id, "removed", done)
    if turns[-2].kind == "question":
        return Reply(target.id, "waiting", f"{done}\n\n{_ASK_FIRST}")
    return Reply(target.id, "advised", f"{done}\n\n{_WHAT_NEXT}")


def default_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user can have no name
        return "me"


def guest_user(name: str) -> str:
    """Return the user under which a guest's dialogues are kept apart from the owner's."""
    return f"guest {name}"


def checked_user(user: str) -> str:
    return checked_text(user, "user's name", _LONGEST_NAME)


def reply_json(reply: Reply) -> dict[str, Any]:
    return {
        "id": reply.id,
        "state": reply.state,
        "reply": reply.text,
        "message_ids": [citation.message.id for citation in reply.citations],
        "citations": list(map(citation_json, reply.citations)),
        "cost_usd": reply.cost_usd,
    }


def _take_turn(
    workspace: Workspace, user: str, step: Route, known: Sequence[Deliberation]
) -> Reply:
    others = [one for one in known if one is not step.target]
    with workspace.database.read() as connection:
        before = store.turns_of(connection, step.target.id) if step.target else []
    dialogue = Dialogue(step.target.question if step.target else step.said, before)
    state: State = "advised"
    if step.kind == "question":
        state, turn = "waiting", Turn(datetime.now(UTC), step.kind, step.said, _ASK_FIRST)
    elif step.kind == "closing":
        state, turn = "closed", Turn(datetime.now(UTC), step.kind, step.said, _CLOSED)
    elif step.kind == "summary":
        turn = summary_turn(workspace, dialogue, step)
    else:
        turn = advice_turn(workspace, dialogue, step, others)
    workspace.create()
    with workspace.database.write() as connection:
        own_id = step.target.id if step.target else store.next_id(connection)
        store.add_turn(connection, user, own_id, turn, after=len(before))
        citations = load_citations(connection, turn.cited)

    parts = [turn.reply]
    if state == "advised":
        now = Dialogue(dialogue.question, [*before, turn])
        parts.append(_length_notice(now, workspace.settings.decide) or _WHAT_NEXT)
    if waiting := [one for one in others if one.state == "waiting"]:
        if state == "waiting":
            parts.append(
                f"More than one question is waiting, so begin your answer with “{own_id}:”."
            )
        parts.append(
            "\n".join(["Waiting for your approach:", *list_questions(waiting[:_WAITING_LISTED])])
        )
    return Reply(own_id, state, "\n\n".join(parts), citations, turn.cost_usd)


def _length_notice(dialogue: Dialogue, settings: DecideSettings) -> str:
    characters = sum(len(turn.said) + len(turn.reply) for turn in dialogue.active_turns)
    tokens = characters // settings.characters_per_token
    if tokens < settings.summary_after_tokens:
        return ""
    return (
        f"This dialogue has reached about {tokens:,} tokens. Nothing has been cut. "
        "Say “summarise” to go on from a summary."
    )


@dataclass(frozen=True)
class Exchange:
    said: str
    reply: str
    citations: tuple[Footnote, ...]


def history(workspace: Workspace, *users: str) -> list[Deliberation]:
    """Return the users' latest decisions, newest first. Older ones can still be read by id."""
    with workspace.database.read() as connection:
        found = list_deliberations(connection, *map(checked_user, users))
    return found[: workspace.settings.decide.listed]


def transcript(
    workspace: Workspace, user: str, deliberation_id: str
) -> tuple[Deliberation, list[Exchange]]:
    with workspace.database.read() as connection:
        deliberation = find_deliberation(
            list_deliberations(connection, checked_user(user)), deliberation_id
        )
        return deliberation, [
            Exchange(turn.said, turn.reply, load_citations(connection, turn.cited))
            for turn in turns_of(connection, deliberation.id)
        ]
