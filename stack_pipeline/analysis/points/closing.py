"""Says which points are matched with those of other stacks, and by which words."""

from stack_pipeline.core.records import CLOSED_AS, Point
from stack_pipeline.text.parsing import content_stems

_LIGHTEST = 0.5  # Words of less weight, such as "use" and "plan", would match unrelated stacks.


def is_matchable(point: Point) -> bool:
    """Return whether the point can close one in another stack, or be closed by one."""
    return bool(point.closes) or (point.likely_kind in CLOSED_AS and point.status == "current")


def subject_stems(point: Point) -> list[str]:
    """Return the sorted stems of the point's distinctive words."""
    return sorted(content_stems(point.text, _LIGHTEST))
