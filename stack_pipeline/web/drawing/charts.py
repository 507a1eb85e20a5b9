"""The geometry of activity charts. Across, it is in percent; the templates draw it as SVG."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from math import ceil, sqrt

_COARSE_BARS = 31
_MOST_TICKS = 5


@dataclass(frozen=True)
class Bar:
    first: date
    last: date
    count: int
    x: float
    width: float
    height: float  # in percent of the tallest


@dataclass(frozen=True)
class Axis:
    """Days from `first` to `last`, taken by the week or more where there are too many to draw."""

    first: date
    last: date
    most_bars: int = 92

    @property
    def step(self) -> int:
        days = (self.last - self.first).days + 1
        return 1 if days <= self.most_bars else 7 * ceil(days / 7 / self.most_bars)

    @property
    def slots(self) -> int:
        return (self.last - self.first).days // self.step + 1

    def widened(self, days: int) -> "Axis":
        """Return the axis widened equally on both sides, to at least this many days."""
        margin = timedelta(max(0, days - (self.last - self.first).days) // 2)
        return replace(self, first=self.first - margin, last=self.last + margin)

    def coarse(self) -> "Axis":
        """Return the axis with fewer bars, which can still be seen and tapped in a narrow place."""
        return replace(self, most_bars=_COARSE_BARS)

    def totals(self, counts: Mapping[date, int]) -> Counter[int]:
        totals: Counter[int] = Counter()
        for day, count in counts.items():
            totals[(day - self.first).days // self.step] += count
        return totals

    def bars(self, counts: Mapping[date, int], peak: int | None = None) -> list[Bar]:
        """Return a bar for each slot that has messages.

        Charts that share a `peak` can be compared. They use a square root, to keep quiet days
        visible.
        """
        totals = self.totals(counts)
        tallest = max(totals.values(), default=1)
        return [
            Bar(
                first=self._start(slot),
                last=min(self._start(slot) + timedelta(self.step - 1), self.last),
                count=count,
                x=round(100 * (slot + 0.1) / self.slots, 2),
                width=round(80 / self.slots, 2),
                height=round(max(6, 100 * (sqrt(count / peak) if peak else count / tallest)), 1),
            )
            for slot, count in sorted(totals.items())
        ]

    def ticks(self) -> list[tuple[float, date]]:
        """Return the position and first day of each label, in the middle of its bar."""
        every = ceil(self.slots / _MOST_TICKS)
        return [
            (round(100 * (slot + 0.5) / self.slots, 2), self._start(slot))
            for slot in range(every // 2, self.slots - (every - 1) // 2, every)
        ]

    def _start(self, slot: int) -> date:
        return self.first + timedelta(slot * self.step)
