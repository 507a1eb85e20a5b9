"""Random corrections, undos and deletions, against a model in which a stack has a name for life."""

import random
from dataclasses import dataclass

import pytest

from stack_pipeline.analysis.stacks.anchoring import reanchored
from stack_pipeline.analysis.stacks.overlay import overlay_of
from stack_pipeline.core.records import Correction
from stack_pipeline_tests.chat import START


@dataclass
class Wish:
    number: int
    kind: str
    subject: str  # a stack, or the unit to move
    target: str | None
    has_lapsed: bool = False


def granted(wishes, found):
    """Each unit's stack, and the stacks' titles and mutes. A wish on an absent stack lapses."""
    stack_of, titles, muted = dict(found.values()), {}, set()
    for wish in wishes:
        present = {*stack_of, *stack_of.values(), None}
        wish.has_lapsed |= not {wish.subject, wish.target} <= present
        if wish.has_lapsed:
            continue
        if wish.kind == "move":
            stack_of[wish.subject] = wish.target or f"made by {wish.number}"
        elif wish.kind == "merge":
            stack_of = {u: wish.target if s == wish.subject else s for u, s in stack_of.items()}
            if wish.subject in titles:
                titles.setdefault(wish.target, titles[wish.subject])
        elif wish.kind == "rename":
            titles[wish.subject] = f"title {wish.number}"
        else:
            muted.add(wish.subject)
    return stack_of, titles, muted


def as_seen(stack_of, titles, muted):
    return {
        unit: ({u for u in stack_of if stack_of[u] == stack}, titles.get(stack), stack in muted)
        for unit, stack in stack_of.items()
    }


@pytest.mark.parametrize("seed", range(4))
def test_a_correction_stays_with_what_it_was_made_on_or_lapses(seed):
    dice = random.Random(seed)
    for _ in range(100):
        keys = dice.sample(range(16), 16)  # in time order
        found = {key: (f"unit {key // 2}", f"stack {key // 4}") for key in keys}
        wishes, corrections = [], []
        for number in range(1, 16):
            stack_of = granted(wishes, found)[0]
            opening = {stack_of[found[key][0]]: key for key in reversed(found)}
            stack, other = dice.choices(sorted(opening), k=2)
            kind = dice.choice(["move", "move", "merge", "rename", "mute", "undo", "delete"])
            if kind == "undo" and wishes:
                undone = wishes.pop(dice.randrange(len(wishes)))
                corrections = reanchored(corrections, found, undone.number)
            elif kind == "delete":
                corrections = reanchored(corrections, found, gone={opening[stack]})
                del found[opening[stack]]
            elif kind == "move":
                unit, into = dice.choice(sorted(stack_of)), dice.choice([other, None])
                own = tuple(key for key in found if found[key][0] == unit)
                wishes.append(Wish(number, kind, unit, into))
                corrections.append(Correction(number, START, kind, own, opening.get(into)))
            elif kind != "undo" and stack != other:
                into = other if kind == "merge" else None
                wishes.append(Wish(number, kind, stack, into))
                named = ((opening[stack],), opening.get(into), f"title {number}")
                corrections.append(Correction(number, START, kind, *named))

            overlay = overlay_of(corrections, found)
            assert as_seen(
                {unit: overlay.stack_of(unit, stack) for unit, stack in found.values()},
                {stack: rename.title for stack, rename in overlay.renames.items()},
                overlay.mutes,
            ) == as_seen(*granted(wishes, found))
            assert [c.has_lapsed for c in corrections] == [wish.has_lapsed for wish in wishes]
