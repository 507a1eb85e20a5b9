"""Lays out a channel's tangled conversations as coloured lines beside its log."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

COLOURS = 8  # c1 to c8 in the style sheet; c0 is the grey of a message that stands alone
_MAX_LANES = 7
_LONGEST_GAP = 25  # messages; after more, a line ends and frees its lane


@dataclass
class Strand:
    """The rows of the log that belong to one stack or unit."""

    id: str
    number: int  # shown wherever its colour is
    colour: int = 0
    rows: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Cell:
    strand: Strand
    is_own: bool  # it holds the dot of the row's message
    from_above: bool
    goes_on: bool


@dataclass(frozen=True)
class LaneLayout:
    strands: dict[str, Strand]  # in the order that they appear
    rows: list[list[Cell | None]]  # a cell for each lane


def assign_lanes(strand_of_row: Sequence[str | None]) -> LaneLayout:
    strands: dict[str, Strand] = {}
    for row, name in enumerate(strand_of_row):
        if name is not None:
            strands.setdefault(name, Strand(name, len(strands) + 1)).rows.append(row)
    _assign_colours(strands.values())
    segments = [
        (rows, strand) for strand in strands.values() for rows in _split_at_gaps(strand.rows)
    ]
    lanes: list[dict[int, Cell]] = [{} for _ in range(_MAX_LANES)]
    for rows, strand in sorted(segments, key=lambda segment: segment[0]):
        # The last lane takes the dots of whatever finds no room for a line.
        lane = next((lane for lane in lanes[:-1] if rows[0] not in lane), lanes[-1])
        own, has_line = set(rows), lane is not lanes[-1]
        for row in range(rows[0], rows[-1] + 1) if has_line else rows:
            above, below = has_line and row > rows[0], has_line and row < rows[-1]
            lane[row] = Cell(strand, row in own, above, below)
    used = [lane for lane in lanes if lane]
    return LaneLayout(
        strands, [[lane.get(row) for lane in used] for row in range(len(strand_of_row))]
    )


def _assign_colours(strands: Iterable[Strand]) -> None:
    """Give each strand of several rows the colour that has been unused for longest."""
    last_seen = dict.fromkeys(range(1, COLOURS + 1), -1)
    for strand in strands:
        if len(strand.rows) > 1:
            strand.colour = min(last_seen, key=last_seen.__getitem__)
            last_seen[strand.colour] = max(last_seen[strand.colour], strand.rows[-1])


def _split_at_gaps(rows: Sequence[int]) -> list[list[int]]:
    segments = [[rows[0]]]
    for before, row in pairwise(rows):
        if row - before > _LONGEST_GAP:
            segments.append([])
        segments[-1].append(row)
    return segments
