"""The user's corrections, laid over whatever grouping an engine found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stack_pipeline.core import ids
from stack_pipeline.core.records import Correction

Found = Mapping[int, tuple[str, str]]  # the unit and the stack that the engine chose, by message


@dataclass
class Overlay:
    moved: dict[str, str] = field(default_factory=dict)  # unit to stack
    merged: dict[str, str] = field(default_factory=dict)  # stack to stack
    made_by: dict[str, int] = field(default_factory=dict)  # stack to the move that made it
    renames: dict[str, Correction] = field(default_factory=dict)  # by stack
    mutes: dict[str, list[Correction]] = field(default_factory=dict)

    def stack_of(self, unit: str, found_stack: str) -> str:
        return self.survivor(self.moved.get(unit, found_stack))

    def survivor(self, stack: str) -> str:
        while stack in self.merged:
            stack = self.merged[stack]
        return stack

    def apply(self, correction: Correction, found: Found) -> None:
        if not can_apply(correction, found):
            return
        places = [found[key] for key in correction.keys if key in found]
        stack = self.stack_of(*places[0])
        target = None if correction.target is None else self.stack_of(*found[correction.target])
        match correction.kind:
            case "rename":
                self.renames[stack] = correction
            case "mute":
                self.mutes.setdefault(stack, []).append(correction)
            case "merge" if target and target != stack:
                self.merged[stack] = target
                # The user's title beats a found one. A mute stays behind, or it would hide more.
                if stack in self.renames and target not in self.renames:
                    self.renames[target] = self.renames.pop(stack)
            case "move":
                target = target or self._new_stack(correction)
                self.moved |= {unit: target for unit, _ in places}

    def _new_stack(self, move: Correction) -> str:
        stack = ids.stack_id(ids.message_key("moved", str(move.keys[0])))
        if stack in self.made_by:  # The unit had one before, whose title or merge is not wanted.
            stack = ids.stack_id(ids.message_key(stack, str(move.id)))
        self.made_by[stack] = move.id
        return stack


def overlay_of(corrections: Iterable[Correction], found: Found) -> Overlay:
    """Apply corrections in order. `found` covers the messages that they name."""
    overlay = Overlay()
    for correction in corrections:
        overlay.apply(correction, found)
    return overlay


def can_apply(correction: Correction, found: Found) -> bool:
    """One that has lapsed does nothing, nor one whose messages are not there, or not yet."""
    has_subject = any(key in found for key in correction.keys)
    has_target = correction.target is None or correction.target in found
    return has_subject and has_target and not correction.has_lapsed
