"""When a unit that fits a stack is the next round of it, and so a stack of its own."""

from stack_pipeline.analysis.stacks.profiles import Profiles

_HOUR, _DAY = 3600, 86400
_SAME_WORDING = 0.7  # the share of two openings' terms that are in both
_FEWEST_TERMS = 3
_LONG_SILENCE = 5 * _DAY
_OLD, _OLDEST = 90 * _DAY, 365 * _DAY


def begins_round(unit: Profiles, stack: Profiles, age: float, silence: float) -> bool:
    """`age` and `silence` are the seconds from the stack's first and last message to the unit."""
    mine, theirs = (set(profile["opening"].tolist()) - {0} for profile in (unit, stack))
    repeats = len(mine & theirs) >= max(_FEWEST_TERMS, _SAME_WORDING * len(mine | theirs))
    if unit["names_gathering"] and stack["names_gathering"]:
        daily = repeats and age >= 20 * _HOUR
        weekly = age >= 6 * _DAY and silence >= 2 * _DAY
        if daily or weekly:
            return True
    return age >= _OLDEST or (silence >= _LONG_SILENCE and (repeats or age >= _OLD))
