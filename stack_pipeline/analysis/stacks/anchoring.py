"""Keeps each correction on the stack that it was made on, when what came before it changes.

A correction names a stack by one of its messages, its anchor. Take back an earlier move or merge,
or remove that message, and the anchor leads elsewhere. So the corrections are played twice, as they
were and as they will be, and each gets an anchor that leads to the same stack in both.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from stack_pipeline.analysis.stacks.overlay import Found, Overlay, can_apply
from stack_pipeline.core.records import Correction


def reanchored(
    corrections: Sequence[Correction],
    found: Found,
    undone: int | None = None,
    gone: Collection[int] = (),
) -> list[Correction]:
    """The corrections without the one numbered `undone`, and off the messages that are `gone`.

    Besides the messages that they name, `found` holds those that may become anchors, the preferred
    first. A correction whose stack no longer comes about is marked as lapsed.
    """
    old = _Replay(found)
    new = _Replay({key: place for key, place in found.items() if key not in gone})
    kept = []
    for correction in corrections:
        if correction.id != undone:
            kept.append(_carried(correction, old, new))
            new.overlay.apply(kept[-1], new.found)
        old.overlay.apply(correction, old.found)
    return kept


@dataclass
class _Replay:
    found: Found
    overlay: Overlay = field(default_factory=Overlay)

    def stack_at(self, key: int) -> str | int:
        """A stack that a move made goes by that move's number, as its id may change."""
        stack = self.overlay.stack_of(*self.found[key])
        return self.overlay.made_by.get(stack, stack)


def _carried(correction: Correction, old: _Replay, new: _Replay) -> Correction:
    def anchor(key: int) -> int | None:
        stack = old.stack_at(key)
        candidates = (other for other in (key, *new.found) if other in new.found)
        return next((other for other in candidates if new.stack_at(other) == stack), None)

    if not can_apply(correction, old.found):
        return correction
    # A move names its unit's own messages, and no others can stand for them.
    keys = correction.keys if correction.kind == "move" else (anchor(correction.keys[0]),)
    target = None if correction.target is None else anchor(correction.target)
    if not new.found.keys() & keys or (target is None) != (correction.target is None):
        return replace(correction, has_lapsed=True)
    return replace(correction, keys=tuple(key for key in keys if key is not None), target=target)
