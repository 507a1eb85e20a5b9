"""The user's corrections, laid over whatever grouping an engine found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from stack_pipeline.core import ids
from stack_pipeline.core.records import Correction


@dataclass
class Overlay:
    moved: dict[str, str] = field(default_factory=dict)  # unit to stack
    merged: dict[str, str] = field(default_factory=dict)  # stack to stack
    titles: dict[str, str] = field(default_factory=dict)
    muted: set[str] = field(default_factory=set)

    def stack_of(self, unit: str, found_stack: str) -> str:
        return self.survivor(self.moved.get(unit, found_stack))

    def survivor(self, stack: str) -> str:
        while stack in self.merged:
            stack = self.merged[stack]
        return stack


def overlay_of(corrections: Iterable[Correction], found: Mapping[int, tuple[str, str]]) -> Overlay:
    """Apply corrections in order. `found` has the unit and stack of the messages that they name;
    one whose messages are not there, or not yet, does nothing."""
    overlay = Overlay()
    for correction in corrections:
        places = [found[key] for key in correction.keys if key in found]
        if not places or (correction.target is not None and correction.target not in found):
            continue
        stack = overlay.stack_of(*places[0])
        if correction.target is None:
            target = ids.stack_id(ids.message_key("moved", str(correction.keys[0])))
        else:
            target = overlay.stack_of(*found[correction.target])
        match correction.kind:
            case "rename":
                overlay.titles[stack] = correction.title or ""
            case "mute":
                overlay.muted.add(stack)
            case "merge" if stack != target:
                overlay.merged[stack] = target
            case "move":
                overlay.moved |= {unit: target for unit, _ in places}
    return overlay
