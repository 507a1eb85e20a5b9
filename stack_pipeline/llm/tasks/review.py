"""What the reviews of the local grouping share.

They choose decisions to review, show messages in a prompt, and record a verdict in the same way.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from stack_pipeline.core import ids
from stack_pipeline.core.records import Link, Message, Transcript, UnitsOfDay
from stack_pipeline.core.settings.claude import ClaudeSettings
from stack_pipeline.llm.outcomes import Failure
from stack_pipeline.llm.quoting import clean_model_text, message_line, omission_note
from stack_pipeline.store.sharing.screen import Screen

REVIEWED_CONFIDENCE = 0.9
BLOCK_MESSAGES = 100
_REASON_CHARACTERS = 120


class ReviewCandidate(NamedTuple):
    """A decision of the local grouper that the model could be asked about."""

    confidence: float
    at: int  # the position of its message or unit
    earlier_messages: int  # how many messages of the day came before it


def select_for_review(
    candidates: Iterable[ReviewCandidate], most: int, settings: ClaudeSettings
) -> list[ReviewCandidate]:
    """Return the `most` least confident decisions of each hundred messages, in order.

    That bounds the cost however unsure the local grouper is, and later messages cannot change the
    choice in an earlier hundred.
    """
    chosen: list[ReviewCandidate] = []
    taken: Counter[int] = Counter()
    for candidate in sorted(candidates):
        block = candidate.earlier_messages // BLOCK_MESSAGES
        is_unsure = candidate.confidence < settings.unsure_below
        if settings.review == "all" or (is_unsure and taken[block] < most):
            taken[block] += 1
            chosen.append(candidate)
    return sorted(chosen, key=lambda candidate: candidate.at)


def reason_changed(verdict: str, why: str) -> str:
    why = clean_model_text(why, _REASON_CHARACTERS)
    return f"The model: {verdict}" + (f" ({why})" if why else "")


def reason_confirmed(reason: str) -> str:
    return f"{reason}; the model left it so"


def reason_conflicting(reason: str) -> str:
    return f"{reason}; kept, as the model's verdicts were in conflict or made no sense"


def reason_not_reviewed(reason: str, failure: Failure) -> str:
    return f"{reason}; not reviewed by the model: {failure.cause}"


class Draft:
    """One day of a conversation under review: its messages by position, and their links."""

    def __init__(self, transcript: Transcript, links: Mapping[int, Link]) -> None:
        self.transcript = transcript
        self.messages = [*transcript.context, *transcript.messages]
        self.position = {message.key: at for at, message in enumerate(self.messages)}
        self.links = {
            self.position[m.key]: transcript.fixed.get(m.key) or links[m.key]
            for m in transcript.messages
        }
        self.units: list[str] = []  # the drafted unit at each position
        for at, message in enumerate(self.messages):
            if (parent := self.parent(at)) is not None:
                self.units.append(self.units[parent])
            else:
                self.units.append(
                    self.transcript.unit_of.get(message.key) or ids.unit_id(message.key)
                )

    def parent(self, at: int) -> int | None:
        return self.position_of(self.links[at].parent) if at in self.links else None

    def position_of(self, key: int | None) -> int | None:
        return None if key is None else self.position.get(key)

    def relink(self, at: int, parent: int | None, reason: str) -> None:
        key = None if parent is None else self.messages[parent].key
        old = self.links[at]
        self.links[at] = Link(old.key, key, reason, REVIEWED_CONFIDENCE, runner_up=old.parent)


def visible_day(day: UnitsOfDay, screen: Screen) -> UnitsOfDay:
    """Return the day as the model may see it. A unit with a withheld message is left empty."""

    def fetch(keys: Iterable[int]) -> dict[int, Message]:
        return {message.key: message for message in screen.shown(day.fetch(keys).values())}

    def shown(messages: Sequence[Message]) -> list[Message]:
        return screen.shown(messages) if all(map(screen.shows, messages)) else []

    units = [replace(unit, messages=shown(unit.messages)) for unit in day.units]
    return replace(day, units=units, context={}, fetch=fetch)


def sample_lines(messages: Sequence[Message], total: int, settings: ClaudeSettings) -> list[str]:
    """Return prompt lines for all of a small group, or for the two ends of a large one.

    `total` is the size of the group, as `messages` may already lack its middle.
    """
    head, tail = messages, messages[:0]
    if total > min(len(messages), settings.whole_stack_messages):
        head = messages[: settings.first_messages]
        tail = messages[len(head) :][-settings.last_messages :]
    lines = [message_line("-", m, settings.grouping_characters) for m in (*head, *tail)]
    if total > len(lines):
        lines.insert(len(head), omission_note(total - len(lines)))
    return lines


def format_gap(gap: timedelta) -> str:
    minutes = max(0, int(gap.total_seconds()) // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"
