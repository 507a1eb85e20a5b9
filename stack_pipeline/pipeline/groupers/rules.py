"""The grouper that stops at the fixed rules: each atomic unit is a unit and a stack. No model."""

from collections.abc import Mapping, Sequence

from stack_pipeline.analysis.episodes.formula import formula_boundaries
from stack_pipeline.core import ids
from stack_pipeline.core.records import (
    Boundary,
    Link,
    Placement,
    Transcript,
    Unit,
    UnitsOfDay,
)
from stack_pipeline.core.settings import Settings


class RulesGrouper:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def validate(self, transcripts: Sequence[Transcript]) -> list[Link]:
        links = []
        for transcript in transcripts:
            last_of = {
                transcript.atomic_unit_of[message.key]: message.key
                for message in transcript.context
            }
            for message in transcript.messages:
                unit = transcript.atomic_unit_of[message.key]
                parent = last_of.get(unit)
                verb = "start a unit with it" if parent is None else "join it to the one before"
                links.append(Link(message.key, parent, f"the fixed rules {verb}"))
                last_of[unit] = message.key
        return links

    def profile(self, unit: Unit) -> bytes:
        return b""

    def assign(self, day: UnitsOfDay) -> list[Placement]:
        reason = "the fixed rules give each unit its own stack"
        return [
            Placement(unit.id, unit.stack_id or ids.stack_id(unit.messages[0].key), reason)
            for unit in day.units
        ]

    def merge_profiles(self, previous: bytes, units: Sequence[Unit]) -> bytes:
        return b""

    def boundaries(self, transcript: Transcript, stack_of: Mapping[int, str]) -> list[Boundary]:
        return formula_boundaries(transcript, self._settings.episodes, None)
