"""A conversation's day while Claude reviews it: its messages by position, and their links."""

from collections import defaultdict
from collections.abc import Mapping

from stack_pipeline.core import ids
from stack_pipeline.core.records import Link, Transcript
from stack_pipeline.pipeline.groupers.claude.doubts import REVIEWED_CONFIDENCE


class Draft:
    def __init__(self, transcript: Transcript, links: Mapping[int, Link]) -> None:
        self.transcript = transcript
        self.messages = [*transcript.context, *transcript.messages]
        self.position = {message.key: at for at, message in enumerate(self.messages)}
        self.links = {
            self.position[m.key]: transcript.fixed.get(m.key) or links[m.key]
            for m in transcript.messages
        }
        # For each message that Claude judged, the positions that it saw beside it.
        self.seen_with: dict[int, set[int]] = defaultdict(set)
        self.regroup()

    def regroup(self) -> None:
        """Bring `units`, the unit at each position, into line with the links."""
        self.units: list[str] = []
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
