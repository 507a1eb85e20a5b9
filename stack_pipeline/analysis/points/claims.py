"""Says whether a point's kind is sure enough to be claimed, or is only possible."""

import json
import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from stack_pipeline.core.records import PointKind

CLAIMS_FILE = Path(__file__).with_name("claims.json")
_NEAREST_CERTAIN = 0.002
_LABELS: dict[PointKind, str] = {
    "decision": r"(?:final |revised )?decision\W{0,2}:|decided\W{0,2}:|#agreed\b|\[agreed\]",
    "action": r"action(?: item)?\W{0,2}:|#action\b|\[action\]",
    "announcement": r"announcement\W{0,2}:",
}
_LABELLED = {
    kind: re.compile(rf"(?:^|[.!] )[ *_]*(?:{label})(?P<rest>[^\n]*)", re.I | re.M)
    for kind, label in _LABELS.items()
}
_ASSIGNED = re.compile(
    r"\W*(?!(?:need|remember|try|go|reply|talk|write)s? )(?P<name>[\w.-]+):? to ", re.I
)
_NOTHING_YET = re.compile(
    r"\W*(?:(?:none|tb[acd]|pending|n/a|not yet|needed)\W*)?|[^.!]*\?\W*", re.I
)


def stated_kind(text: str) -> PointKind | None:
    """Return the kind that the author labelled the text with, as in "Decision:" or "#action"."""
    for kind, label in _LABELLED.items():
        if (found := label.search(text)) and not _NOTHING_YET.fullmatch(found["rest"]):
            return kind
    return None


def stated_owner(text: str) -> str | None:
    """Return the name in a minuted action, such as "#action ana to mail the list"."""
    action = _LABELLED["action"].search(text)
    named = action and _ASSIGNED.match(action["rest"])
    return named["name"] if named else None


def is_sure(kind: PointKind, chances: Mapping[str, float], weight: float) -> bool:
    """Return whether such points are of this kind at least three times in four."""
    *slopes, least = _fitted()[kind]
    score = sum(
        slope * one for slope, one in zip(slopes, signs(kind, chances, weight), strict=True)
    )
    return bool(score >= least)


def signs(kind: PointKind, chances: Mapping[str, float], weight: float) -> tuple[float, float]:
    """Return the log odds of the kind and of the point's weight, which `training.claims` weighs."""
    return _log_odds(chances["open" if kind == "open_question" else kind]), _log_odds(weight)


def _log_odds(chance: float) -> float:
    chance = min(max(chance, _NEAREST_CERTAIN), 1 - _NEAREST_CERTAIN)
    return math.log(chance / (1 - chance))


@cache
def _fitted() -> dict[str, list[float]]:
    """For each kind: the slope of each sign, and the least score at which it is claimed."""
    fitted: dict[str, list[float]] = json.loads(CLAIMS_FILE.read_bytes())
    return fitted
